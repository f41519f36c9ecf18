//===- FloatArithmetic.cpp - Elementwise float operators ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include <cmath>
#include <numbers>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using namespace mlir::tosa;

/// An input in the output's rank.
static Value getOperand(OperatorImporter &op, size_t index) {
  return op.getValueOfRank(index, op.output.getRank());
}

//===----------------------------------------------------------------------===//
// Functions of one value
//===----------------------------------------------------------------------===//

template <Value (*function)(TosaBuilder &, Value)>
static LogicalResult importFunction(OperatorImporter &op) {
  return op.finish(function(op.builder, op.getValue(0)));
}

template <typename OpTy>
static LogicalResult importUnary(OperatorImporter &op) {
  return op.finish(op.builder.unary<OpTy>(op.getValue(0)));
}

template <int min, int max>
static Value clamp(TosaBuilder &builder, Value x) {
  return builder.clampFloat(x, min, max);
}

static Value relu(TosaBuilder &builder, Value x) {
  return builder.clampFloat(x, 0, INFINITY);
}

static Value negate(TosaBuilder &builder, Value x) { return builder.negate(x); }

static Value square(TosaBuilder &builder, Value x) {
  return builder.multiply(x, x);
}

static Value squareRoot(TosaBuilder &builder, Value x) {
  return builder.unary<ReciprocalOp>(builder.unary<RsqrtOp>(x));
}

static Value addConstant(TosaBuilder &builder, Value x, float addend) {
  return builder.binary<AddOp>(x, builder.splat(addend, x));
}

static Value hardSwish(TosaBuilder &builder, Value x) {
  Value gate = builder.clampFloat(addConstant(builder, x, 3), 0, 6);
  return builder.scale(builder.multiply(x, gate), 1.0f / 6);
}

/// `x` where it is not negative, and `other` where it is.
static Value rectify(TosaBuilder &builder, Value x, Value other) {
  return builder.select(builder.compare<GreaterEqualOp>(x, builder.splat(0, x)),
                        x, other);
}

static Value elu(TosaBuilder &builder, Value x) {
  return rectify(builder, x, addConstant(builder, builder.unary<ExpOp>(x), -1));
}

static LogicalResult importLeakyRelu(OperatorImporter &op) {
  const auto *options = op.getOptions<LeakyReluOptions>();
  if (!options)
    return failure();
  Value x = op.getValue(0);
  return op.finish(
      rectify(op.builder, x, op.builder.scale(x, options->alpha())));
}

static LogicalResult importGelu(OperatorImporter &op) {
  using namespace std::numbers;
  const auto *options = op.findOptions<GeluOptions>();
  TosaBuilder &builder = op.builder;
  Value x = op.getValue(0), sigmoid;
  if (options && options->approximate()) {
    constexpr float slope = sqrt2 * inv_sqrtpi, cubic = 0.044715f;
    Value factor = addConstant(
        builder, builder.scale(square(builder, x), slope * cubic), slope);
    sigmoid = builder.unary<TanhOp>(builder.multiply(x, factor));
  } else {
    sigmoid = builder.unary<ErfOp>(builder.scale(x, 1 / sqrt2_v<float>));
  }
  Value half = builder.scale(x, 0.5f);
  return op.finish(builder.multiply(half, addConstant(builder, sigmoid, 1)));
}

/// The operand's kind has made a float32 constant of it.
static LogicalResult importExpandedConstant(OperatorImporter &op) {
  return op.finishAsReshape(op.getInput(0).shape);
}

//===----------------------------------------------------------------------===//
// Functions of several values
//===----------------------------------------------------------------------===//

/// Folds the inputs with `function`, and applies the activation of `Options`.
template <Value (*function)(TosaBuilder &, Value, Value),
          typename Options = void>
static LogicalResult importBinary(OperatorImporter &op) {
  if (failed(op.checkBroadcast()))
    return failure();
  auto activation = ActivationFunctionType::NONE;
  if constexpr (!std::is_void_v<Options>)
    if (const auto *options = op.findOptions<Options>())
      activation = options->fused_activation_function();
  Value result = getOperand(op, 0);
  for (size_t index = 1; index < op.getNumInputs(); ++index)
    result = function(op.builder, result, getOperand(op, index));
  return op.finish(result, op.output.shape, activation);
}

template <typename OpTy>
static Value apply(TosaBuilder &builder, Value lhs, Value rhs) {
  return builder.binary<OpTy>(lhs, rhs);
}

static Value multiply(TosaBuilder &builder, Value lhs, Value rhs) {
  return builder.multiply(lhs, rhs);
}

/// The reference gives the largest float for a division by zero.
static Value divide(TosaBuilder &builder, Value lhs, Value rhs) {
  constexpr float largest = std::numeric_limits<float>::max();
  Value quotient = builder.multiply(lhs, builder.unary<ReciprocalOp>(rhs));
  return builder.clampFloat(quotient, -largest, largest);
}

static Value squaredDifference(TosaBuilder &builder, Value lhs, Value rhs) {
  return square(builder, builder.binary<SubOp>(lhs, rhs));
}

static Value prelu(TosaBuilder &builder, Value x, Value alpha) {
  return rectify(builder, x, builder.multiply(x, alpha));
}

/// TOSA's power is only defined for bases that are not negative. TFLite also
/// takes the others if the exponent is whole.
static LogicalResult importPow(OperatorImporter &op) {
  if (failed(op.checkBroadcast()))
    return failure();
  TosaBuilder &builder = op.builder;
  Value base = getOperand(op, 0);
  std::vector<float> exponents;
  if (op.getInput(1).isConstant())
    exponents = op.getInput(1).readFloats();
  if (exponents.size() != 1 || std::trunc(exponents[0]) != exponents[0])
    return op.finish(builder.binary<PowOp>(base, getOperand(op, 1)));
  if (exponents[0] == 2)
    return op.finish(square(builder, base));
  Value magnitude = builder.unary<AbsOp>(base);
  Value power = builder.binary<PowOp>(magnitude, getOperand(op, 1));
  if (std::fmod(exponents[0], 2.0f) == 0)
    return op.finish(power);
  Value isPositive =
      builder.compare<GreaterEqualOp>(base, builder.splat(0, base));
  return op.finish(builder.select(isPositive, power, builder.negate(power)));
}

ArrayRef<OperatorRule> tflite::getFloatArithmeticRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {ABS, {Float}, importUnary<AbsOp>},
      {ADD, {Float, Float}, importBinary<apply<AddOp>, AddOptions>},
      {ADD_N,
       {Float},
       importBinary<apply<AddOp>>,
       Float,
       OperatorRule::ManyInputs},
      {CEIL, {Float}, importUnary<CeilOp>},
      {COS, {Float}, importUnary<CosOp>},
      {DEQUANTIZE, {FloatWeights}, importExpandedConstant},
      {DIV, {Float, Float}, importBinary<divide, DivOptions>},
      {ELU, {Float}, importFunction<elu>},
      {EXP, {Float}, importUnary<ExpOp>},
      {FLOOR, {Float}, importUnary<FloorOp>},
      {GELU, {Float}, importGelu},
      {HARD_SWISH, {Float}, importFunction<hardSwish>},
      {LEAKY_RELU, {Float}, importLeakyRelu},
      {LOG, {Float}, importUnary<LogOp>},
      {LOGISTIC, {Float}, importUnary<SigmoidOp>},
      {MAXIMUM, {Float, Float}, importBinary<apply<MaximumOp>>},
      {MINIMUM, {Float, Float}, importBinary<apply<MinimumOp>>},
      {MUL, {Float, Float}, importBinary<multiply, MulOptions>},
      {NEG, {Float}, importFunction<negate>},
      {POW, {Float, Float}, importPow},
      {PRELU, {Float, Float}, importBinary<prelu>},
      {RELU, {Float}, importFunction<relu>},
      {RELU6, {Float}, importFunction<clamp<0, 6>>},
      {RELU_0_TO_1, {Float}, importFunction<clamp<0, 1>>},
      {RELU_N1_TO_1, {Float}, importFunction<clamp<-1, 1>>},
      {RSQRT, {Float}, importUnary<RsqrtOp>},
      {SIN, {Float}, importUnary<SinOp>},
      {SQRT, {Float}, importFunction<squareRoot>},
      {SQUARE, {Float}, importFunction<square>},
      {SQUARED_DIFFERENCE, {Float, Float}, importBinary<squaredDifference>},
      {SUB, {Float, Float}, importBinary<apply<SubOp>, SubOptions>},
      {TANH, {Float}, importUnary<TanhOp>},
  };
  return rules;
}
