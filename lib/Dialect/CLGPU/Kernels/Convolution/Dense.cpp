//===- Dense.cpp - Sums over all input channels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

/// A lane for the product of four `bytes` with each channel's four weights.
static Number dot(ConvKernel &kernel, Number bytes, ArrayRef<Value> channels) {
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes;
  SmallVector<Value> products;
  for (Value channel : channels)
    products.push_back(DotOp::create(builder, kernel.sumType, bytes, channel));
  if (lanes == 1)
    return {builder, products.front()};
  return {builder, vector::FromElementsOp::create(
                       builder, getLanesType(kernel.sumType, lanes), products)};
}

/// The innermost loop for bytes, which are multiplied as they are stored. The
/// zero point is summed as one more pixel, and subtracted afterwards.
static Numbers emitDotProducts(ConvKernel &kernel, ArrayRef<Value> inputs,
                               ArrayRef<Value> filters, Number depth,
                               Numbers sums) {
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes, vectors = kernel.vectors,
          pixels = kernel.pixels;
  constexpr int64_t step = 4;
  Type byte = builder.getI8Type(), quad = getLanesType(byte, step);
  sums.append(kernel.getZeros(vectors));
  sums = builder.loop(
      0, kernel.inChannels, step, sums, [&](Number k, Numbers sums) {
        Numbers values;
        for (Value pixel : inputs)
          values.push_back(builder.load(pixel, k, step, byte));
        if (kernel.conv.getInputZp())
          values.push_back(getConstant(
              builder, quad, static_cast<double>(kernel.conv.getInputZp())));
        for (auto [index, filter] : llvm::enumerate(filters)) {
          Numbers weights;
          for (int64_t i : llvm::seq(step))
            weights.push_back(builder.load(
                filter, (depth + k + i) * kernel.depthStride, lanes, byte));
          SmallVector<Value> channels;
          for (int64_t lane : llvm::seq(lanes))
            channels.push_back(vector::FromElementsOp::create(
                builder, quad,
                llvm::map_to_vector(weights, [&](Number row) -> Value {
                  return builder.extract(row, lane);
                })));
          for (auto [pixel, value] : llvm::enumerate(values)) {
            Number &sum = sums[pixel * vectors + index];
            sum = sum + dot(kernel, value, channels);
          }
        }
        return sums;
      });
  Numbers results;
  for (int64_t index : llvm::seq(pixels * vectors))
    results.push_back(sums[index] - sums[pixels * vectors + index % vectors]);
  return results;
}

/// The innermost loop, over the input channels of one tap.
static Numbers emitProducts(ConvKernel &kernel, ArrayRef<Value> inputs,
                            ArrayRef<Value> filters, Number depth,
                            const Numbers &sums) {
  KernelBuilder &builder = kernel.builder;
  int64_t vectors = kernel.vectors;
  if (kernel.plan.getDot() && !builder.isGeneric() &&
      canUseDotProducts(kernel.conv))
    return emitDotProducts(kernel, inputs, filters, depth, sums);
  // A GPU loads four inputs as fast as one. Four products are also as many as
  // are added in half precision before they join the wide sum.
  bool isWide =
      !builder.isGeneric() && kernel.knownDepth % 4 == 0 &&
      (kernel.useHalf || kernel.plan.getDeviceClass() == DeviceClass::GPU);
  int64_t step = isWide ? 4 : 1;
  // A small tile would wait for each addition, so its products take turns
  // between copies of the sums.
  int64_t count = std::ssize(sums);
  int64_t copies = kernel.useHalf ? 1 : std::max<int64_t>(step / count, 1);
  Numbers parts = sums;
  parts.append(kernel.getZeros(count * (copies - 1)));
  parts = builder.loop(
      0, kernel.inChannels, step, parts, [&](Number k, Numbers sums) {
        Numbers factors;
        for (Value filter : filters)
          for (int64_t i : llvm::seq(step))
            factors.push_back(kernel.loadWeights(
                filter, (depth + k + i) * kernel.depthStride));
        for (int64_t pixel : llvm::seq(kernel.pixels)) {
          Number values = kernel.loadInput(inputs[pixel], k, step);
          for (int64_t vector : llvm::seq(vectors)) {
            int64_t index = pixel * vectors + vector;
            Number half;
            for (int64_t i : llvm::seq(step)) {
              Number value = builder.extract(values, i);
              Number factor = factors[vector * step + i];
              Number &sum =
                  kernel.useHalf ? half : sums[index + i % copies * count];
              sum = Value(sum) ? kernel.multiplyAdd(value, factor, sum)
                               : value * factor;
            }
            if (kernel.useHalf)
              sums[index] =
                  sums[index] + half.convert<arith::ExtFOp>(kernel.sumType);
          }
        }
        return sums;
      });
  for (int64_t index : llvm::seq(count, count * copies))
    parts[index % count] = parts[index % count] + parts[index];
  parts.truncate(count);
  return parts;
}

Numbers clgpu::sumDenseTile(ConvKernel &kernel, Number column, Number channel) {
  const Axis<Number> &columns = kernel.columns;
  int64_t lanes = kernel.lanes, vectors = kernel.vectors,
          pixels = kernel.pixels;
  // Vectors beyond the last repeat it, and are not stored.
  bool mayOverrun =
      kernel.builder.isGeneric() ||
      divideCeilSigned(kernel.knownChannels, lanes) % vectors != 0;
  SmallVector<Value> filters;
  for (int64_t vector : llvm::seq(vectors)) {
    Number first = channel + vector * lanes;
    if (vector && mayOverrun)
      first = min(first, (kernel.outChannels - 1) / lanes * lanes);
    filters.push_back(kernel.getWeights(first));
  }

  auto emitRow = [&](Number tapY, Value row, const Numbers &sums) {
    return kernel.loopOverTaps(
        columns, column, sums, [&](Number tapX, Number x, const Numbers &sums) {
          SmallVector<Value> inputs;
          for (int64_t pixel : llvm::seq(pixels))
            inputs.push_back(kernel.getPixel(row, x + columns.stride * pixel,
                                             kernel.getReach(pixel)));
          return emitProducts(kernel, inputs, filters,
                              (tapY * columns.taps + tapX) * kernel.inChannels,
                              sums);
        });
  };
  return kernel.loopOverRows(kernel.getZeros(pixels * vectors), emitRow);
}
