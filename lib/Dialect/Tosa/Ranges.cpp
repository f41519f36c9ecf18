//===- Ranges.cpp - Bounds on TOSA values ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/Ranges.h"

#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;

/// The work doubles with each step back.
constexpr int kMaxDepth = 8;

static Range findRange(Value tensor, int depth);

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static unsigned getElementBits(Value tensor) {
  return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
}

/// The elements of a constant, or none.
static std::vector<int64_t> readConstant(Value tensor) {
  ElementsAttr attr;
  if (!matchPattern(tensor, m_Constant(&attr)) ||
      !attr.getElementType().isSignlessInteger())
    return {};
  auto widen = [](auto values) {
    return std::vector<int64_t>(values.begin(), values.end());
  };
  unsigned bits = getElementBits(tensor);
  if (hasData(attr) && bits <= 32 && bits != 24)
    return bits == 8    ? widen(getElements<int8_t>(attr))
           : bits == 16 ? widen(getElements<int16_t>(attr))
                        : widen(getElements<int32_t>(attr));
  if (auto dense = dyn_cast<DenseIntElementsAttr>(attr); dense && bits == 48)
    return widen(llvm::map_to_vector(
        dense, [](const APInt &value) { return value.getSExtValue(); }));
  return {};
}

static Range getTypeRange(Value tensor) {
  int64_t bits = getElementBits(tensor);
  if (bits > 1 && getElementTypeOrSelf(tensor).isUnsignedInteger())
    return {0, int64_t(llvm::maxUIntN(std::min<int64_t>(bits, 62)))};
  return bits == 1 ? Range{0, 1}
                   : Range{llvm::minIntN(bits), llvm::maxIntN(bits)};
}

/// For a function that is monotonic in each operand.
static Range combine(Range lhs, Range rhs, auto function) {
  auto [min, max] = std::minmax<int64_t>(
      {function(lhs.min, rhs.min), function(lhs.min, rhs.max),
       function(lhs.max, rhs.min), function(lhs.max, rhs.max)});
  return {min, max};
}

static Range shiftRight(Range range, Range shift) {
  range = combine(range, shift, [](int64_t value, int64_t by) {
    return value >> std::clamp<int64_t>(by, 0, 63);
  });
  // It may round up.
  return {range.min, range.max + (shift.max > 0)};
}

static int64_t getMagnitude(Range range) {
  return std::max(-range.min, range.max);
}

static SmallVector<int64_t> findLargestSums(Operation *op, int depth) {
  bool isMatrix = isa<tosa::MatMulOp>(op);
  if (!isMatrix &&
      !isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::TransposeConv2DOp>(
          op))
    return {};
  auto operand = [&](unsigned index) {
    return findRange(op->getOperand(index), depth + 1);
  };
  unsigned zeroPoints = isMatrix ? 2 : 3;
  auto getFactor = [&](unsigned index) {
    return getMagnitude(
        combine(operand(index), operand(zeroPoints + index), std::minus()));
  };
  if (isMatrix)
    return {getShape(op->getOperand(0)).back() * getFactor(0) * getFactor(1)};

  int64_t channels = getShape(op->getResult(0)).back();
  int64_t terms = llvm::product_of(getShape(op->getOperand(1))) / channels;
  std::vector<int64_t> weights = readConstant(op->getOperand(1));
  std::vector<int64_t> biases = readConstant(op->getOperand(2));
  Range weightZp = operand(zeroPoints + 1);
  SmallVector<int64_t> sums(channels,
                            weights.empty() ? terms * getFactor(1) : 0);
  bool isDepthwise = isa<tosa::DepthwiseConv2DOp>(op);
  for (auto [index, weight] : llvm::enumerate(weights))
    sums[isDepthwise ? index % channels : index / terms] +=
        std::max(weight - weightZp.min, weightZp.max - weight);
  int64_t input = getFactor(0);
  for (auto [channel, sum] : llvm::enumerate(sums))
    sum = sum * input + (biases.empty()
                             ? getMagnitude(getTypeRange(op->getOperand(2)))
                             : std::abs(biases[channel % biases.size()]));
  return sums;
}

/// Whether it shifts a value by less than its leading zeros, as a softmax does.
static bool keepsSignBitClear(tosa::LogicalLeftShiftOp shift, int depth) {
  auto amount = shift.getInput2().getDefiningOp<tosa::SubOp>();
  auto zeros =
      amount ? amount.getInput1().getDefiningOp<tosa::ClzOp>() : nullptr;
  return zeros && zeros.getInput1() == shift.getInput1() &&
         findRange(amount.getInput2(), depth + 1).min > 0;
}

/// The range of the exact result of `op`, whose operands have up to 32 bits.
static std::optional<Range> findExactRange(Operation *op, int depth) {
  auto operand = [&](unsigned index) {
    return findRange(op->getOperand(index), depth + 1);
  };
  auto binary = [&](auto function) {
    return combine(operand(0), operand(1), function);
  };
  return llvm::TypeSwitch<Operation *, std::optional<Range>>(op)
      .Case<tosa::CastOp, tosa::ReshapeOp, tosa::SliceOp, tosa::TransposeOp,
            tosa::ReverseOp, tosa::TileOp, tosa::GatherOp, tosa::ReduceMaxOp,
            tosa::ReduceMinOp>([&](auto) { return operand(0); })
      .Case([&](tosa::AddOp) { return binary(std::plus()); })
      .Case([&](tosa::SubOp) { return binary(std::minus()); })
      .Case([&](tosa::MinimumOp) { return binary(std::ranges::min); })
      .Case([&](tosa::MaximumOp) { return binary(std::ranges::max); })
      .Case([&](tosa::MulOp) {
        return shiftRight(binary(std::multiplies()), operand(2));
      })
      .Case([&](tosa::ArithmeticRightShiftOp) {
        return shiftRight(operand(0), operand(1));
      })
      .Case([&](tosa::LogicalLeftShiftOp shift) {
        if (keepsSignBitClear(shift, depth))
          return Range{0, llvm::maxIntN(getElementBits(shift))};
        return binary([](int64_t value, int64_t by) {
          return value << std::clamp<int64_t>(by, 0, 31);
        });
      })
      .Case([&](tosa::AbsOp) { return Range{0, getMagnitude(operand(0))}; })
      .Case([&](tosa::SelectOp) {
        Range lhs = operand(1), rhs = operand(2);
        return Range{std::min(lhs.min, rhs.min), std::max(lhs.max, rhs.max)};
      })
      .Case([&](tosa::ReduceSumOp sum) {
        int64_t count = getShape(sum.getInput())[sum.getAxis()];
        return combine(operand(0), {count, count}, std::multiplies());
      })
      .Case([&](tosa::TableOp table) {
        int64_t unit = getElementBits(table.getInput1()) == 16 ? 128 : 1;
        return combine(operand(1), {unit, unit}, std::multiplies());
      })
      .Case<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::TransposeConv2DOp,
            tosa::MatMulOp>([&](auto) {
        int64_t largest = *llvm::max_element(findLargestSums(op, depth));
        return Range{-largest, largest};
      })
      .Case([](tosa::ClzOp) { return Range{0, 32}; })
      .Case([](tosa::ArgMaxOp argMax) {
        return Range{0, getShape(argMax.getInput())[argMax.getAxis()] - 1};
      })
      .Case([&](tosa::RescaleOp rescale) -> std::optional<Range> {
        if (rescale.getInputUnsigned() || rescale.getOutputUnsigned() ||
            getElementBits(rescale) != 32)
          return std::nullopt;
        Range steps = combine(operand(0), operand(3), std::minus());
        return shiftRight(combine(steps, operand(1), std::multiplies()),
                          operand(2));
      })
      .Default(std::nullopt);
}

/// Whether the bounds on an operand or result can be multiplied in 64 bits.
static bool isPlain(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return isa<tosa::shapeType>(type) ||
         (tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
          tensor.getNumElements() <= INT32_MAX &&
          tensor.getElementType().isSignlessInteger() &&
          tensor.getElementTypeBitWidth() <= 32);
}

static bool isPlain(Operation *op) {
  auto check = [](Type type) { return isPlain(type); };
  return llvm::all_of(op->getOperandTypes(), check) &&
         llvm::all_of(op->getResultTypes(), check);
}

static Range findRange(Value tensor, int depth) {
  if (std::vector<int64_t> values = readConstant(tensor); !values.empty()) {
    auto [min, max] = std::ranges::minmax(values);
    return {min, max};
  }
  Operation *op = tensor.getDefiningOp();
  // A cast to a boolean compares, and keeps no value.
  if (op && depth < kMaxDepth && isPlain(op) && getElementBits(tensor) > 1)
    if (std::optional<Range> range = findExactRange(op, depth);
        range && range->fits(getElementBits(tensor)))
      return *range;
  return getTypeRange(tensor);
}

Range carina::getRange(Value tensor) { return findRange(tensor, 0); }

std::optional<Range> carina::getExactRange(Operation *op) {
  return isPlain(op) ? findExactRange(op, 0) : std::nullopt;
}

SmallVector<int64_t> carina::getLargestSums(Operation *op) {
  return findLargestSums(op, 0);
}
