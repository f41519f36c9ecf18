//===- Overflow.cpp - Arithmetic that wraps around ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Overflow.h"

#include "../Int32Tensor.h"
#include "carina/Dialect/Tosa/Ranges.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// So many lower halves can be added without overflow.
constexpr int64_t kMaxHalves = 32768;

namespace {
/// The number `high * 2^16 + low`.
struct Halves {
  Int32Tensor high, low;
};
} // namespace

static Halves split(TosaBuilder &builder, Value value) {
  Int32Tensor whole(builder, value), high = whole >> 16;
  return {high, whole - (high << 16)};
}

/// The low 32 bits of the number.
static Value join(TosaBuilder &builder, Halves halves) {
  auto [carry, low] = split(builder, halves.low);
  Value high = halves.high + carry;
  return low + builder.binary<tosa::LogicalLeftShiftOp>(
                   high, builder.scalar<int32_t>(16, getRank(high)));
}

Value tflite::addWrapping(TosaBuilder &builder, Value lhs, Value rhs) {
  Range left = getRange(lhs), right = getRange(rhs);
  if (Range{left.min + right.min, left.max + right.max}.fits(32))
    return builder.binary<tosa::AddOp>(lhs, rhs);
  Halves a = split(builder, lhs), b = split(builder, rhs);
  return join(builder, {a.high + b.high, a.low + b.low});
}

Value tflite::subtractWrapping(TosaBuilder &builder, Value lhs, Value rhs) {
  Range left = getRange(lhs), right = getRange(rhs);
  if (Range{left.min - right.max, left.max - right.min}.fits(32))
    return builder.binary<tosa::SubOp>(lhs, rhs);
  Halves a = split(builder, lhs), b = split(builder, rhs);
  return join(builder, {a.high - b.high, a.low - b.low});
}

Value tflite::negateWrapping(TosaBuilder &builder, Value input) {
  if (getRange(input).min > INT32_MIN)
    return builder.negate(input);
  return subtractWrapping(builder, builder.scalar<int32_t>(0, getRank(input)),
                          input);
}

Value tflite::sumWrapping(TosaBuilder &builder, Value input, int64_t axis) {
  int64_t count = getShape(input)[axis];
  if (count == 1)
    return input;
  auto sum = [&](Value terms) {
    return Int32Tensor(builder,
                       tosa::ReduceSumOp::create(builder, terms, axis));
  };
  Range range = getRange(input);
  if (Range{range.min * count, range.max * count}.fits(32))
    return sum(input);
  if (count > kMaxHalves) {
    int64_t first = count / 2;
    Value lhs =
        sumWrapping(builder, builder.sliceAxis(input, axis, 0, first), axis);
    return addWrapping(
        builder, lhs,
        sumWrapping(builder,
                    builder.sliceAxis(input, axis, first, count - first),
                    axis));
  }
  Halves terms = split(builder, input);
  return join(builder, {sum(terms.high), sum(terms.low)});
}

Value tflite::rescaleWrapping(TosaBuilder &builder, Value input,
                              Type elementType,
                              ArrayRef<FixedPointScale> scales, int64_t inputZp,
                              int64_t outputZp) {
  // A TOSA rescale takes as many bits as it shifts, and the reference one more.
  auto widths = llvm::map_to_vector(
      scales, [](FixedPointScale scale) { return std::min(scale.shift, 32); });
  int narrowest = *llvm::min_element(widths);
  unsigned bits = getElementTypeOrSelf(input).getIntOrFloatBitWidth();
  Range range{0, 0};
  if (bits <= 32 && narrowest < 32) {
    range = getRange(input);
    range = {range.min - inputZp, range.max - inputZp};
  }
  if (range.fits(narrowest))
    return builder.rescale(input, elementType, scales, inputZp, outputZp);

  auto perChannel = [&](auto function) {
    SmallVector<int64_t> shape(getRank(input), 1);
    if (scales.size() > 1)
      shape.back() = std::ssize(scales);
    return builder.constant<int32_t>(
        shape, llvm::to_vector_of<int32_t>(llvm::map_range(widths, function)));
  };
  Int32Tensor value(builder, bits < 32 ? builder.widen(input, inputZp) : input);
  if (!range.fits(narrowest + 1)) {
    Value lost = perChannel([](int width) { return std::max(31 - width, 0); });
    value =
        Int32Tensor(builder,
                    builder.binary<tosa::LogicalLeftShiftOp>(value, lost)) >>
        lost;
  }
  // What this cuts off is scaled to 2^28 or more, with or without it.
  value = value.atLeast(perChannel(llvm::minIntN));
  value = value.atMost(perChannel(llvm::maxIntN));
  return builder.rescale(value, elementType, scales, 0, outputZp);
}
