//===- Dense.cpp - Sums over all input channels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// The products that are added in half precision before they join a wide sum.
static constexpr int64_t kHalfTerms = 4;

/// The input channels that one load brings.
static int64_t getRun(ConvKernel &kernel) {
  bool isHalf = kernel.arithmetic != Arithmetic::Plain;
  if (!kernel.builder.getGPU())
    return isHalf ? kHalfTerms : 1;
  return isHalf && kernel.knownDepth / kernel.parts % 8 == 0 ? 8 : 4;
}

static Numbers addProducts(ConvKernel &kernel, const Addresses &pixels,
                           const Addresses &filters, int64_t first,
                           int64_t count, Numbers sums) {
  KernelBuilder &builder = kernel.builder;
  // The last run may reach beyond the channels.
  int64_t run = std::min<int64_t>(getRun(kernel), llvm::PowerOf2Ceil(count));
  bool hasParts = kernel.arithmetic == Arithmetic::HalfProducts;
  Numbers inputs(pixels.size()), parts(sums.size());
  for (int64_t term : llvm::seq(count)) {
    Numbers factors;
    for (Address filter : filters)
      factors.push_back(kernel.loadWeights(filter, first + term));
    for (auto [pixel, address, input] : llvm::enumerate(pixels, inputs)) {
      if (term % run == 0)
        input = kernel.loadInput(address, first + term, run);
      Number value = builder.extract(input, term % run);
      for (auto [vector, factor] : llvm::enumerate(factors)) {
        size_t index = pixel * factors.size() + vector;
        Number &sum = (hasParts ? parts : sums)[index];
        sum = hasParts && term % kHalfTerms == 0
                  ? value * factor
                  : kernel.multiplyAdd(value, factor, sum);
        if (hasParts && (term + 1) % kHalfTerms == 0)
          sums[index] =
              sums[index] + sum.convert<arith::ExtFOp>(kernel.sumType);
      }
    }
  }
  return sums;
}

static Numbers addGenericProducts(ConvKernel &kernel, const Addresses &pixels,
                                  const Addresses &filters,
                                  const Numbers &sums) {
  KernelBuilder &builder = kernel.builder;
  return builder.loop(
      0, kernel.inChannels, 1, sums, [&](Number term, Numbers sums) {
        Numbers factors;
        for (Address filter : filters)
          factors.push_back(kernel.loadGenericWeights(filter, term));
        Number *sum = sums.begin();
        for (Address pixel : kernel.advance(pixels, term)) {
          Number value = kernel.loadInput(pixel, 0, 1);
          for (Number factor : factors) {
            *sum = kernel.multiplyAdd(value, factor, *sum);
            ++sum;
          }
        }
        return sums;
      });
}

Numbers clgpu::loopOverWindow(
    ConvKernel &kernel, Number column, Number channel, const Numbers &sums,
    function_ref<Numbers(const Addresses &, const Addresses &, const Numbers &)>
        body) {
  Addresses filters = kernel.getFilters(channel);
  const Axis<int64_t> &known = kernel.knownColumns;
  // With an image's few channels, finding a tap's pixels would cost the most.
  bool isThin = kernel.builder.getGPU() && kernel.knownDepth <= 4 &&
                known.taps <= 3 && known.phases == 1 && known.step > 0;
  return kernel.loopOverRows(sums, [&](Number tapY, const Row &row,
                                       Numbers sums) {
    if (isThin) {
      Addresses first =
          kernel.advance(filters, tapY * (kernel.tapStride * known.taps));
      for (int64_t tap : llvm::seq(known.taps)) {
        Numbers shifts;
        for (int64_t pixel : llvm::seq(kernel.pixels))
          shifts.push_back(
              kernel.builder.integer(pixel * known.stride + tap * known.step));
        sums = body(kernel.getWindowPixels(row, column, shifts), first, sums);
        for (Address &filter : first)
          filter.offset += *kernel.tapStride.getConstant();
      }
      return sums;
    }
    return kernel.loopOverTaps(
        kernel.columns, column, sums,
        [&](Number tapX, Number x, const Numbers &sums) {
          Addresses pixels = kernel.getTilePixels(row, x);
          Number tap = tapY * kernel.columns.taps + tapX;
          return body(pixels, kernel.advance(filters, tap * kernel.tapStride),
                      sums);
        });
  });
}

Numbers clgpu::sumDenseTile(ConvKernel &kernel, Number column, Number channel) {
  int64_t step = std::max(getRun(kernel), kernel.conv.getWordChannels());
  // Two runs a turn halve what advancing the pointers costs.
  if (kernel.builder.getGPU() && !kernel.takesShortTurns() &&
      kernel.sumType.isF32() && kernel.knownDepth / kernel.parts % 8 == 0)
    step = 8;
  return loopOverWindow(
      kernel, column, channel, kernel.startSums(column, channel),
      [&](const Addresses &pixels, const Addresses &filters,
          const Numbers &sums) {
        if (kernel.builder.isGeneric())
          return addGenericProducts(kernel, pixels, filters, sums);
        auto add = std::bind_front(addProducts, std::ref(kernel));
        return kernel.team == Team::Local
                   ? loopOverChunks(kernel, pixels, filters, step, sums, add)
                   : kernel.loopOverDepth(pixels, filters, step, sums, add);
      });
}
