//===- Arithmetic.cpp - Converts elementwise arithmetic -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/Ranges.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

template <typename OpT, KernelKind kind>
static LogicalResult convertPlain(OpT op, PatternRewriter &rewriter) {

  if (failed(keepsType(kind) ? checkBits(rewriter, op, op, {8, 16, 32})
                             : checkBits(rewriter, op, op, 32)))
    return failure();
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [](MapBuilder &builder, ValueRange maps) {
        return isBinary(kind) ? builder.binary(kind, maps[0], maps[1])
                              : builder.unary(kind, maps[0]);
      });
}

/// Whether a 32-bit product or left shift may wrap around. What the hardware
/// does then is not known, so it is kept from happening.
static bool mayWrap(Operation *op) {
  if (getElementBits(op->getOperand(0)) != 32 ||
      op->hasAttr(kNoOverflowAttrName))
    return false;
  std::optional<Range> range = getExactRange(op);
  return !range || !range->fits(32);
}

/// The low 32 bits of a product, from the signed halves of its operands.
static Value multiplyWrapping(MapBuilder &builder, Value lhs, Value rhs) {
  Value sixteen = builder.constant(16);
  auto split = [&](Value value) {
    Value high = builder.binary(KernelKind::Shr, value, sixteen);
    return std::pair(high, builder.keepLowBits(value, 16));
  };
  auto [leftHigh, leftLow] = split(lhs);
  auto [rightHigh, rightLow] = split(rhs);
  Value low = builder.multiply(leftLow, rightLow);
  Value high = builder.keepLowBits(builder.multiply(leftHigh, rightLow), 16);
  high = builder.add(high, builder.multiply(leftLow, rightHigh));
  // What the lower half has beyond 16 unsigned bits goes to the upper half.
  Value carry = builder.shiftDown(low, 16);
  low = builder.subtract(low, builder.binary(KernelKind::Shl, carry, sixteen));
  high = builder.keepLowBits(builder.add(high, carry), 16);
  return builder.add(builder.binary(KernelKind::Shl, high, sixteen), low);
}

static LogicalResult convertMul(tosa::MulOp op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput1(), {8, 16, 32})) ||
      failed(checkBits(rewriter, op, op, 32)))
    return failure();
  std::optional<int64_t> shift = getInteger(op.getShift());
  if (!shift || *shift < 0 || *shift > 63)
    return rewriter.notifyMatchFailure(
        op, "its shift must be a constant between 0 and 63");
  // With a shift, TOSA requires that a product fits.
  bool wraps = *shift == 0 && mayWrap(op);
  int64_t factor = wraps ? getInteger(op.getInput2()).value_or(0) : 0;
  return replaceElementwise(
      rewriter, op, op->getOperands().drop_back(),
      [&](MapBuilder &builder, ValueRange maps) {
        if (factor > 0 && llvm::isPowerOf2_64(factor))
          return builder.multiply(
              builder.keepLowBits(maps[0], 32 - llvm::Log2_64(factor)),
              maps[1]);
        if (wraps)
          return multiplyWrapping(builder, maps[0], maps[1]);
        Value lhs = *shift ? builder.widen(maps[0]) : maps[0];
        Value rhs = *shift ? builder.widen(maps[1]) : maps[1];
        return builder.binary(KernelKind::Mul, lhs, rhs, *shift);
      });
}

static LogicalResult convertNegate(tosa::NegateOp op,
                                   PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  std::optional<int64_t> inputZp = getInteger(op.getInput1Zp());
  std::optional<int64_t> outputZp = getInteger(op.getOutputZp());
  if (!inputZp || !outputZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");
  unsigned bits = getElementBits(op);
  return replaceElementwise(
      rewriter, op, op.getInput1(), [&](MapBuilder &builder, ValueRange maps) {
        if (bits == 8)
          return builder.lookUp(maps[0], [&](int8_t value) {
            return std::clamp<int64_t>(*inputZp - value + *outputZp, INT8_MIN,
                                       INT8_MAX);
          });
        Value zero = builder.constant(0);
        return builder.narrow(builder.subtract(zero, builder.widen(maps[0])),
                              bits);
      });
}

//===----------------------------------------------------------------------===//
// Shifts
//===----------------------------------------------------------------------===//

/// The hardware's shift rounds, so half a step is taken off beforehand. Values
/// that could then underflow get it added instead, and 1 taken off afterwards.
static Value shiftDown(MapBuilder &builder, Value value, Value shift,
                       std::optional<int64_t> known, bool mayUnderflow) {
  using enum KernelKind;
  if (known && *known > 0 && *known < 32)
    return builder.shiftDown(value, *known);
  Value zero = builder.constant(0), one = builder.constant(1);
  Value shifts = builder.binary(Min, shift, one);
  Value half = builder.binary(Shl, shifts, builder.subtract(shift, shifts));
  auto shiftPositive = [&](Value part) {
    return builder.binary(Shr, builder.subtract(part, half), shift);
  };
  if (!mayUnderflow)
    return shiftPositive(value);
  Value above = shiftPositive(builder.binary(Max, value, zero));
  Value below = builder.binary(
      Shr, builder.add(builder.binary(Min, value, zero), half), shift);
  return builder.add(above, builder.subtract(below, shifts));
}

static LogicalResult convertRightShift(tosa::ArithmeticRightShiftOp op,
                                       PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  std::optional<int64_t> known = getInteger(op.getInput2());
  bool mayUnderflow = getRange(op.getInput1()).min < INT32_MIN / 2;
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [&](MapBuilder &builder, ValueRange maps) {
        Value value = builder.widen(maps[0]), shift = builder.widen(maps[1]);
        return builder.narrow(
            op.getRound()
                ? builder.binary(KernelKind::Shr, value, shift)
                : shiftDown(builder, value, shift, known, mayUnderflow),
            getElementBits(op));
      });
}

/// Shifts the value as an unsigned one, which 32 bits would have no room for.
static LogicalResult convertLogicalRightShift(tosa::LogicalRightShiftOp op,
                                              PatternRewriter &rewriter) {
  bool mayBeNegative = getRange(op.getInput1()).min < 0;
  if (failed(mayBeNegative ? checkBits(rewriter, op, op, {8, 16})
                           : checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  std::optional<int64_t> known = getInteger(op.getInput2());
  unsigned bits = getElementBits(op);
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [&](MapBuilder &builder, ValueRange maps) {
        int64_t zero = mayBeNegative ? llvm::minIntN(bits) : 0;
        auto flip = [&](Value map) -> Value {
          return zero ? FlipSignOp::create(rewriter, op.getLoc(), map.getType(),
                                           map)
                      : map;
        };
        Value value = builder.widen(flip(maps[0]), zero);
        value = shiftDown(builder, value, builder.widen(maps[1]), known,
                          /*mayUnderflow=*/false);
        return flip(builder.narrow(value, bits, zero));
      });
}

static LogicalResult convertLeftShift(tosa::LogicalLeftShiftOp op,
                                      PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  bool wraps = mayWrap(op);
  std::optional<int64_t> known = getInteger(op.getInput2());
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [&](MapBuilder &builder, ValueRange maps) {
        Value value = builder.widen(maps[0]), shift = builder.widen(maps[1]);
        if (wraps && known > 0 && known < 32)
          value = builder.keepLowBits(value, 32 - *known);
        else if (wraps)
          value = builder.keepLowBits(
              value, builder.subtract(builder.constant(32), shift),
              builder.subtract(builder.constant(31), shift));
        return builder.truncate(builder.binary(KernelKind::Shl, value, shift),
                                getElementBits(op));
      });
}

void npu::populateArithmeticPatterns(RewritePatternSet &patterns) {
  patterns.add(convertPlain<tosa::AddOp, KernelKind::Add>);
  patterns.add(convertPlain<tosa::SubOp, KernelKind::Sub>);
  patterns.add(convertPlain<tosa::MinimumOp, KernelKind::Min>);
  patterns.add(convertPlain<tosa::MaximumOp, KernelKind::Max>);
  patterns.add(convertPlain<tosa::AbsOp, KernelKind::Abs>);
  patterns.add(convertPlain<tosa::ClzOp, KernelKind::Clz>);
  patterns.add(convertMul);
  patterns.add(convertNegate);
  patterns.add(convertRightShift);
  patterns.add(convertLogicalRightShift);
  patterns.add(convertLeftShift);
}
