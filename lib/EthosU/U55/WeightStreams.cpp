//===- WeightStreams.cpp - Weight and scale streams -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Npu.h"

#include "../Common/WeightSizes.h"
#include "Geometry.h"

#include "carina/EthosU/WeightCodec.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u55;

namespace {

/// Lays out the weights of one core. Output channels are counted within the
/// core's share.
class WeightOrderer {
public:
  WeightOrderer(const Variant &variant, const WeightTensor &weights,
                const WeightOrder &order, StreamChannels channels);

  /// The length of the stream, with its padding.
  int64_t countWeights() const;
  std::vector<int16_t> run();

private:
  void appendBlock(Range outputBlock, Range inputBlock);
  void appendSubKernel(Range outputBlock, Range inputs, Range ys, Range xs);
  void appendMicroBlock(Range outputs, int64_t tap, Range inputs);

  const WeightTensor &weights;
  const WeightOrder &order;
  int64_t cores, firstOutput, numOutputs;
  int64_t outputGroup, tapsPerStep, ifmBlockDepth;
  /// The input channels in one micro-block, and in the innermost loop over
  /// micro-blocks.
  int64_t inputGroup, inputsPerTap;
  int16_t *next = nullptr;
};

} // namespace

static int64_t countOutputs(const Variant &variant, StreamChannels channels) {
  return ceilDiv(channels.end - channels.begin - channels.stream,
                 variant.cores);
}

WeightOrderer::WeightOrderer(const Variant &variant,
                             const WeightTensor &weights,
                             const WeightOrder &order, StreamChannels channels)
    : weights(weights), order(order), cores(variant.cores),
      firstOutput(channels.begin + channels.stream),
      numOutputs(countOutputs(variant, channels)),
      outputGroup(variant.microBlock.depth),
      tapsPerStep(
          getTapsPerStep(weights.depthwise, order.traversal, order.ifmBits)),
      ifmBlockDepth(getMaxIfmBlockDepth(order.traversal, order.ifmBits)),
      inputGroup(weights.depthwise ? 1 : kInputGroup),
      inputsPerTap(tapsPerStep == 1 ? ifmBlockDepth : inputGroup) {}

int64_t WeightOrderer::countWeights() const {
  int64_t outputs = 0, taps = 0;
  forEachPiece(numOutputs, order.blockDepth / cores,
               [&](int64_t size, int64_t count) {
                 outputs += roundUp(size, outputGroup) * count;
               });
  forEachSubKernel({weights.height, 1, order.dilationY},
                   {weights.width, 1, order.dilationX},
                   [&](int64_t size, int64_t count) {
                     taps += roundUp(size, tapsPerStep) * count;
                   });
  return outputs * taps * roundUp(weights.inputs, inputsPerTap);
}

std::vector<int16_t> WeightOrderer::run() {
  std::vector<int16_t> stream(countWeights());
  next = stream.data();
  forEachStep({0, numOutputs}, order.blockDepth / cores, [&](Range outputs) {
    forEachStep({0, weights.inputs}, ifmBlockDepth,
                [&](Range inputs) { appendBlock(outputs, inputs); });
  });
  assert(next == stream.data() + stream.size());
  return stream;
}

void WeightOrderer::appendBlock(Range outputBlock, Range inputBlock) {
  int64_t maxHeight = getMaxSubKernelTaps(order.dilationY);
  int64_t maxWidth = getMaxSubKernelTaps(order.dilationX);
  forEachStep({0, weights.height}, maxHeight, [&](Range ys) {
    forEachStep({0, weights.width}, maxWidth, [&](Range xs) {
      forEachStep(inputBlock, inputsPerTap, [&](Range inputs) {
        appendSubKernel(outputBlock, inputs, ys, xs);
      });
    });
  });
}

void WeightOrderer::appendSubKernel(Range outputBlock, Range inputs, Range ys,
                                    Range xs) {
  int64_t tapSize = outputGroup * inputsPerTap;
  int64_t paddedTaps = roundUp(ys.size() * xs.size(), tapsPerStep);
  forEachStep(outputBlock, outputGroup, [&](Range outputs) {
    int16_t *start = next, *nextTap = next;
    for (int64_t y = ys.begin; y < ys.end; ++y) {
      for (int64_t x = xs.begin; x < xs.end; ++x) {
        forEachStep(inputs, inputGroup, [&](Range group) {
          appendMicroBlock(outputs, y * weights.width + x, group);
        });
        next = nextTap += tapSize;
      }
    }
    next = start + paddedTaps * tapSize;
  });
}

void WeightOrderer::appendMicroBlock(Range outputs, int64_t tap, Range inputs) {
  int64_t outputStride =
      weights.depthwise ? 1 : weights.height * weights.width * weights.inputs;
  int64_t tapStride = weights.depthwise ? weights.outputs : weights.inputs;
  auto zeroPoint = static_cast<int16_t>(weights.zeroPoint);
  for (int64_t row = 0; row < outputs.size(); ++row) {
    int64_t output = firstOutput + (outputs.begin + row) * cores;
    llvm::ArrayRef<int8_t> source = weights.values.slice(
        output * outputStride + tap * tapStride + inputs.begin, inputs.size());
    llvm::transform(source, next + row * inputGroup,
                    [&](int8_t value) { return value - zeroPoint; });
  }
  next += outputGroup * inputGroup;
}

std::vector<int16_t> Npu::orderWeights(const WeightTensor &weights,
                                       const WeightOrder &order,
                                       StreamChannels channels) const {
  return WeightOrderer(variant, weights, order, channels).run();
}

llvm::SmallVector<Traversal>
Npu::getTraversals(const WeightTensor &weights) const {
  if (weights.depthwise)
    return {Traversal::DepthFirst};
  return {Traversal::DepthFirst, Traversal::PartKernel};
}

std::vector<uint8_t> Npu::encodeWeights(const WeightTensor &weights,
                                        const WeightOrder &order,
                                        StreamChannels channels) const {
  if (countOutputs(variant, channels) == 0)
    return {};
  return encodeMlw(orderWeights(weights, order, channels));
}

bool Npu::holdsWeights(llvm::ArrayRef<uint8_t> stream,
                       const WeightTensor &weights, const WeightOrder &order,
                       StreamChannels channels) const {
  // The order is defined only for depths that the cores can share.
  if (order.blockDepth % variant.microBlock.depth)
    return false;
  std::vector<int16_t> wanted = orderWeights(weights, order, channels);
  if (wanted.empty())
    return stream.empty();
  return llvm::expectedToOptional(decodeMlw(stream, std::ssize(wanted))) ==
         wanted;
}

int64_t Npu::estimateWeightBytes(const WeightTensor &weights,
                                 const WeightOrder &order) const {

  int64_t coded = 0;
  for (int64_t core = 0; core < variant.cores; ++core)
    coded += WeightOrderer(variant, weights, order, {0, weights.outputs, core})
                 .countWeights();
  return roundUp(estimateMlwBytes(weights, coded), kAlignment * variant.cores);
}

std::vector<uint8_t> Npu::encodeScales(const Kernel &, int64_t,
                                       llvm::ArrayRef<ChannelScale> scales,
                                       StreamChannels channels) const {
  constexpr int kBiasBytes = 5;
  int64_t count = countOutputs(variant, channels);
  std::vector<uint8_t> stream(roundUp(count * kScaleRecordBytes, kAlignment));
  for (int64_t i = 0; i < count; ++i) {
    const ChannelScale &scale =
        scales[channels.begin + channels.stream + i * variant.cores];
    assert(llvm::isInt<8 * kBiasBytes>(scale.bias) && scale.shift < 64);
    uint8_t *record = &stream[i * kScaleRecordBytes];
    // The multiplier overwrites the bias's upper three bytes.
    llvm::support::endian::write64le(record, scale.bias);
    llvm::support::endian::write32le(record + kBiasBytes, scale.multiplier);
    record[kScaleRecordBytes - 1] = scale.shift;
  }
  return stream;
}

int64_t Npu::countScaleBytes(int64_t channels) const {
  int64_t perCore = ceilDiv(channels, variant.cores);
  return roundUp(perCore * kScaleRecordBytes, kAlignment) * variant.cores;
}
