//===- QuantizedResize.cpp - Bilinear resizing of integers ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reference places its samples in 1/1024 of a pixel, by a rounded step. It
// rounds int8 and int16 results away from zero. For uint8 it uses floats, which
// agree with integers only if they are exact, and rounds up.
//
//===----------------------------------------------------------------------===//

#include "../Int32Tensor.h"
#include "Operators.h"

#include <numeric>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
/// Along one axis, output `index` lies at `(index * step + offset) / unit`.
struct Grid {
  Grid(int64_t from, int64_t to, bool alignsCorners, bool centresPixels);

  int64_t getBorder() const {
    return (to - 1) * step + offset - (from - 1) * unit;
  }

  /// Whether it enlarges by a whole factor that `tosa.resize` can express.
  bool isWholeFactor() const {
    return from == 1 ? to == 1
                     : isExact && unit % step == 0 && to < 16384 &&
                           getBorder() < unit;
  }

  int64_t from, to, unit = 1024, step, offset;
  /// Whether the step needed no rounding.
  bool isExact;
};
} // namespace

Grid::Grid(int64_t from, int64_t to, bool alignsCorners, bool centresPixels)
    : from(from), to(to) {
  int64_t ends = alignsCorners && to > 1 ? 1 : 0;
  step = (unit * (from - ends) + (to - ends) / 2) / (to - ends);
  offset = centresPixels ? step / 2 - unit / 2 : 0;
  isExact = step * (to - ends) == unit * (from - ends) &&
            (!centresPixels || step % 2 == 0);
  if (from == 1) {
    unit = step = 1;
    offset = 0;
    isExact = true;
  }
  int64_t common = std::gcd(std::gcd(unit, step), offset);
  unit /= common;
  step /= common;
  offset /= common;
}

/// Interpolates along one axis of an i32 tensor. The result is `unit` times as
/// large.
static Int32Tensor interpolate(TosaBuilder &builder, Int32Tensor input,
                               int64_t axis, const Grid &grid) {
  SmallVector<int32_t> lower, upper, fractions;
  for (int64_t index = 0; index < grid.to; ++index) {
    int64_t position = index * grid.step + grid.offset;
    int64_t pixel = llvm::divideFloorSigned(position, grid.unit);
    lower.push_back(
        static_cast<int32_t>(std::clamp<int64_t>(pixel, 0, grid.from - 1)));
    upper.push_back(static_cast<int32_t>(std::min(pixel + 1, grid.from - 1)));
    fractions.push_back(static_cast<int32_t>(position - pixel * grid.unit));
  }
  Int32Tensor first(builder, builder.take(input, axis, lower));
  if (grid.unit == 1)
    return first;
  SmallVector<int64_t> shape(4, 1);
  shape[axis] = grid.to;
  Int32Tensor rise =
      Int32Tensor(builder, builder.take(input, axis, upper)) - first;
  rise = rise * builder.constant<int32_t>(shape, fractions);
  return first * static_cast<int32_t>(grid.unit) + rise;
}

LogicalResult tflite::interpolateIntegers(OperatorImporter &op,
                                          bool alignsCorners,
                                          bool centresPixels) {
  TosaBuilder &builder = op.builder;
  const GraphTensor &input = op.getInput(0);
  Grid y(input.shape[1], op.output.shape[1], alignsCorners, centresPixels);
  Grid x(input.shape[2], op.output.shape[2], alignsCorners, centresPixels);
  Value value = op.getValue(0);
  if (y.from == 1 && x.from == 1)
    return op.finish(builder.broadcast(value, op.output.shape));
  // That many leave room for 16 bits in an int32, and for 8 in a float.
  constexpr int maxFractionBits = 14;
  auto fractionBits = static_cast<int>(llvm::Log2_64(y.unit * x.unit));
  if ((input.type != ElementType::Int8 && fractionBits > maxFractionBits) ||
      (input.isUnsigned() && !(y.isExact && x.isExact)))
    return op.emitLimit() << getElementTypeName(input.type)
                          << " cannot be resized exactly from " << y.from << "x"
                          << x.from << " to " << y.to << "x" << x.to
                          << ": the samples must lie on a grid of 1/128 pixel";

  if (input.getBits() == 8 && y.isWholeFactor() && x.isWholeFactor()) {
    Value scale = builder.shapeConstant({y.unit, y.step, x.unit, x.step});
    Value offset = builder.shapeConstant({y.offset, x.offset});
    Value border = builder.shapeConstant({y.getBorder(), x.getBorder()});
    value = tosa::ResizeOp::create(
        builder, RankedTensorType::get(op.output.shape, builder.getI32Type()),
        value, scale, offset, border, tosa::ResizeMode::BILINEAR);
  } else {
    Int32Tensor wide(builder, builder.widen(value, 0));
    value = interpolate(builder, interpolate(builder, wide, 2, x), 1, y);
  }
  if (input.isUnsigned())
    return op.finish(
        builder.rescale(value, op.getElementType(),
                        FixedPointScale::getPowerOfTwo(-fractionBits), 0, 0,
                        tosa::RoundingMode::SINGLE_ROUND));
  return op.finish(builder.rescale(value, op.getElementType(),
                                   getSymmetricShift(fractionBits), 0, 0));
}
