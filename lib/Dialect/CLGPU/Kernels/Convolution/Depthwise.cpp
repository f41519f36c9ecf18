//===- Depthwise.cpp - Sums within each channel ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

#include <map>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// One row of a known window. Each input is loaded once for all its taps.
static Numbers emitSlidingWindow(ConvKernel &kernel, Value row, Value filters,
                                 Number column, Numbers sums) {
  const Axis<int64_t> &knownColumns = kernel.knownColumns;
  int64_t pixels = kernel.pixels;
  std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>> users;
  Numbers factors;
  for (int64_t tap : llvm::seq(knownColumns.taps)) {
    factors.push_back(kernel.loadWeights(filters, kernel.depthStride * tap));
    for (int64_t pixel : llvm::seq(pixels))
      users[pixel * knownColumns.stride + tap * knownColumns.step -
            knownColumns.padding]
          .emplace_back(pixel, tap);
  }
  int64_t lastFirst = (kernel.knownTiles - 1) * pixels * knownColumns.stride;
  for (auto &[shift, uses] : users) {
    Value pointer = kernel.getPixel(row, column * kernel.columns.stride + shift,
                                    {shift, lastFirst + shift});
    Number value = kernel.loadInput(pointer, 0, kernel.lanes);
    for (auto [pixel, tap] : uses)
      sums[pixel] = kernel.multiplyAdd(value, factors[tap], sums[pixel]);
  }
  return sums;
}

Numbers clgpu::sumDepthwiseTile(ConvKernel &kernel, Number column,
                                Number channel) {
  KernelBuilder &builder = kernel.builder;
  const Axis<Number> &columns = kernel.columns;
  int64_t pixels = kernel.pixels;
  constexpr int64_t kMaxUnrolledTaps = 7;
  Value filters = kernel.getWeights(channel);
  auto emitRow = [&](Number tapY, Value row, const Numbers &sums) {
    row = builder.advance(row, channel);
    Value taps =
        builder.advance(filters, tapY * columns.taps * kernel.depthStride);
    if (!builder.isGeneric() && kernel.knownColumns.taps <= kMaxUnrolledTaps)
      return emitSlidingWindow(kernel, row, taps, column, sums);
    return kernel.loopOverTaps(
        columns, column, sums, [&](Number tapX, Number x, Numbers sums) {
          Number factor = kernel.loadWeights(taps, tapX * kernel.depthStride);
          for (int64_t pixel : llvm::seq(pixels)) {
            Value pointer = kernel.getPixel(row, x + columns.stride * pixel,
                                            kernel.getReach(pixel));
            sums[pixel] =
                kernel.multiplyAdd(kernel.loadInput(pointer, 0, kernel.lanes),
                                   factor, sums[pixel]);
          }
          return sums;
        });
  };
  return kernel.loopOverRows(kernel.getZeros(pixels), emitRow);
}
