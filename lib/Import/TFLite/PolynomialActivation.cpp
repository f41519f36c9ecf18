//===- PolynomialActivation.cpp - The activations of an int8 LSTM ---------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Both functions follow from 1 / (1 + exp(-n)), where n is the magnitude of the
// input, or twice that for tanh. The reference rounds every step to 16 bits,
// which leaves a noise that no interpolated table has. Numbers have 15 fraction
// bits unless it says otherwise.
//
//===----------------------------------------------------------------------===//

#include "PolynomialActivation.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static constexpr int32_t kOne = 1 << 15;
static constexpr int kQuarterBits = 13;

static int32_t toFixed(double value, int fractionBits = 15) {
  return static_cast<int32_t>(std::lround(std::ldexp(value, fractionBits)));
}

static Int32Tensor multiply(Int32Tensor lhs, auto rhs) {
  return lhs.multiplyAndShift(rhs, 15);
}

/// `exp(x - 1/8)` for x in [-1/8, 1/8), by Taylor's series.
static Int32Tensor expOfSmall(Int32Tensor x) {
  Int32Tensor x2 = multiply(x, x), x3 = multiply(x2, x);
  Int32Tensor higher = multiply(x2, x2).shiftRounding(2) + x3;
  higher = (multiply(higher, toFixed(1.0 / 3)) + x2).shiftRounding(1);
  int32_t centre = toFixed(std::exp(-1.0 / 8));
  return multiply(x + higher, centre) + centre;
}

/// `exp(-n)`, given `n - 1` in units of the last place. n has `quarterBits`
/// bits that count whole quarters.
static Int32Tensor expOfNegative(TosaBuilder &builder, Int32Tensor below,
                                 int quarterBits, bool maySaturate) {
  // Row k of these is about bit k of the quarters.
  SmallVector<int32_t> shifts, drops;
  for (int bit = 0; bit <= quarterBits; ++bit) {
    shifts.push_back(kQuarterBits + bit);
    drops.push_back(toFixed(std::exp(-std::ldexp(0.25, bit))) - kOne);
  }
  auto rows = [&](ArrayRef<int32_t> values) {
    return builder.constant<int32_t>({1, std::ssize(values), 1, 1}, values);
  };
  Int32Tensor shifted = below >> rows(shifts);
  Int32Tensor bits = shifted.slice(1, 1, quarterBits) * -2;
  bits = bits + shifted.slice(1, 0, quarterBits);
  Int32Tensor factors = bits * rows(ArrayRef(drops).drop_back()) + kOne;

  Int32Tensor rest = shifted.slice(1, 0, 1) * (1 << kQuarterBits) - below;
  Int32Tensor result = expOfSmall(rest + (kOne / 8 - 1));
  if (maySaturate)
    result = result.atMost(kOne - 1);
  for (int bit = 0; bit < quarterBits; ++bit)
    result = multiply(result, factors.slice(1, bit, 1));
  return result;
}

/// `2 / (1 + x)` with 13 fraction bits, by Newton-Raphson.
static Int32Tensor getReciprocal(Int32Tensor x) {
  Int32Tensor half = (x + kOne) >> 1;
  Int32Tensor estimate =
      multiply(half, toFixed(-32.0 / 17, 13)) + toFixed(48.0 / 17, 13);
  for (int step = 0; step < 3; ++step) {
    Int32Tensor error = multiply(half, estimate).subtractFrom(toFixed(1, 13));
    estimate = estimate + multiply(estimate, error) * 4;
  }
  return estimate;
}

SmallVector<Value> tflite::applyPolynomials(TosaBuilder &builder, Value input,
                                            int exponent,
                                            ArrayRef<Sigmoid> kinds) {
  int64_t channels = getShape(input).back(),
          share = channels / std::ssize(kinds);
  auto choose = [&](int32_t forLogistic, int32_t forTanh) {
    SmallVector<int32_t> values;
    for (Sigmoid kind : kinds)
      values.append(share, kind == Sigmoid::Tanh ? forTanh : forLogistic);
    return builder.constant<int32_t>({1, 1, 1, channels}, values);
  };
  int integerBits = 15 + exponent;
  Int32Tensor magnitude = Int32Tensor(builder, builder.widen(input, 0)).abs();
  Int32Tensor below =
      magnitude * choose(1 << integerBits, 2 << integerBits) - 1;
  Int32Tensor power = ::expOfNegative(builder, below, integerBits + 3,
                                      /*maySaturate=*/integerBits < 2);

  // The distance from the middle of the range, which is 1 short of a whole for
  // the logistic function, and counted twice.
  Int32Tensor distance = getReciprocal(power) * 4;
  distance = (distance - choose(kOne - 1, kOne)).atMost(kOne - 1);
  distance = distance * builder.widen(builder.clamp(input, -1, 1), 0);
  SmallVector<Value> results;
  for (auto [index, kind] : llvm::enumerate(kinds)) {
    Int32Tensor part =
        distance.slice(3, static_cast<int64_t>(index) * share, share);
    bool isTanh = kind == Sigmoid::Tanh;
    results.push_back(
        builder.rescale(isTanh ? part : part + (kOne - 1), builder.getI16Type(),
                        FixedPointScale::getPowerOfTwo(isTanh ? 0 : -1), 0, 0));
  }
  return results;
}
