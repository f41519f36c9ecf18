//===- IntegerArithmetic.cpp - Arithmetic on integers without a scale -----===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Overflow.h"

#include "carina/Dialect/Tosa/Ranges.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

LogicalResult tflite::combineInputs(OperatorImporter &op,
                                    function_ref<Term(Term, Term)> function,
                                    ActivationFunctionType activation) {
  if (failed(op.checkBroadcast()))
    return failure();
  auto range = getActivationRange(activation);
  if (!range)
    return op.emitLimit() << "the fused activation " << int(activation)
                          << " is not supported";
  Term result = op.getNumber(0, op.output.getRank());
  for (size_t index = 1; index < op.getNumInputs(); ++index)
    result = function(result, op.getNumber(index, op.output.getRank()));
  if (!std::isinf(range->first))
    result = result.atLeast(range->first);
  return op.finishNumber(
      std::isinf(range->second) ? result : result.atMost(range->second));
}

template <Term (*function)(Term, Term), typename Options = void>
static LogicalResult importBinary(OperatorImporter &op) {
  if constexpr (!std::is_void_v<Options>)
    if (const auto *options = op.findOptions<Options>())
      return combineInputs(op, function, options->fused_activation_function());
  return combineInputs(op, function);
}

static Term add(Term lhs, Term rhs) { return lhs.combine(Combiner::Sum, rhs); }
static Term subtract(Term lhs, Term rhs) { return lhs.subtractWrapping(rhs); }
static Term multiply(Term lhs, Term rhs) { return lhs * rhs; }
static Term divide(Term lhs, Term rhs) { return lhs / rhs; }
static Term bitwiseAnd(Term lhs, Term rhs) { return lhs & rhs; }
static Term bitwiseXor(Term lhs, Term rhs) { return lhs ^ rhs; }

static Term squareDifference(Term lhs, Term rhs) {
  Term difference = lhs.subtractWrapping(rhs);
  return difference * difference;
}

/// Whether a division that leaves `rest` has rounded up.
static Term hasRoundedUp(Term rest, Term divisor) {
  Term isPositive = rest > 0, isNegative = rest < 0;
  return (divisor < 0).select(isPositive, isNegative);
}

static Term divideDown(Term lhs, Term rhs) {
  Term quotient = lhs / rhs;
  return quotient - hasRoundedUp(lhs - quotient * rhs, rhs)
                        .convert(quotient.getElementType());
}

static Term takeModulo(Term lhs, Term rhs) {
  Term rest = lhs % rhs;
  return rest + hasRoundedUp(rest, rhs).select(rhs, 0);
}

/// By repeated squaring. The reference refuses a negative exponent.
static Term raise(Term base, Term exponent) {
  int bits = std::bit_width(uint32_t(std::clamp<int64_t>(
      exponent.getElementType().isInteger(32) ? getRange(exponent).max
                                              : INT32_MAX,
      1, INT32_MAX)));
  Term result = base.getConstant(1);
  for (int bit = 0; bit < bits; ++bit) {
    if (bit > 0)
      base = base * base;
    result = result * ((exponent & 1 << bit) > 0).select(base, 1);
  }
  return result;
}

static LogicalResult importRightShift(OperatorImporter &op) {
  return combineInputs(op, [&](Term x, Term amount) {
    return x >> amount.atLeast(0).atMost(op.output.getBits() - 1);
  });
}

/// An amount that is negative, or the type's width or more, leaves nothing.
static LogicalResult importLeftShift(OperatorImporter &op) {
  return combineInputs(op, [&](Term x, Term amount) {
    Term valid = amount.atLeast(0).atMost(op.output.getBits() - 1);
    Term shifted = x << valid;
    return valid.equals(amount).select(shifted, 0);
  });
}

static Term negate(OperatorImporter &op, Term x) {
  return x.getElementType().isInteger(32)
             ? Term(op.builder, negateWrapping(op.builder, x))
             : x.getConstant(0) - x;
}

static LogicalResult importNeg(OperatorImporter &op) {
  return op.finishNumber(negate(op, op.getNumber(0)));
}

static LogicalResult importAbs(OperatorImporter &op) {
  Term x = op.getNumber(0);
  return op.finishNumber(x.atLeast(negate(op, x)));
}

static LogicalResult importSign(OperatorImporter &op) {
  return op.finishNumber(op.getNumber(0).atLeast(-1).atMost(1));
}

static LogicalResult importSquare(OperatorImporter &op) {
  Term x = op.getNumber(0);
  return op.finishNumber(x * x);
}

static LogicalResult importRelu(OperatorImporter &op) {
  return op.finishNumber(op.getNumber(0).atLeast(0));
}

ArrayRef<OperatorRule> tflite::getIntegerArithmeticRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum Combiner;
  static const OperatorRule rules[] = {
      {ABS, {Integer}, importAbs},
      {ADD, {Integer, Integer}, importBinary<add, AddOptions>},
      {ADD_N, {Integer}, importBinary<add>, Integer, OperatorRule::ManyInputs},
      {BITWISE_XOR, {Integer, Integer}, importBinary<bitwiseXor>},
      {DIV, {Integer, Integer}, importBinary<divide, DivOptions>},
      {FLOOR_DIV, {Integer, Integer}, importBinary<divideDown>},
      {FLOOR_MOD, {Integer, Integer}, importBinary<takeModulo>},
      {MAXIMUM, {Integer, Integer}, importCombination<Max>},
      {MINIMUM, {Integer, Integer}, importCombination<Min>},
      {MUL, {Integer, Integer}, importBinary<multiply, MulOptions>},
      {NEG, {Integer}, importNeg},
      {POW, {Integer, Integer}, importBinary<raise>},
      {RELU, {Integer}, importRelu},
      {RIGHT_SHIFT, {Integer, Integer}, importRightShift},
      {SIGN, {Integer}, importSign},
      {SQUARE, {Integer}, importSquare},
      {SQUARED_DIFFERENCE, {Integer, Integer}, importBinary<squareDifference>},
      {STABLEHLO_SHIFT_LEFT, {Integer, Integer}, importLeftShift},
      {SUB, {Integer, Integer}, importBinary<subtract, SubOptions>},
  };
  return rules;
}

static LogicalResult importAnd(OperatorImporter &op) {
  if (isFloat(op.output.type))
    return op.emitError() << "it is not defined on floats";
  return combineInputs(op, bitwiseAnd);
}

ArrayRef<OperatorRule> tflite::getStablehloArithmeticRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum Combiner;
  static const OperatorRule rules[] = {
      {STABLEHLO_ADD, {Data, Data}, importCombination<Sum>},
      {STABLEHLO_AND, {Data, Data}, importAnd},
      {STABLEHLO_MAXIMUM, {Data, Data}, importCombination<Max>},
      {STABLEHLO_MINIMUM, {Data, Data}, importCombination<Min>},
      {STABLEHLO_MULTIPLY, {Data, Data}, importCombination<Product>},
  };
  return rules;
}
