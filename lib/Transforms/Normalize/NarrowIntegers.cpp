//===- NarrowIntegers.cpp - Computes in 32 bits what fits them ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Upstream's pass cuts every value to 32 bits, whether it fits or not. Here an
// operation is narrowed only if bounds show that nothing changes, and a cast to
// 64 bits stands for each narrowed result until no reader needs it.
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Tosa/Ranges.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Matchers.h"

namespace carina {
#define GEN_PASS_DEF_NARROWTOSAINTEGERSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

static bool hasBits(Value value, unsigned bits) {
  return isa<RankedTensorType>(value.getType()) &&
         getElementTypeOrSelf(value).isSignlessInteger(bits);
}

static bool isWide(Value value) { return hasBits(value, 64); }

static ElementsAttr findConstant(Value wide) {
  ElementsAttr attr;
  return matchPattern(wide, m_Constant(&attr)) && hasData(attr) ? attr
                                                                : nullptr;
}

/// A splat gives its value only once.
static std::vector<int64_t> getValues(ElementsAttr attr) {
  if (auto splat = dyn_cast<SplatElementsAttr>(attr))
    return {splat.getSplatValue<int64_t>()};
  return getElements<int64_t>(attr);
}

/// What `wide` was cast from, if that is an integer of up to 32 bits.
static Value findSource(Value wide) {
  auto conversion = wide.getDefiningOp<tosa::CastOp>();
  Type type =
      conversion ? getElementTypeOrSelf(conversion.getInput()) : nullptr;
  if (!type || !type.isSignlessInteger() || type.getIntOrFloatBitWidth() > 32)
    return nullptr;
  return conversion.getInput();
}

static bool fits(Value wide) {
  if (ElementsAttr attr = findConstant(wide))
    return llvm::all_of(getValues(attr), llvm::isInt<32>);
  return bool(findSource(wide));
}

/// The nearest values of 32 bits.
static Value saturate(TosaBuilder &builder, Value wide) {
  Type i32 = builder.getI32Type();
  if (Value source = findSource(wide))
    return builder.convert(source, i32);
  if (ElementsAttr attr = findConstant(wide)) {
    std::vector<int32_t> values;
    for (int64_t value : getValues(attr))
      values.push_back(
          int32_t(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)));
    return builder.constant<int32_t>(getShape(wide), values);
  }
  wide = builder.binary<tosa::MaximumOp>(
      wide, builder.scalar<int64_t>(INT32_MIN, getRank(wide)));
  wide = builder.binary<tosa::MinimumOp>(
      wide, builder.scalar<int64_t>(INT32_MAX, getRank(wide)));
  return builder.convert(wide, i32);
}

/// Whether `op` gives the same if a constant operand is saturated.
static bool maySaturate(Operation *op, OpOperand &operand) {
  if (!isa<tosa::MaximumOp, tosa::MinimumOp>(op) ||
      !fits(op->getOperand(1 - operand.getOperandNumber())))
    return false;
  ElementsAttr attr = findConstant(operand.get());
  return attr && llvm::all_of(getValues(attr), [&](int64_t value) {
           return isa<tosa::MaximumOp>(op) ? value <= INT32_MAX
                                           : value >= INT32_MIN;
         });
}

/// Whether `op`, in 32 bits, gives what it would in 64.
static bool isExact(Operation *op) {
  using namespace tosa;
  if (isa<AbsOp, AddOp, MulOp, ReduceSumOp, SubOp>(op)) {
    std::optional<carina::Range> range = getExactRange(op);
    return range && range->fits(32);
  }
  if (isa<IntDivOp, NegateOp>(op))
    return getRange(op->getOperand(0)).min > INT32_MIN;
  if (isa<ArithmeticRightShiftOp>(op))
    return getRange(op->getOperand(1)).max < 32;
  return isa<ArgMaxOp, BitwiseAndOp, BitwiseNotOp, BitwiseOrOp, BitwiseXorOp,
             ConcatOp, EqualOp, GatherOp, GreaterEqualOp, GreaterOp, IdentityOp,
             MaximumOp, MinimumOp, PadOp, ReduceMaxOp, ReduceMinOp, ReshapeOp,
             ReverseOp, ScatterOp, SelectOp, SliceOp, TileOp, TransposeOp>(op);
}

/// Gives `op` a result of 32 bits, and its readers a cast of that.
static void narrowResult(Operation *op) {
  auto result = cast<TypedValue<TensorType>>(op->getResult(0));
  if (!isWide(result))
    return;
  TosaBuilder builder(op->getLoc(), op->getNextNode());
  result.setType(result.getType().clone(builder.getI32Type()));
  Value wide = builder.convert(result, builder.getI64Type());
  result.replaceAllUsesExcept(wide, wide.getDefiningOp());
}

static void narrowIfExact(Operation *op) {
  if (!llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
        return !isWide(operand.get()) || fits(operand.get()) ||
               maySaturate(op, operand);
      }))
    return;
  TosaBuilder builder(op->getLoc(), op);
  SmallVector<Value> original(op->getOperands());
  for (OpOperand &operand : op->getOpOperands())
    if (isWide(operand.get()))
      operand.set(saturate(builder, operand.get()));
  Value result = op->getResult(0);
  auto type = cast<TensorType>(result.getType());
  if (isWide(result))
    result.setType(type.clone(builder.getI32Type()));
  bool narrows = isExact(op);
  result.setType(type);
  if (narrows)
    narrowResult(op);
  else
    op->setOperands(original);
}

/// TOSA clamps no integers of more than 16 bits.
static void expandClamp(tosa::ClampOp clamp) {
  TosaBuilder builder(clamp.getLoc(), clamp);
  auto getBound = [&](Attribute bound) {
    return builder.scalar(cast<IntegerAttr>(bound).getInt(), getRank(clamp));
  };
  Value raised = builder.binary<tosa::MaximumOp>(clamp.getInput(),
                                                 getBound(clamp.getMinVal()));
  Value result =
      builder.binary<tosa::MinimumOp>(raised, getBound(clamp.getMaxVal()));
  clamp.replaceAllUsesWith(result);
  narrowIfExact(raised.getDefiningOp());
  narrowIfExact(result.getDefiningOp());
}

static void narrow(Operation *op) {
  TosaBuilder builder(op->getLoc(), op);
  if (auto conversion = dyn_cast<tosa::CastOp>(op)) {
    if (Value input = conversion.getInput(); isWide(input) && fits(input))
      conversion.replaceAllUsesWith(builder.convert(
          saturate(builder, input), getElementTypeOrSelf(conversion)));
    return;
  }
  if (auto clamp = dyn_cast<tosa::ClampOp>(op))
    return expandClamp(clamp);
  // An index that is out of range stays so, and one that is in range fits.
  if (isa<tosa::GatherOp, tosa::ScatterOp>(op) && isWide(op->getOperand(1)))
    op->setOperand(1, saturate(builder, op->getOperand(1)));
  narrowIfExact(op);
  if (isa<tosa::ArgMaxOp>(op))
    narrowResult(op);
}

/// No array has elements of 48 bits, so applications see those as int64.
static void widenEnds(func::FuncOp function) {
  TosaBuilder builder(function.getLoc(), function.getBody());
  for (Value argument : function.getArguments()) {
    if (!hasBits(argument, 48))
      continue;
    auto type = cast<TensorType>(argument.getType());
    argument.setType(type.clone(builder.getI64Type()));
    Value own = builder.convert(argument, type.getElementType());
    argument.replaceAllUsesExcept(own, own.getDefiningOp());
  }
  builder.setInsertionPoint(&function.front().back());
  for (OpOperand &result : function.front().back().getOpOperands()) {
    Value value = result.get();
    if (!hasBits(value, 48))
      continue;
    builder.setLoc(value.getLoc());
    // An NPU gives up its sums only through a rescale to 32 bits.
    SmallVector<int64_t> sums = getLargestSums(value.getDefiningOp());
    if (!sums.empty() && llvm::all_of(sums, llvm::isInt<32>))
      value = builder.narrow(value, builder.getI32Type());
    result.set(builder.convert(value, builder.getI64Type()));
  }
  updateSignature(function);
}

static LogicalResult narrowIntegers(func::FuncOp function) {
  SmallVector<Operation *> wide;
  function.walk([&](Operation *op) {
    if (isa<tosa::TosaOp>(op) && !isa<tosa::CustomOp>(op) &&
        op->getNumOperands() && op->getNumResults() == 1 &&
        !op->getNumRegions() && isa<TensorType>(op->getResult(0).getType()) &&
        (isWide(op->getResult(0)) || llvm::any_of(op->getOperands(), isWide)))
      wide.push_back(op);
  });
  bool hasWideEnd =
      llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()),
                   [](Type type) {
                     return getElementTypeOrSelf(type).isSignlessInteger(48);
                   });
  if (wide.empty() && !hasWideEnd)
    return success();
  // Bounds can be trusted only for valid operations.
  if (failed(verifyUnconverted(function)))
    return failure();
  llvm::for_each(wide, narrow);
  widenEnds(function);
  eraseUnused(function.front());
  return success();
}

namespace {
struct NarrowTosaIntegersPass
    : FunctionStep<
          carina::impl::NarrowTosaIntegersPassBase<NarrowTosaIntegersPass>,
          narrowIntegers> {};
} // namespace
