//===- NarrowFloats.cpp - Computes doubles as floats ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Upstream's pass either refuses a constant that is not exactly a float, or
// takes any without a word.
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Tosa/Ranges.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace carina {
#define GEN_PASS_DEF_NARROWTOSAFLOATSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

/// A float holds every integer of this many bits, the sign included.
constexpr unsigned kExactBits = 25;

static bool isDouble(Value value) {
  return isa<TensorType>(value.getType()) &&
         getElementTypeOrSelf(value).isF64();
}

static void narrow(Value value) {
  if (isDouble(value))
    value.setType(cast<TensorType>(value.getType())
                      .clone(Float32Type::get(value.getContext())));
}

/// The nearest float, or infinity.
static float roundToFloat(double value) {
  APFloat number(value);
  bool losesInfo = false;
  number.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven,
                 &losesInfo);
  return number.convertToFloat();
}

/// Whether a number too large for a float does to `op` what infinity does.
static bool takesAsInfinity(Operation *op) {
  if (isa<tosa::ReshapeOp, tosa::TileOp>(op))
    return llvm::all_of(op->getUsers(), takesAsInfinity);
  return isa<tosa::CastOp, tosa::EqualOp, tosa::GreaterEqualOp, tosa::GreaterOp,
             tosa::MaximumOp, tosa::MinimumOp, tosa::PadOp, tosa::SelectOp>(op);
}

static LogicalResult narrowConstant(tosa::ConstOp op) {
  ElementsAttr values = op.getValues();
  if (!hasData(values))
    return op.emitOpError() << "has no data";
  bool isSplat = isa<SplatElementsAttr>(values);
  std::vector<float> floats;
  for (double value : isSplat ? std::vector{cast<SplatElementsAttr>(values)
                                                .getSplatValue<double>()}
                              : getElements<double>(values)) {
    floats.push_back(roundToFloat(value));
    if (std::isinf(floats.back()) && !std::isinf(value) &&
        !llvm::all_of(op->getUsers(), takesAsInfinity))
      return emitError(op.getLoc()) << "f64 is computed as f32, which cannot "
                                    << "hold the constant " << value;
  }
  ShapedType type =
      values.getShapedType().clone(Float32Type::get(op.getContext()));
  op.setValuesAttr(
      isSplat ? DenseElementsAttr::get(type, floats.front())
              : createElements(type, "narrowed",
                               {reinterpret_cast<const char *>(floats.data()),
                                floats.size() * sizeof(float)}));
  return success();
}

/// Warns where a wide integer passes through doubles and is an integer again.
static void checkIntegers(Operation *op, DenseSet<Value> &fromIntegers) {
  auto conversion = dyn_cast<tosa::CastOp>(op);
  bool readsOne = llvm::any_of(op->getOperands(), [&](Value operand) {
    return fromIntegers.contains(operand);
  });
  if (conversion && isDouble(conversion) &&
      getElementTypeOrSelf(conversion.getInput()).isInteger())
    readsOne = !getRange(conversion.getInput()).fits(kExactBits);
  if (!readsOne)
    return;
  fromIntegers.insert_range(
      llvm::make_filter_range(op->getResults(), isDouble));
  if (Type type = conversion ? getElementTypeOrSelf(conversion) : nullptr;
      type && type.isInteger() && type.getIntOrFloatBitWidth() > kExactBits)
    emitWarning(op->getLoc()) << "f64 is computed as f32, so integers beyond "
                                 "2^24 are rounded on their way here";
}

static LogicalResult narrowOperation(Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op);
      constant && isDouble(constant) && failed(narrowConstant(constant)))
    return failure();
  if (llvm::any_of(op->getResults(), isDouble)) {
    Builder builder(op->getContext());
    for (NamedAttribute attr : op->getAttrDictionary())
      if (auto bound = dyn_cast<FloatAttr>(attr.getValue()))
        op->setAttr(attr.getName(), builder.getF32FloatAttr(roundToFloat(
                                        bound.getValueAsDouble())));
      else if (attr.getValue() == TypeAttr::get(builder.getF64Type()))
        op->setAttr(attr.getName(), TypeAttr::get(builder.getF32Type()));
  }
  llvm::for_each(op->getResults(), narrow);
  for (Region &region : op->getRegions())
    llvm::for_each(region.getArguments(), narrow);
  return success();
}

static LogicalResult narrowFloats(func::FuncOp function) {
  if (llvm::any_of(function.getArguments(), isDouble) ||
      llvm::any_of(function.front().back().getOperands(), isDouble))
    emitWarning(function.getLoc())
        << "the model's float64 inputs and outputs become float32";

  DenseSet<Value> fromIntegers;
  SmallVector<tosa::CastOp> casts;
  function.walk([&](Operation *op) {
    checkIntegers(op, fromIntegers);
    if (auto conversion = dyn_cast<tosa::CastOp>(op);
        conversion && (isDouble(conversion) || isDouble(conversion.getInput())))
      casts.push_back(conversion);
  });
  auto visit = [](Operation *op) -> WalkResult { return narrowOperation(op); };
  if (function.walk(visit).wasInterrupted())
    return failure();
  for (tosa::CastOp conversion : casts)
    if (conversion.getType() == conversion.getInput().getType()) {
      conversion.replaceAllUsesWith(conversion.getInput());
      conversion.erase();
    }
  updateSignature(function);
  return success();
}

namespace {
struct NarrowTosaFloatsPass
    : FunctionStep<carina::impl::NarrowTosaFloatsPassBase<NarrowTosaFloatsPass>,
                   narrowFloats> {};
} // namespace
