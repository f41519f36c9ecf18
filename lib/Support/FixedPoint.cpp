//===- FixedPoint.cpp - Scaling in integers -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/FixedPoint.h"

#include <cmath>

using namespace carina;

std::optional<FixedPointScale> carina::quantizeScale(double scale) {
  if (!std::isfinite(scale) || scale < 0)
    return std::nullopt;
  int exponent = 0;
  int64_t multiplier =
      std::llround(std::ldexp(std::frexp(scale, &exponent), 31));
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    ++exponent;
  }
  int shift = 31 - exponent;
  if (multiplier == 0 || shift > FixedPointScale::kMaxShift)
    return FixedPointScale();
  if (shift < FixedPointScale::kMinShift)
    return std::nullopt;
  return FixedPointScale{static_cast<int32_t>(multiplier), shift};
}

/// `value` with 31 fraction bits.
static int64_t toFraction(double value) {
  return std::llround(std::ldexp(value, 31));
}

static int64_t multiplyFractions(int64_t lhs, int64_t rhs) {
  return roundingShiftRight(lhs * rhs, 31);
}

/// The exponential of a fraction in [-1/4, 0), by Taylor's series around -1/8.
static int64_t expOfSmallFraction(int64_t fraction) {
  int64_t x = fraction + toFraction(1.0 / 8);
  int64_t x2 = multiplyFractions(x, x);
  int64_t x3 = multiplyFractions(x2, x);
  int64_t x4 = multiplyFractions(x2, x2);
  // x^2/2 + x^3/6 + x^4/24, which is never negative.
  int64_t higherTerms = roundingShiftRight(
      multiplyFractions(roundingShiftRight(x4, 2) + x3, toFraction(1.0 / 3)) +
          x2,
      1);
  int64_t centre = toFraction(std::exp(-1.0 / 8));
  return centre + multiplyFractions(centre, x + higherTerms);
}

int32_t carina::expOfNegative(int32_t value) {
  if (value == 0)
    return INT32_MAX;
  // Split off whole quarters, each bit of which contributes a known factor.
  constexpr int64_t quarter = 1 << 24;
  int64_t rest = (value & (quarter - 1)) - quarter;
  int64_t quarters = (rest - value) / quarter;
  int64_t result = expOfSmallFraction(rest * 32);
  for (int bit = 1; bit <= quarters; bit *= 2)
    if (quarters & bit)
      result = multiplyFractions(result, toFraction(std::exp(-bit / 4.0)));
  return static_cast<int32_t>(result);
}
