//===- FloatFunctions.cpp - Functions of floats that TOSA lacks -----------===//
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

/// Halves go to the even neighbour.
static LogicalResult importRound(OperatorImporter &op) {
  Term x = op.getTerm(0), below = x.floor(), fraction = x - below;
  Term isOdd = below > (below * 0.5).floor() * 2;
  Term isHalfOrMore = fraction >= 0.5;
  Term isUp = isOdd.select(isHalfOrMore, fraction > 0.5);
  return op.finish(isUp.select(below + 1, below));
}

static LogicalResult importSign(OperatorImporter &op) {
  Term x = op.getTerm(0);
  Term ifNotPositive = (x < 0).select(x.getConstant(-1), 0);
  return op.finish((x > 0).select(1, ifNotPositive));
}

/// Two numbers of 12 bits each, whose products with others are exact.
static std::array<Term, 2> splitBits(Term x) {
  Term scaled = x * 4097, high = scaled - (scaled - x);
  return {high, x - high};
}

/// The whole quotient and the rest of two magnitudes. A rounded quotient may be
/// on the wrong side of an integer, as 1 / 0.1 is, so the exact rest decides.
static std::pair<Term, Term> divideExactly(Term lhs, Term rhs) {
  Term quotient = (lhs / rhs).floor(), rest = lhs;
  std::array<Term, 2> divisors = splitBits(rhs);
  for (Term part : splitBits(quotient))
    for (Term divisor : divisors)
      rest = rest - part * divisor;
  Term ifNotNegative = (rest >= rhs).select(rest.getConstant(1), 0);
  Term error = (rest < 0).select(-1, ifNotNegative);
  return {quotient + error, rest - error * rhs};
}

template <bool isModulo>
static Term divideDown(Term lhs, Term rhs) {
  Term magnitude = lhs.abs();
  auto [quotient, rest] = divideExactly(magnitude, rhs.abs());
  Term isNegative = lhs < 0, signsDiffer = isNegative ^ (rhs < 0);
  Term isRoundedDown = signsDiffer & (rest > 0);
  if (isModulo) {
    rest = isNegative.select(-rest, rest);
    return rest + isRoundedDown.select(rhs, 0);
  }
  quotient = signsDiffer.select(-quotient, quotient);
  return isRoundedDown.select(quotient - 1, quotient);
}

/// True for -0 too.
static Term hasSignBit(Term x) {
  return x.atMost(x.apply<tosa::ReciprocalOp>()) < 0;
}

static Term getAngle(Term y, Term x) {
  constexpr double pi = std::numbers::pi;
  Term height = y.abs(), width = x.abs();
  Term shorter = height.atMost(width), longer = height.atLeast(width);
  Term ifEqual = (longer > 0).toFloat(), ratio = shorter / longer;
  Term slope = shorter.equals(longer).select(ifEqual, ratio);
  // A parabola is within 0.004. The tangent of its error is within 3e-8 of it.
  Term angle = slope * (slope * -0.273 + (pi / 4 + 0.273));
  Term sine = angle.apply<tosa::SinOp>(), cosine = angle.apply<tosa::CosOp>();
  Term rise = slope * cosine - sine;
  angle = angle + rise / (slope * sine + cosine);
  Term isSteep = height > width, isLeft = hasSignBit(x), isLow = hasSignBit(y);
  angle = isSteep.select(-angle + pi / 2, angle);
  angle = isLeft.select(-angle + pi, angle);
  return isLow.select(-angle, angle);
}

template <Term (*function)(Term, Term)>
static LogicalResult importBinary(OperatorImporter &op) {
  return combineInputs(op, function);
}

/// Rounds to a grid that has been moved so that zero is on it.
static LogicalResult importFakeQuant(OperatorImporter &op) {
  const auto *options = op.getOptions<FakeQuantOptions>();
  if (!options)
    return failure();
  int bits = options->num_bits();
  float width = options->max() - options->min();
  if (options->narrow_range() || bits < 1 || bits > 16 || !(width > 0) ||
      std::isinf(width))
    return op.emitLimit() << "it must have 1 to 16 bits, their whole range, "
                             "and a minimum below its maximum";
  auto last = static_cast<float>((1 << bits) - 1);
  float step = width / last;
  float zero = std::round(std::clamp(-options->min() / step, 0.0f, last));
  float min = -zero * step, max = (last - zero) * step;
  Term x(op.builder, op.builder.clampFloat(op.getValue(0), min, max));
  Term steps = (x - min) * (1 / step), below = steps.floor();
  Term isUp = steps - below >= 0.5;
  return op.finish(isUp.select(below + 1, below) * step + min);
}

ArrayRef<OperatorRule> tflite::getFloatFunctionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {ATAN2, {Float, Float}, importBinary<getAngle>},
      {FAKE_QUANT, {Float}, importFakeQuant},
      {FLOOR_DIV, {Float, Float}, importBinary<divideDown<false>>},
      {FLOOR_MOD, {Float, Float}, importBinary<divideDown<true>>},
      {ROUND, {Float}, importRound},
      {SIGN, {Float}, importSign},
  };
  return rules;
}
