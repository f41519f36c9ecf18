//===- Resize.cpp - Resizing of images ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TOSA places its samples with exact fractions of limited size, and TFLite with
// floats. Where the two would differ, rows and columns are gathered instead.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include <cmath>
#include <numeric>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
/// One axis of a resize.
struct Sampling {
  Sampling(int64_t from, int64_t to, bool alignsCorners, bool centresPixels,
           bool isNearest);

  /// Where TFLite reads output `index`. A whole number for the nearest mode.
  float getPosition(int64_t index) const;
  int64_t getBorder() const {
    return (to - 1) * step + offset - (from - 1) * unit;
  }
  bool suitsTosa() const;

  int64_t from, to;
  bool alignsCorners, centresPixels, isNearest;
  float scale;
  /// In TOSA, output `index` lies at `(index * step + offset) / unit`.
  int64_t unit, step, offset;
};
} // namespace

Sampling::Sampling(int64_t from, int64_t to, bool alignsCorners,
                   bool centresPixels, bool isNearest)
    : from(from), to(to), alignsCorners(alignsCorners),
      centresPixels(centresPixels), isNearest(isNearest) {
  int64_t ends = alignsCorners && to > 1 && from > 1 ? 1 : 0;
  scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  unit = 2 * (to - ends);
  step = 2 * (from - ends);
  offset = centresPixels ? step / 2 : 0;
  // TOSA's nearest mode rounds, which is to round down half a pixel later.
  if (isNearest ? !alignsCorners : centresPixels)
    offset -= unit / 2;
  int64_t common = std::gcd(std::gcd(unit, step), offset);
  unit /= common;
  step /= common;
  offset /= common;
}

float Sampling::getPosition(int64_t index) const {
  float centre = centresPixels ? 0.5f : 0;
  float position = (static_cast<float>(index) + centre) * scale;
  if (isNearest)
    position = alignsCorners ? std::round(position) : std::floor(position);
  else
    position -= centre;
  return std::clamp(position, 0.0f, static_cast<float>(from - 1));
}

bool Sampling::suitsTosa() const {
  constexpr int64_t maxUnit = 2048, maxRatio = 16, maxSize = 16383;
  if (std::max(from, to) > maxSize || unit > maxUnit ||
      step >= maxRatio * unit || getBorder() < -maxRatio * unit ||
      getBorder() >= unit)
    return false;
  return !isNearest || llvm::all_of(llvm::seq(to), [&](int64_t index) {
    int64_t rounded = (2 * (index * step + offset) + unit) / (2 * unit);
    return static_cast<float>(std::min(rounded, from - 1)) ==
           getPosition(index);
  });
}

static Value gatherSamples(TosaBuilder &builder, Value input, int64_t axis,
                           const Sampling &sampling) {
  SmallVector<int32_t> lower, upper;
  SmallVector<float> fractions;
  for (int64_t index = 0; index < sampling.to; ++index) {
    float position = sampling.getPosition(index);
    // A float may round the last index of a very long axis up.
    auto last = static_cast<double>(sampling.from - 1);
    lower.push_back(
        static_cast<int32_t>(std::min<double>(std::floor(position), last)));
    upper.push_back(
        static_cast<int32_t>(std::min<double>(std::ceil(position), last)));
    fractions.push_back(position - std::floor(position));
  }
  Value first = builder.take(input, axis, lower);
  if (lower == upper)
    return first;
  Value rise =
      builder.binary<tosa::SubOp>(builder.take(input, axis, upper), first);
  SmallVector<int64_t> shape(4, 1);
  shape[axis] = sampling.to;
  return builder.binary<tosa::AddOp>(
      first, builder.multiply(rise, builder.floats(shape, fractions)));
}

template <typename Options>
static LogicalResult importResize(OperatorImporter &op, tosa::ResizeMode mode) {
  if (failed(op.checkRank(0, 4)))
    return failure();
  FailureOr<SmallVector<int64_t>> size = op.getIndices(1, 2);
  ArrayRef<int64_t> input = op.getInput(0).shape;
  if (failed(size) ||
      failed(op.checkOutputShape({input[0], (*size)[0], (*size)[1], input[3]})))
    return failure();
  const auto *options = op.findOptions<Options>();
  bool alignsCorners = options && options->align_corners();
  bool centresPixels = options && options->half_pixel_centers();
  bool isNearest = mode == tosa::ResizeMode::NEAREST_NEIGHBOR;
  if (alignsCorners && centresPixels && !isNearest)
    return op.emitError()
           << "align_corners and half_pixel_centers exclude each other";

  TosaBuilder &builder = op.builder;
  Value value = op.getValue(0);
  if (input == ArrayRef(op.output.shape) && !(alignsCorners && centresPixels))
    return op.finish(value);
  if (int64_t longest = *llvm::max_element(*size); longest > kMaxResizedAxis)
    return op.emitLimit() << "it resizes an axis to " << longest
                          << ", but at most " << kMaxResizedAxis
                          << " is allowed";
  if (op.isQuantized() && !isNearest)
    return interpolateIntegers(op, alignsCorners, centresPixels);
  Sampling y(input[1], (*size)[0], alignsCorners, centresPixels, isNearest);
  Sampling x(input[2], (*size)[1], alignsCorners, centresPixels, isNearest);
  if (!y.suitsTosa() || !x.suitsTosa())
    return op.finish(
        gatherSamples(builder, gatherSamples(builder, value, 1, y), 2, x));
  Value scale = builder.shapeConstant({y.unit, y.step, x.unit, x.step});
  Value offset = builder.shapeConstant({y.offset, x.offset});
  Value border = builder.shapeConstant({y.getBorder(), x.getBorder()});
  return op.finish(tosa::ResizeOp::create(
      builder, RankedTensorType::get(op.output.shape, op.getElementType()),
      value, scale, offset, border, mode));
}

LogicalResult tflite::importResizeBilinear(OperatorImporter &op) {
  return importResize<ResizeBilinearOptions>(op, tosa::ResizeMode::BILINEAR);
}

LogicalResult tflite::importResizeNearest(OperatorImporter &op) {
  return importResize<ResizeNearestNeighborOptions>(
      op, tosa::ResizeMode::NEAREST_NEIGHBOR);
}
