//===- Arithmetic.cpp - Integer operators of two values -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Int32Tensor.h"
#include "Operators.h"
#include "Overflow.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static Value getOperand(OperatorImporter &op, size_t index) {
  return op.getValueOfRank(index, op.output.getRank());
}

/// An operand in the output's rank and 32 bits, times `2^exponent`.
static Value getWideOperand(OperatorImporter &op, size_t index, int exponent) {
  return op.builder.widen(getOperand(op, index),
                          op.getInput(index).getZeroPoint(), exponent);
}

/// Twice the larger of the operands' scales.
static double getCommonScale(OperatorImporter &op) {
  return 2.0 * std::max(op.getInput(0).getScale(), op.getInput(1).getScale());
}

/// An operand in the common scale, with `fractionBits` more bits.
static Value getAlignedOperand(OperatorImporter &op, size_t index,
                               int fractionBits) {
  double ratio = op.getInput(index).getScale() / getCommonScale(op);
  if (ratio == 0.5 && fractionBits > 0)
    return getWideOperand(op, index, fractionBits - 1);
  return op.builder.rescale(getWideOperand(op, index, fractionBits),
                            op.builder.getI32Type(), *quantizeScale(ratio), 0,
                            0);
}

/// The reference has a kernel of its own for 16-bit scales that are powers of
/// two. This is the right shift of each operand in it.
static std::optional<std::array<int, 2>>
getOperandShifts(OperatorImporter &op) {
  std::optional<int> output = op.output.getScaleExponent();
  std::array<int, 2> shifts = {};
  for (auto [index, shift] : llvm::enumerate(shifts)) {
    std::optional<int> input = op.getInput(index).getScaleExponent();
    if (!input || !output || *input > *output)
      return std::nullopt;
    shift = std::min(*output - *input, 31);
  }
  return shifts;
}

template <typename OpTy, typename Options>
static LogicalResult importAddOrSub(OperatorImporter &op) {
  const auto *options = op.getOptions<Options>();
  if (!options || failed(op.checkBroadcast()))
    return failure();
  TosaBuilder &builder = op.builder;
  bool isWide = op.output.getBits() == 16;
  std::array<Value, 2> operands;
  FailureOr<FixedPointScale> scale = FixedPointScale::getPowerOfTwo(0);
  if (auto shifts = getOperandShifts(op);
      shifts && isWide && options->pot_scale_int16()) {
    for (auto [index, operand, shift] : llvm::enumerate(operands, *shifts))
      operand = builder.rescale(getOperand(op, index), builder.getI32Type(),
                                getSymmetricShift(shift), 0, 0);
  } else {
    int fractionBits = isWide ? 15 : 20;
    scale = op.quantize(std::ldexp(getCommonScale(op), -fractionBits) /
                        op.output.getScale());
    for (auto [index, operand] : llvm::enumerate(operands))
      operand = getAlignedOperand(op, index, fractionBits);
  }
  if (failed(scale))
    return failure();
  return op.finish(
      op.requantize(builder.binary<OpTy>(operands[0], operands[1]), *scale),
      op.output.shape, options->fused_activation_function());
}

static LogicalResult importMul(OperatorImporter &op) {
  const auto *options = op.getOptions<MulOptions>();
  if (!options || failed(op.checkBroadcast()))
    return failure();
  // The reference works this out in single precision.
  FailureOr<FixedPointScale> scale =
      op.quantize(op.getInput(0).getScale() * op.getInput(1).getScale() /
                  op.output.getScale());
  if (failed(scale))
    return failure();
  Value lhs = getWideOperand(op, 0, 0);
  Value rhs = getWideOperand(op, 1, 0);
  return op.finish(op.requantize(op.builder.multiply(lhs, rhs), *scale),
                   op.output.shape, options->fused_activation_function());
}

static LogicalResult importSquaredDifference(OperatorImporter &op) {
  if (failed(op.checkBroadcast()))
    return failure();
  int fractionBits = op.output.getBits() == 8 ? 7 : 0;
  double unit = std::ldexp(getCommonScale(op), -fractionBits);
  FailureOr<FixedPointScale> scale =
      op.quantize(unit * unit / op.output.getScale());
  if (failed(scale))
    return failure();
  Int32Tensor difference(op.builder, getAlignedOperand(op, 0, fractionBits));
  difference = difference - getAlignedOperand(op, 1, fractionBits);
  return op.finish(op.requantize(difference * difference, *scale));
}

/// The reference compares the stored values, whatever their scales.
template <typename OpTy>
static LogicalResult importExtremum(OperatorImporter &op) {
  if (failed(op.checkBroadcast()))
    return failure();
  Value lhs = getOperand(op, 0);
  return op.finish(op.builder.extremum<OpTy>(lhs, getOperand(op, 1)));
}

ArrayRef<OperatorRule> tflite::getArithmeticRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {ADD, {Activation, Activation}, importAddOrSub<tosa::AddOp, AddOptions>},
      {MAXIMUM, {Activation, Activation}, importExtremum<tosa::MaximumOp>},
      {MINIMUM, {Activation, Activation}, importExtremum<tosa::MinimumOp>},
      {MUL, {Activation, Activation}, importMul},
      {SQUARED_DIFFERENCE, {Activation, Activation}, importSquaredDifference},
      {SUB, {Activation, Activation}, importAddOrSub<tosa::SubOp, SubOptions>},
  };
  return rules;
}
