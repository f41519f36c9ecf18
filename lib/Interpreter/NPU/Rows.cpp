//===- Rows.cpp - Products, resizing and data movement --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Rows.h"

#include "carina/Support/Error.h"

#include <numeric>

using namespace carina;
using namespace carina::interpreter;
using ethosu::KernelKind;
using llvm::ArrayRef;
using llvm::Error;
using llvm::MutableArrayRef;

static ArrayRef<int64_t> getPixel(const Array &map, int64_t y, int64_t x) {
  return ArrayRef(map.elements)
      .slice((y * map.shape[1] + x) * map.shape[2], map.shape[2]);
}

/// Calls `visit` with the position and the channels of each pixel.
template <typename Visitor>
static void forEachPixel(Array &map, Visitor visit) {
  MutableArrayRef<int64_t> rest = map.elements;
  for (int64_t y = 0; y < map.shape[0]; ++y)
    for (int64_t x = 0; x < map.shape[1];
         ++x, rest = rest.drop_front(map.shape[2]))
      visit(y, x, rest.take_front(map.shape[2]));
}

static Error moveByIndices(KernelKind kind, const Array &values,
                           const Array &indices, Array &result) {
  bool gathers = kind == KernelKind::Gather;
  int64_t columns = (gathers ? values : result).shape[1];
  for (int64_t index : indices.elements)
    if (index < 0 || index >= columns)
      return makeError("it has the index {0} for {1} entries", index, columns);
  forEachPixel(result, [&](int64_t y, int64_t x,
                           MutableArrayRef<int64_t> pixel) {
    llvm::copy(getPixel(values, y, gathers ? getPixel(indices, y, 0)[x] : x),
               pixel.begin());
  });
  for (int64_t y = 0; !gathers && y < result.shape[0]; ++y)
    for (auto [update, x] : llvm::enumerate(getPixel(indices, y, 0)))
      llvm::copy(getPixel(values, y, columns + int64_t(update)),
                 &result.elements[(y * columns + x) * result.shape[2]]);
  return Error::success();
}

Error interpreter::computeRows(KernelKind kind, const Array &first,
                               const Array &second, Array &result) {
  if (isTransfer(kind))
    return moveByIndices(kind, first, second, result);
  forEachPixel(result, [&](int64_t y, int64_t x,
                           MutableArrayRef<int64_t> pixel) {
    for (int64_t channel = 0; channel < std::ssize(pixel); ++channel) {
      if (kind == KernelKind::Transpose) {
        pixel[channel] = getPixel(first, y, channel)[x];
      } else if (ArrayRef<int64_t> own = getPixel(first, y, x);
                 kind == KernelKind::Reverse) {
        pixel[channel] = own[own.size() - 1 - channel];
      } else {
        ArrayRef<int64_t> other =
            getPixel(second, y / (first.shape[0] / second.shape[0]), channel);
        pixel[channel] = std::inner_product(own.begin(), own.end(),
                                            other.begin(), int64_t(0));
      }
    }
  });
  return Error::success();
}

void interpreter::resize(const Array &input, KernelKind kind,
                         npu::WindowAttr window, Array &result) {
  // The two neighbours on an axis, each with its weight.
  auto weigh = [&](int axis, int64_t output) {
    int64_t unit = window.getUnit()[axis],
            position =
                output * window.getStride()[axis] + window.getOffset()[axis];
    int64_t lower = llvm::divideFloorSigned(position, unit),
            share = position - lower * unit;
    if (kind == KernelKind::Nearest)
      share = 2 * share >= std::exchange(unit, 1);
    auto clamp = [&](int64_t pixel) {
      return std::clamp<int64_t>(pixel, 0, input.shape[axis] - 1);
    };
    return std::array{std::pair(clamp(lower), unit - share),
                      std::pair(clamp(lower + 1), share)};
  };
  forEachPixel(result,
               [&](int64_t y, int64_t x, MutableArrayRef<int64_t> pixel) {
                 for (auto [row, rowWeight] : weigh(0, y))
                   for (auto [column, columnWeight] : weigh(1, x))
                     for (auto [sum, value] :
                          llvm::zip_equal(pixel, getPixel(input, row, column)))
                       sum += value * rowWeight * columnWeight;
               });
}
