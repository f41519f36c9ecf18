//===- Tables.cpp - Functions as look-up tables ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Tables.h"

#include "../Int32Tensor.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

Value tflite::lookUp(TosaBuilder &builder, Value input,
                     function_ref<int64_t(int32_t)> function) {
  SmallVector<int8_t, 256> entries;
  for (int32_t value = INT8_MIN; value <= INT8_MAX; ++value)
    entries.push_back(static_cast<int8_t>(function(value)));
  Value table = builder.constant<int8_t>(std::ssize(entries), entries);
  return tosa::TableOp::create(builder, input.getType(), input, table);
}

LogicalResult tflite::finishAsTable(OperatorImporter &op,
                                    function_ref<double(int32_t)> function) {
  auto zeroPoint = static_cast<int32_t>(op.getInput(0).getZeroPoint());
  return op.finish(lookUp(op.builder, op.getValue(0), [&](int32_t value) {
    return op.output.encode(function(value - zeroPoint));
  }));
}

template <typename Real>
SmallVector<int16_t>
tflite::samplePoints(const std::function<Real(Real)> &function, Real inputScale,
                     int32_t inputZp, Real outputScale) {
  constexpr int segments = 512;
  Real first = inputScale * static_cast<Real>(INT16_MIN - inputZp);
  Real last = inputScale * static_cast<Real>(INT16_MAX - inputZp);
  Real step = (last - first) / segments;
  Real highest = outputScale * INT16_MAX, lowest = outputScale * INT16_MIN;
  Real gain = 65536 / (highest - lowest);
  auto sample = [&](Real x) { return function(x) * gain; };
  auto getPosition = [&](int index) {
    return first + static_cast<Real>(index) * step;
  };

  SmallVector<int16_t> points;
  auto append = [&](Real point) {
    points.push_back(static_cast<int16_t>(
        std::fmax(INT16_MIN, std::fmin(point, INT16_MAX))));
  };
  for (int index = 0; index < segments; ++index) {
    // A point takes half the error that the middle of its segment would have.
    Real point = std::round(sample(getPosition(index)));
    Real error = std::round((sample(getPosition(index + 1)) + point) / 2) -
                 std::round(sample(getPosition(index) + step / 2));
    append(std::isfinite(error) ? point - std::round(error / 2) : point);
  }
  append(std::round(sample(last)));
  return points;
}

template SmallVector<int16_t> tflite::samplePoints(const RealFunction &, float,
                                                   int32_t, float);
template SmallVector<int16_t>
tflite::samplePoints(const std::function<double(double)> &, double, int32_t,
                     double);

/// Interpolates with 7 fraction bits.
static Int32Tensor interpolateFinely(TosaBuilder &builder, Value input,
                                     ArrayRef<int16_t> points) {
  Value table = builder.constant<int16_t>(std::ssize(points), points);
  return {builder,
          tosa::TableOp::create(
              builder,
              RankedTensorType::get(getShape(input), builder.getI32Type()),
              input, table)};
}

Value tflite::interpolate(TosaBuilder &builder, Value input,
                          ArrayRef<int16_t> points) {
  // The reference keeps the rise between two points in 16 bits, which changes
  // one that is too large by 2^16. This counts such changes up to each point.
  SmallVector<int16_t> wraps{0};
  for (auto [point, next] : llvm::zip(points, points.drop_front())) {
    int rise = next - point;
    wraps.push_back(
        int16_t(wraps.back() + (rise < INT16_MIN) - (rise > INT16_MAX)));
  }
  if (llvm::all_equal(wraps))
    return builder.rescale(interpolateFinely(builder, input, points),
                           builder.getI16Type(),
                           FixedPointScale::getPowerOfTwo(-7), 0, 0,
                           tosa::RoundingMode::SINGLE_ROUND);

  // TOSA has no such rises, so the points are taken as halves and remainders.
  SmallVector<int16_t> halves, remainders;
  for (int16_t point : points) {
    halves.push_back(int16_t(point >> 1));
    remainders.push_back(int16_t(point & 1));
  }
  Int32Tensor fine = interpolateFinely(builder, input, halves) * 2;
  fine =
      (fine + interpolateFinely(builder, input, remainders)).shiftRounding(7);
  return builder.convert(fine + interpolateFinely(builder, input, wraps) * 512,
                         builder.getI16Type());
}
