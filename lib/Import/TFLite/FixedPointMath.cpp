//===- FixedPointMath.cpp - TFLite's functions in fixed point -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FixedPointMath.h"

#include <cmath>
#include <numbers>

using namespace carina;
using namespace carina::tflite;

static int32_t toFixed(double value, int integerBits = 0) {
  return int32_t(std::lround(std::ldexp(value, 31 - integerBits)));
}

/// The integer bits of the factors add up.
static Int32Tensor multiply(Int32Tensor lhs, auto rhs) {
  return lhs.multiplyAndShift(rhs, 31);
}

Int32Tensor tflite::shiftSymmetrically(Int32Tensor x, Int32Tensor amount) {
  Int32Tensor nudge = amount.atMost(1).subtractFrom(0);
  return (x + x.atMost(0).atLeast(nudge)).shiftRounding(amount);
}

/// By three steps of Newton-Raphson.
Int32Tensor tflite::getReciprocal(Int32Tensor denominator) {
  Int32Tensor estimate =
      multiply(denominator, toFixed(-32.0 / 17, 2)) + toFixed(48.0 / 17, 2);
  for (int step = 0; step < 3; ++step) {
    Int32Tensor error =
        multiply(denominator, estimate).subtractFrom(toFixed(1, 2));
    // From Q4 to Q2. A smaller shift would keep bits that TFLite drops.
    estimate = estimate + multiply(estimate, error) * 4;
  }
  return estimate;
}

Int32Tensor tflite::doubleSaturating(Int32Tensor x) {
  // This product negates everything below 2^30, and turns 2^30 into 1 - 2^30.
  return x - multiply(x, -INT32_MAX);
}

/// By five steps of Newton-Raphson, which approach the root from below.
Int32Tensor tflite::getInverseRoot(Int32Tensor x) {
  Int32Tensor half = (x >> 1).shiftRounding(1);
  // The first step starts from 1.
  Int32Tensor root =
      multiply(half, toFixed(1, 3)).subtractFrom(toFixed(1.5, 6)) * 8;
  for (int step = 1; step < 5; ++step) {
    Int32Tensor cube = multiply(multiply(root, root), root) * 64;
    Int32Tensor enlarged = multiply(root, toFixed(1.5, 3));
    root = (enlarged - multiply(half, cube)) * 8;
  }
  return multiply(root, toFixed(std::sqrt(0.5)));
}

/// The number is `r * 2^(n / 2)` with `r` in [sqrt(1/2), 1). A rational
/// function gives the logarithm of `r` over the geometric middle of that range.
Int32Tensor tflite::getLogarithm(Int32Tensor x) {
  constexpr int inputBits = 12, sumBits = 6;
  const double fourthRoot = std::pow(2, 0.25);
  const int32_t rootOfHalf = toFixed(std::sqrt(0.5)),
                middle = toFixed(1 / fourthRoot),
                quarter = toFixed(0.25, sumBits);
  Int32Tensor zeros = x.countLeadingZeros(), normalized = x << (zeros - 1);
  // 1 if the normalized number is below sqrt(1/2), and else 0.
  Int32Tensor isLow = multiply(x, rootOfHalf).countLeadingZeros() - zeros;
  Int32Tensor raised =
      multiply(normalized, rootOfHalf).atMost((1 << 30) - 1) * 2;
  Int32Tensor r = raised.atMost(normalized.atLeast(isLow * INT32_MAX));
  Int32Tensor exponent =
      (zeros.subtractFrom(inputBits) << (31 - sumBits)) + quarter;
  exponent = exponent + isLow.subtractFrom(1) * (2 * quarter);

  Int32Tensor distance = r - middle, mean = distance.shiftRounding(1) + middle;
  Int32Tensor q = distance * 2, square = multiply(q, q);
  Int32Tensor numerator = multiply(q, r);
  numerator = numerator +
              multiply(multiply(q, square), toFixed(11.0 / 240 * fourthRoot));
  Int32Tensor factor = multiply(square, toFixed(fourthRoot / 20)) + q +
                       toFixed(2 / fourthRoot - fourthRoot);
  // The denominator is 1 more than this.
  Int32Tensor excess = multiply(mean, factor);
  excess = excess + multiply(q, toFixed(fourthRoot / 4));
  Int32Tensor reciprocal = getReciprocal((excess >> 1) + (1 << 30)) * 2;
  numerator =
      (numerator + numerator.atMost(0).atLeast(-1)).shiftRounding(sumBits);
  Int32Tensor whole = multiply(exponent, toFixed(std::numbers::ln2));
  return (whole + multiply(numerator, reciprocal)) * 2;
}
