//===- Resize.cpp - Nearest and bilinear resizing -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

using namespace carina::interpreter;
using namespace mlir;

namespace {
/// A position `fraction / unit` of the way from one pixel to the next.
struct Sample {
  int64_t lower, upper, fraction, unit;

  int64_t getNearest() const { return 2 * fraction >= unit ? upper : lower; }

  /// The value between `first` and `second`, times `unit`.
  template <typename T>
  T mix(T first, T second) const {
    return first * static_cast<T>(unit - fraction) +
           second * static_cast<T>(fraction);
  }
};
} // namespace

static SmallVector<Sample> getSamples(const Evaluation &eval, int axis) {
  int64_t unit = eval[1].elements[2 * axis],
          step = eval[1].elements[2 * axis + 1];
  int64_t offset = eval[2].elements[axis];
  int64_t last = eval[0].shape[axis + 1] - 1,
          count = eval.result.shape[axis + 1];
  SmallVector<Sample> samples;
  for (int64_t index = 0; index < count; ++index) {
    int64_t position = index * step + offset;
    int64_t pixel = llvm::divideFloorSigned(position, unit);
    samples.push_back({std::clamp<int64_t>(pixel, 0, last),
                       std::min(pixel + 1, last), position - pixel * unit,
                       unit});
  }
  return samples;
}

static LogicalResult resize(const Evaluation &eval, bool isNearest) {
  const Array &input = eval[0];
  Array &result = eval.result;
  int64_t height = input.shape[1], width = input.shape[2],
          depth = input.shape[3];
  if (failed(eval.checkResultShape(
          {input.shape[0], result.shape[1], result.shape[2], depth})))
    return failure();
  SmallVector<Sample> rows = getSamples(eval, 0), columns = getSamples(eval, 1);

  auto getElement = [&](const int64_t *image, Sample y, Sample x) {
    auto at = [&](int64_t row, int64_t column) {
      return image[(row * width + column) * depth];
    };
    if (isNearest)
      return result.fromReal(input.toReal(at(y.getNearest(), x.getNearest())));
    auto interpolate = [&](auto read) {
      return y.mix(
          x.mix(read(at(y.lower, x.lower)), read(at(y.lower, x.upper))),
          x.mix(read(at(y.upper, x.lower)), read(at(y.upper, x.upper))));
    };
    // Integers are left scaled by the units.
    if (!input.isFloat)
      return interpolate([](int64_t element) { return element; });
    return result.fromReal(
        interpolate([&](int64_t element) { return input.toReal(element); }) /
        static_cast<double>(y.unit * x.unit));
  };
  int64_t *next = result.elements.data();
  for (int64_t batch = 0; batch < input.shape[0]; ++batch)
    for (Sample y : rows)
      for (Sample x : columns)
        for (int64_t channel = 0; channel < depth; ++channel)
          *next++ = getElement(
              &input.elements[batch * height * width * depth + channel], y, x);
  return success();
}

Outcome carina::interpreter::evaluateResize(const Evaluation &eval) {
  auto op = dyn_cast<tosa::ResizeOp>(eval.op);
  if (!op)
    return std::nullopt;
  return resize(eval, op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR);
}
