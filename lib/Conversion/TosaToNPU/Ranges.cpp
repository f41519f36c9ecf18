//===- Ranges.cpp - Bounds on TOSA values ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Ranges.h"

#include "Patterns.h"
#include "carina/Import/ModelInterface.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

/// The work doubles with each step back.
constexpr int kMaxDepth = 8;

static Range findRange(Value tensor, int depth);

static Range getTypeRange(Value tensor) {
  int64_t bits = getElementBits(tensor);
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
      .Case([&](tosa::LogicalLeftShiftOp) {
        return binary([](int64_t value, int64_t by) {
          return value << std::clamp<int64_t>(by, 0, 31);
        });
      })
      .Case([&](tosa::AbsOp) {
        Range range = operand(0);
        return Range{0, std::max(-range.min, range.max)};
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

static bool isPlain(Type type) {
  return isa<tosa::shapeType>(type) ||
         (hasNativeElements(type) && isAddressable(type));
}

static Range findRange(Value tensor, int depth) {
  if (std::optional<SmallVector<int64_t>> values = getIntegers(tensor))
    return {*llvm::min_element(*values), *llvm::max_element(*values)};
  Operation *op = tensor.getDefiningOp();
  if (op && depth < kMaxDepth && isPlain(tensor.getType()) &&
      llvm::all_of(op->getOperandTypes(), isPlain))
    if (std::optional<Range> range = findExactRange(op, depth);
        range && range->fits(getElementBits(tensor)))
      return *range;
  return getTypeRange(tensor);
}

Range npu::getRange(Value tensor) { return findRange(tensor, 0); }

bool npu::mayOverflow(Operation *op) {
  if (!isa<tosa::MulOp, tosa::LogicalLeftShiftOp>(op) ||
      op->hasAttr(kNoOverflowAttrName) ||
      !llvm::all_of(op->getOperandTypes(), isPlain) ||
      getElementBits(op->getOperand(0)) != 32)
    return false;
  // With a shift, TOSA requires that a product fits.
  if (auto product = dyn_cast<tosa::MulOp>(op);
      product && getInteger(product.getShift()) != 0)
    return false;
  return !findExactRange(op, 0)->fits(32);
}
