//===- Half.h - IEEE half precision -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_HALF_H
#define CARINA_SUPPORT_HALF_H

#include <cmath>
#include <cstdint>

namespace carina {

/// The number that the bits of a float16 stand for.
inline float decodeHalf(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float magnitude = fraction ? NAN : INFINITY;
  if (exponent == 0)
    magnitude = std::ldexp(static_cast<float>(fraction), -24);
  else if (exponent < 31)
    magnitude = std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

/// The bits of the nearest float16, or on a tie of the even one.
inline uint16_t encodeHalf(double value) {
  int sign = std::signbit(value) ? 0x8000 : 0;
  double magnitude = std::abs(value);
  if (!(magnitude < 65520))
    return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  // The leading bit, and a carry out of the fraction, add to the exponent.
  auto significand =
      static_cast<int>(std::rint(std::ldexp(magnitude, 10 - exponent)));
  return sign | (((exponent + 14) << 10) + significand);
}

} // namespace carina

#endif // CARINA_SUPPORT_HALF_H
