//===- FixedPoint.h - Scaling in integers -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_FIXEDPOINT_H
#define CARINA_SUPPORT_FIXEDPOINT_H

#include <cstdint>
#include <optional>

namespace carina {

/// The number `multiplier / 2^shift`, as `tosa.rescale` takes it.
struct FixedPointScale {
  static constexpr int kMinShift = 2;
  static constexpr int kMaxShift = 62;

  int32_t multiplier = 0;
  int shift = kMaxShift;

  static constexpr FixedPointScale getPowerOfTwo(int exponent) {
    return {1 << 30, 30 - exponent};
  }

  bool operator==(const FixedPointScale &) const = default;
};

/// Rounds `scale` to 31 bits as TFLite does, which takes anything below 2^-32
/// for zero. Fails if it is negative, 2^29 or more, or not a number.
std::optional<FixedPointScale> quantizeScale(double scale);

/// `value / 2^shift`, with halves rounded up.
constexpr int64_t roundingShiftRight(int64_t value, int shift) {
  return shift == 0 ? value : (value >> shift) + ((value >> (shift - 1)) & 1);
}

/// `value * scale`, with halves rounded up: TOSA's SINGLE_ROUND.
constexpr int64_t scaleRoundingOnce(int32_t value, FixedPointScale scale) {
  return roundingShiftRight(int64_t{value} * scale.multiplier, scale.shift);
}

/// `value * scale`, rounded after 31 bits of the shift and again after the
/// rest: TOSA's DOUBLE_ROUND, and the rounding of TFLite's reference kernels.
constexpr int64_t scaleRoundingTwice(int32_t value, FixedPointScale scale) {
  int64_t nudge = scale.shift <= 31 ? 0 : value >= 0 ? 1 << 30 : -(1 << 30);
  return roundingShiftRight(int64_t{value} * scale.multiplier + nudge,
                            scale.shift);
}

/// The exponential of a number in (-32, 0] that has 26 fraction bits, with 31
/// fraction bits. It has the very errors of the one in TFLite's softmax.
int32_t expOfNegative(int32_t value);

} // namespace carina

#endif // CARINA_SUPPORT_FIXEDPOINT_H
