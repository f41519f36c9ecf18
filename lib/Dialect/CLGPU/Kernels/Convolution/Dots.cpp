//===- Dots.cpp - Sums of bytes by dot products ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Bytes are multiplied as they are stored, padding included, and each sum
// starts at minus what the input's zero point adds to it. Where a GPU wants one
// operand unsigned, the input's top bits are flipped, which only moves that
// zero point.
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static constexpr int64_t kWordBytes = 4;

static bool isUnsigned(ConvKernel &kernel) {
  return kernel.builder.getGPU()->dotsUnsigned;
}

/// For each phase and output channel, what cancels the products of the input's
/// zero point. The last tile may read beyond the channels.
static std::vector<int32_t> sumZeroPoints(ConvKernel &kernel, int64_t pitch) {
  ConvOp conv = kernel.conv;
  const Axis<int64_t> &rows = kernel.knownRows, &columns = kernel.knownColumns;
  int64_t zero = conv.getInputZp() - (isUnsigned(kernel) ? INT8_MIN : 0);
  ArrayRef<int64_t> shape = conv.getWeights().getType().getShape();
  std::vector<uint8_t> storage;
  const uint8_t *weight =
      getBytes(getConstantSource(conv.getWeights()), storage).data();
  int64_t weightZp = conv.getWeightZp(), bytes = conv.getWordChannels();
  std::vector<int32_t> sums(rows.phases * columns.phases * pitch);
  for (int64_t block : llvm::seq(shape[0])) {
    for (int64_t tap : llvm::seq(rows.taps * columns.taps)) {
      int64_t phase = tap / columns.taps % rows.phases * columns.phases +
                      tap % columns.taps % columns.phases;
      int32_t *own = &sums[phase * pitch + block * shape[4]];
      for (int64_t word : llvm::seq(shape[3] * shape[4]))
        for (int64_t byte = 0; byte < bytes; ++byte)
          own[word % ConvOp::kBlockChannels] -= static_cast<int32_t>(
              zero * (static_cast<int8_t>(*weight++) - weightZp));
    }
  }
  return sums;
}

Numbers clgpu::loadZeroPointSums(ConvKernel &kernel, Number column,
                                 Number channel) {
  int64_t width =
      kernel.lanes *
      (kernel.conv.getKind() == ConvKind::Depthwise ? 1 : kernel.vectors);
  KernelBuilder &builder = kernel.builder;
  int64_t pitch =
      llvm::alignTo(kernel.knownChannels + width - 1, ConvOp::kBlockChannels);
  std::vector<int32_t> sums = sumZeroPoints(kernel, pitch);
  Value table =
      LayerBuilder(kernel.conv)
          .constant(createElements(
              RankedTensorType::get(std::ssize(sums), builder.getI32Type()),
              "zero_points",
              {reinterpret_cast<const char *>(sums.data()),
               sums.size() * sizeof(int32_t)}));
  Number phase = ConvKernel::getFirstTap(kernel.rows, kernel.outputRow) *
                 kernel.columns.phases;
  phase = phase + ConvKernel::getFirstTap(kernel.columns, column);
  Value pointer =
      builder.advance(builder.getInput({table}), phase * pitch + channel);

  Numbers vectors;
  for (int64_t first = 0; first < width; first += kernel.lanes)
    vectors.push_back(builder.load(pointer, first, kernel.lanes));
  return vectors;
}

/// A dot product takes a scalar sum.
static Numbers startScalars(ConvKernel &kernel, Number column, Number channel) {
  Numbers scalars;
  for (Number vector : kernel.startSums(column, channel))
    for (int64_t lane : llvm::seq(kernel.lanes))
      scalars.push_back(kernel.builder.extract(vector, lane));
  return scalars;
}

static Number loadWords(KernelBuilder &builder, Address bytes, int64_t first,
                        int64_t count) {
  return builder.load(builder.cast(bytes.pointer, builder.getI32Type()),
                      (bytes.offset + first) / kWordBytes, count);
}

static bool hasWholeWords(ConvKernel &kernel) {
  return kernel.knownDepth % kWordBytes == 0 &&
         getSource(kernel.conv.getInput()).start % kWordBytes == 0;
}

/// Operands for `count` dot products. Bytes beyond the last channel are
/// harmless, since their weights are the zero point.
static Numbers loadInputs(ConvKernel &kernel, Address pixel, int64_t first,
                          int64_t count) {
  KernelBuilder &builder = kernel.builder;
  if (!hasWholeWords(kernel)) {
    Number bytes = builder.load(pixel.pointer, pixel.offset + first, kWordBytes,
                                builder.getI8Type());
    return {isUnsigned(kernel) ? bytes.apply<arith::XOrIOp>(INT8_MIN) : bytes};
  }
  Number words = loadWords(builder, pixel, first, count);
  if (isUnsigned(kernel))
    words = words.apply<arith::XOrIOp>(static_cast<int32_t>(0x80808080));
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t word) {
    return builder.extract(words, word);
  });
}

static void addDot(ConvKernel &kernel, Number weights, Number inputs,
                   Number &sum) {
  KernelBuilder &builder = kernel.builder;
  if (kernel.team == Team::Matrix)
    sum = addMatrixProduct(builder, inputs, weights, sum);
  else
    sum = {builder, DotOp::create(builder, builder.getI32Type(), weights,
                                  inputs, sum, isUnsigned(kernel))};
}

/// A zero point of the weights is summed as one more channel of each pixel.
static Numbers sumDense(ConvKernel &kernel, Number column, Number channel) {
  KernelBuilder &builder = kernel.builder;
  int64_t width = kernel.vectors * kernel.lanes, count = kernel.pixels * width;
  int64_t zero = kernel.conv.getWeightZp();
  Number zeros = builder.integer(
      APInt::getSplat(32, APInt(8, zero, /*isSigned=*/true)).getSExtValue());
  auto addWords = [&](const Addresses &pixels, const Addresses &filters,
                      int64_t first, int64_t bytes, Numbers sums) {
    int64_t words = llvm::divideCeilSigned(bytes, kWordBytes);
    auto inputs = llvm::map_to_vector(pixels, [&](Address pixel) {
      return loadInputs(kernel, pixel, first, words);
    });
    for (int64_t word : llvm::seq(words)) {
      for (auto [vector, filter] : llvm::enumerate(filters)) {
        Number weights = builder.load(
            filter.pointer,
            kernel.depthStride * (first / kWordBytes + word) + filter.offset,
            kernel.lanes);
        for (int64_t lane : llvm::seq(kernel.lanes))
          for (Number own = builder.extract(weights, lane);
               int64_t pixel : llvm::seq(kernel.pixels))
            addDot(kernel, own, inputs[pixel][word],
                   sums[pixel * width + vector * kernel.lanes + lane]);
      }
      for (int64_t pixel : llvm::seq(zero ? kernel.pixels : 0))
        addDot(kernel, zeros, inputs[pixel][word], sums[count + pixel]);
    }
    return sums;
  };

  int64_t step =
      hasWholeWords(kernel)
          ? std::gcd(kernel.knownDepth / kernel.parts,
                     kAccessBytes / (kernel.takesShortTurns() ? 2 : 1))
          : kWordBytes;
  Numbers sums = startScalars(kernel, column, channel);
  sums.append(zero ? kernel.pixels : 0, builder.integer(0));
  sums = loopOverWindow(kernel, column, channel, sums,
                        [&](const Addresses &pixels, const Addresses &filters,
                            const Numbers &sums) {
                          return kernel.loopOverDepth(pixels, filters, step,
                                                      sums, addWords);
                        });
  for (int64_t index : llvm::seq(zero ? count : 0))
    sums[index] = sums[index] - sums[count + index / width];
  sums.truncate(count);
  return sums;
}

/// With all weights of a word but one masked, a dot product picks, multiplies
/// and adds in one instruction.
static Numbers sumDepthwise(ConvKernel &kernel, Number column, Number channel) {
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes, words = lanes / kWordBytes;
  return slideWindow(
      kernel, column, channel, startScalars(kernel, column, channel),
      [&](Address filter, int64_t tap) {
        return loadWords(builder, filter, tap * ConvOp::kBlockChannels, words);
      },
      [&](Address input, const Numbers &weights, Uses uses, Numbers &sums) {
        Numbers inputs = loadInputs(kernel, input, 0, words);
        for (auto [pixel, tap] : uses) {
          for (int64_t lane : llvm::seq(lanes)) {
            auto mask =
                static_cast<int32_t>(0xFFU << (8 * (lane % kWordBytes)));
            addDot(kernel,
                   builder.extract(weights[tap], lane / kWordBytes) & mask,
                   inputs[lane / kWordBytes], sums[pixel * lanes + lane]);
          }
        }
      });
}

Numbers clgpu::sumDotProducts(ConvKernel &kernel, Number column,
                              Number channel) {
  Numbers scalars = kernel.conv.getKind() == ConvKind::Depthwise
                        ? sumDepthwise(kernel, column, channel)
                        : sumDense(kernel, column, channel);
  Numbers vectors;
  for (ArrayRef<Number> rest = scalars; !rest.empty();
       rest = rest.drop_front(kernel.lanes))
    vectors.push_back(kernel.builder.join(rest.take_front(kernel.lanes)));
  return vectors;
}
