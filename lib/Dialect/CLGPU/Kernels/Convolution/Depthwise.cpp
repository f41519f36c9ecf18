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

Numbers clgpu::slideWindow(
    ConvKernel &kernel, Number column, Number channel, const Numbers &sums,
    function_ref<Number(Address, int64_t)> loadWeights,
    function_ref<void(Address, const Numbers &, Uses, Numbers &)> body) {
  const Axis<int64_t> &known = kernel.knownColumns;
  std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>> users;
  for (int64_t tap : llvm::seq(known.taps))
    for (int64_t pixel : llvm::seq(kernel.pixels))
      users[pixel * known.stride + tap * known.step].emplace_back(pixel, tap);
  Numbers shifts;
  for (int64_t shift : llvm::make_first_range(users))
    shifts.push_back(kernel.builder.integer(shift));

  Addresses filters = kernel.getFilters(channel);
  return kernel.loopOverRows(sums, [&](Number tapY, const Row &row,
                                       Numbers sums) {
    Address filter =
        kernel.advance(filters, tapY * (kernel.tapStride * known.taps)).front();
    Numbers weights;
    for (int64_t tap : llvm::seq(known.taps))
      weights.push_back(loadWeights(filter, tap));
    Addresses inputs = kernel.getWindowPixels(row, column, shifts, channel);
    for (auto [input, uses] :
         llvm::zip_equal(inputs, llvm::make_second_range(users)))
      body(input, weights, uses, sums);
    return sums;
  });
}

Numbers clgpu::sumDepthwiseTile(ConvKernel &kernel, Number column,
                                Number channel) {
  // A row of weights stays in registers while the window slides.
  const GPUDescription *gpu = kernel.builder.getGPU();
  int64_t mostTaps = gpu && gpu->hasFewRegisters ? 3 : 7;
  Numbers zeros = kernel.startSums(column, channel);
  if (!kernel.builder.isGeneric() && kernel.knownColumns.taps <= mostTaps)
    return slideWindow(
        kernel, column, channel, zeros,
        std::bind_front(&ConvKernel::loadWeights, &kernel),
        [&](Address input, const Numbers &weights, Uses uses, Numbers &sums) {
          Number value = kernel.loadInput(input, 0, kernel.lanes);
          for (auto [pixel, tap] : uses)
            sums[pixel] = kernel.multiplyAdd(value, weights[tap], sums[pixel]);
        });

  Addresses filters = kernel.getFilters(channel);
  return kernel.loopOverRows(zeros, [&](Number tapY, const Row &row,
                                        const Numbers &sums) {
    return kernel.loopOverTaps(
        kernel.columns, column, sums, [&](Number tapX, Number x, Numbers sums) {
          Number tap = tapY * kernel.columns.taps + tapX;
          Number factor = kernel.loadWeights(
              kernel.advance(filters, tap * kernel.tapStride).front(), 0);
          for (auto [sum, input] :
               llvm::zip_equal(sums, kernel.getTilePixels(row, x, channel)))
            sum = kernel.multiplyAdd(kernel.loadInput(input, 0, kernel.lanes),
                                     factor, sum);
          return sums;
        });
  });
}
