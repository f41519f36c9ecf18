//===- Logic.cpp - Converts comparisons and logic -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The NPU has no logic, but a boolean is a byte of 0 or 1, on which arithmetic
// and tables can do the same.
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// A difference keeps its sign when it saturates.
template <typename OpT, typename Comparison>
static LogicalResult convertComparison(OpT op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput1(), {1, 8, 16, 32})))
    return failure();
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [](MapBuilder &builder, ValueRange maps) {
        Value lhs = builder.widen(maps[0]), rhs = builder.widen(maps[1]);
        return builder.lookUp(
            builder.narrow(builder.subtract(lhs, rhs), 8),
            [](int8_t difference) { return Comparison()(difference, 0); });
      });
}

template <typename OpT, KernelKind kind>
static LogicalResult convertAndOr(OpT op, PatternRewriter &rewriter) {
  return replaceElementwise(rewriter, op, op->getOperands(),
                            [](MapBuilder &builder, ValueRange maps) {
                              return builder.binary(kind, maps[0], maps[1]);
                            });
}

static LogicalResult convertNot(tosa::LogicalNotOp op,
                                PatternRewriter &rewriter) {
  return replaceElementwise(
      rewriter, op, op.getInput1(), [](MapBuilder &builder, ValueRange maps) {
        return builder.lookUp(maps[0], std::logical_not());
      });
}

static LogicalResult convertSelect(tosa::SelectOp op,
                                   PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {1, 8, 16, 32})))
    return failure();
  unsigned bits = getStoredType(op.getType()).getElementTypeBitWidth();
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [&](MapBuilder &builder, ValueRange maps) {
        auto keep = [&](Value value, Value condition) {
          Value factor = builder.widen(condition);
          return builder.multiply(builder.widen(value), factor);
        };
        Value onTrue = keep(maps[1], maps[0]);
        Value onFalse =
            keep(maps[2], builder.lookUp(maps[0], std::logical_not()));
        return builder.narrow(builder.add(onTrue, onFalse), bits);
      });
}

static LogicalResult convertBitwiseNot(tosa::BitwiseNotOp op,
                                       PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  unsigned bits = getElementBits(op);
  return replaceElementwise(
      rewriter, op, op.getInput1(), [&](MapBuilder &builder, ValueRange maps) {
        if (bits == 8)
          return builder.lookUp(maps[0], std::bit_not<int8_t>());
        Value ones = builder.constant(-1);
        return builder.narrow(builder.subtract(ones, builder.widen(maps[0])),
                              bits);
      });
}

template <typename OpT, typename Function>
static LogicalResult convertBitwise(OpT op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, 8)))
    return failure();
  for (unsigned index : {0, 1}) {
    std::optional<int64_t> mask = getInteger(op->getOperand(1 - index));
    if (!mask || getShape(op->getOperand(index)) != getShape(op))
      continue;
    return replaceElementwise(rewriter, op, op->getOperand(index),
                              [&](MapBuilder &builder, ValueRange maps) {
                                return builder.lookUp(maps[0], [&](int8_t x) {
                                  return Function()(x, *mask);
                                });
                              });
  }
  return rewriter.notifyMatchFailure(
      op, "one of its operands must be a single constant");
}

void npu::populateLogicPatterns(RewritePatternSet &patterns) {
  using namespace tosa;
  patterns.add(convertComparison<EqualOp, std::equal_to<>>);
  patterns.add(convertComparison<GreaterOp, std::greater<>>);
  patterns.add(convertComparison<GreaterEqualOp, std::greater_equal<>>);
  patterns.add(convertComparison<LogicalXorOp, std::not_equal_to<>>);
  patterns.add(convertAndOr<LogicalAndOp, KernelKind::Min>);
  patterns.add(convertAndOr<LogicalOrOp, KernelKind::Max>);
  patterns.add(convertNot);
  patterns.add(convertSelect);
  patterns.add(convertBitwiseNot);
  patterns.add(convertBitwise<BitwiseAndOp, std::bit_and<>>);
  patterns.add(convertBitwise<BitwiseOrOp, std::bit_or<>>);
  patterns.add(convertBitwise<BitwiseXorOp, std::bit_xor<>>);
}
