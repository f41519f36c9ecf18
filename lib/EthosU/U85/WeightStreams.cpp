//===- WeightStreams.cpp - Weight and scale streams -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Common/WeightSizes.h"
#include "../Mlw/BitStream.h"
#include "Geometry.h"
#include "Npu.h"
#include "carina/EthosU/U85/FastWeights.h"
#include "carina/EthosU/WeightCodec.h"

#include "llvm/Support/Endian.h"

#include <bitset>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u85;
using llvm::ArrayRef;
using llvm::SmallVector;

//===----------------------------------------------------------------------===//
// The order
//===----------------------------------------------------------------------===//

/// The output channels of a micro-block go to the decoders in fours.
static constexpr int64_t kChannelsInTurn = 4;

namespace {
/// Lays out the weights of one standard decoder.
class WeightOrderer {
public:
  WeightOrderer(const Variant &variant, const WeightTensor &weights,
                const WeightOrder &order, StreamChannels channels)
      : loops(variant, weights.depthwise, order), weights(weights),
        order(order), channels(channels), decoders(variant.weightDecoders) {}

  /// Of all decoders, with the padding.
  int64_t countWeights() const {
    return loops.countWeights(channels.end - channels.begin, weights.inputs,
                              {weights.height, 1, order.dilationY},
                              {weights.width, 1, order.dilationX});
  }
  std::vector<int16_t> run();

  const WeightLoops loops;

private:
  /// A tap's number in raster order, or `kIdle`.
  using Slots = SmallVector<int64_t, 16>;
  static constexpr int64_t kIdle = -1;

  Slots orderTaps(Range ys, Range xs) const;
  void appendTap(Range outputs, int64_t tap, Range inputs);

  const WeightTensor &weights;
  const WeightOrder &order;
  StreamChannels channels;
  int64_t decoders;
  int16_t *next = nullptr;
};
} // namespace

/// Each phase of the stride snakes through the sub-kernel by itself.
auto WeightOrderer::orderTaps(Range ys, Range xs) const -> Slots {
  bool hasPhases = weights.depthwise || isPartKernel(order.traversal);
  int64_t down = hasPhases ? order.strideY : 1,
          across = hasPhases ? order.strideX : 1;
  Slots slots;
  int64_t count = 0;
  auto append = [&](int64_t tap) {
    slots.push_back(tap);
    if (++count % loops.taps == 0)
      slots.append(loops.idleTaps, kIdle);
  };
  for (int64_t top = ys.begin; top < std::min(ys.begin + down, ys.end); ++top) {
    for (int64_t left = xs.begin; left < std::min(xs.begin + across, xs.end);
         ++left) {
      int64_t columns = ceilDiv(xs.end - left, across);
      for (int64_t row = 0; top + row * down < ys.end; ++row)
        for (int64_t column = 0; column < columns; ++column)
          append((top + row * down) * weights.width + left +
                 (row % 2 ? columns - 1 - column : column) * across);
    }
  }
  slots.resize(loops.countSlots(count), kIdle);
  return slots;
}

void WeightOrderer::appendTap(Range outputs, int64_t tap, Range inputs) {
  int64_t lanes = loops.outputs / decoders;
  int16_t *start = std::exchange(next, next + lanes * loops.group);
  if (tap == kIdle)
    return;
  auto zeroPoint = int16_t(weights.zeroPoint);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    int64_t output = outputs.begin +
                     (lane / kChannelsInTurn * decoders + channels.stream) *
                         kChannelsInTurn +
                     lane % kChannelsInTurn;
    if (output >= outputs.end)
      return;
    const int8_t *source =
        weights.values.data() +
        (weights.depthwise ? tap * weights.outputs + output
                           : (output * weights.height * weights.width + tap) *
                                 weights.inputs);
    int16_t *place = start + lane * loops.run;
    forEachStep(inputs, loops.run, [&](Range run) {
      std::transform(source + run.begin, source + run.end,
                     std::exchange(place, place + lanes * loops.run),
                     [&](int8_t value) { return int16_t(value - zeroPoint); });
    });
  }
}

std::vector<int16_t> WeightOrderer::run() {
  SmallVector<Slots, 1> subKernels;
  forEachStep(
      {0, weights.width}, getMaxSubKernelTaps(order.dilationX), [&](Range xs) {
        forEachStep({0, weights.height}, getMaxSubKernelTaps(order.dilationY),
                    [&](Range ys) { subKernels.push_back(orderTaps(ys, xs)); });
      });
  SmallVector<Range> slices;
  forEachStep({0, weights.inputs}, loops.slice,
              [&](Range slice) { slices.push_back(slice); });

  std::vector<int16_t> stream(countWeights() / decoders);
  next = stream.data();
  forEachStep({channels.begin, channels.end}, order.blockDepth,
              [&](Range block) {
                for (Range slice : slices)
                  for (const Slots &slots : subKernels)
                    forEachStep(slice, loops.group, [&](Range inputs) {
                      forEachStep(block, loops.outputs, [&](Range outputs) {
                        for (int64_t tap : slots)
                          appendTap(outputs, tap, inputs);
                      });
                    });
                // The next block starts with the input that the buffer still
                // holds.
                std::ranges::reverse(slices);
              });
  assert(next == stream.data() + stream.size());
  return stream;
}

/// What one stream holds. The fast decoder has the first alone, with the
/// sequences of all standard decoders in turns.
static std::vector<int16_t> orderWeights(const Variant &variant,
                                         const WeightTensor &weights,
                                         const WeightOrder &order,
                                         StreamChannels channels) {
  if (!isFast(order.traversal))
    return WeightOrderer(variant, weights, order, channels).run();
  if (channels.stream > 0)
    return {};
  std::vector<int16_t> merged;
  for (; channels.stream < variant.weightDecoders; ++channels.stream) {
    WeightOrderer orderer(variant, weights, order, channels);
    const WeightLoops &loops = orderer.loops;
    int64_t round = loops.outputs * loops.group * loops.taps,
            turn = round / variant.weightDecoders;
    std::vector<int16_t> own = orderer.run();
    merged.resize(orderer.countWeights());
    for (int64_t index = 0; index * turn < std::ssize(own); ++index)
      std::copy_n(&own[index * turn], turn,
                  &merged[index * round + channels.stream * turn]);
  }
  return merged;
}

//===----------------------------------------------------------------------===//
// The fast decoder
//===----------------------------------------------------------------------===//

static constexpr int64_t kPaletteSize = 16;

/// The values among the weights and their padding. Empty if they are too many,
/// or if the order needs bytes.
static SmallVector<int16_t, kPaletteSize>
findPalette(const WeightTensor &weights, const WeightOrder &order) {
  if (isSparse(order.traversal))
    return {};
  SmallVector<int16_t, kPaletteSize> palette{0};
  std::bitset<UINT8_MAX + 1> seen;
  seen[uint8_t(weights.zeroPoint)] = true;
  for (int8_t value : weights.values) {
    if (seen[uint8_t(value)])
      continue;
    if (palette.size() == kPaletteSize)
      return {};
    seen[uint8_t(value)] = true;
    palette.push_back(int16_t(value - weights.zeroPoint));
  }
  return palette;
}

static unsigned getCodeBits(ArrayRef<int16_t> palette) {
  return palette.empty() ? 8 : palette.size() <= 4 ? 2 : 4;
}

static int64_t countFastBytes(int64_t weights, ArrayRef<int16_t> palette) {
  return kFastHeaderBytes +
         roundUp(ceilDiv(weights * getCodeBits(palette), 8), kFastHeaderBytes);
}

/// Without a palette, a code is the weight plus `zeroPoint`.
static std::vector<uint8_t> encodeFast(ArrayRef<int16_t> weights,
                                       ArrayRef<int16_t> palette,
                                       int64_t zeroPoint) {
  constexpr int kBytesBeforeAdjustment = 13;
  unsigned bits = getCodeBits(palette);
  mlw::BitWriter writer;
  for (int byte = 0; byte < kBytesBeforeAdjustment; ++byte)
    writer.write(byte ? 0 : unsigned(bits == 8) | unsigned(bits == 2) << 1, 8);
  writer.write(palette.empty() ? uint8_t(zeroPoint) : 0, 8);
  for (size_t index = 0; index < kPaletteSize; ++index) {
    int entry = index < palette.size() ? palette[index] : 0;
    writer.write(2 * std::abs(entry) + (entry < 0), 9);
  }
  writer.writeEach(weights, [&](int16_t weight) {
    return mlw::BitField{
        palette.empty()
            ? uint8_t(weight + zeroPoint)
            : uint32_t(llvm::find(palette, weight) - palette.begin()),
        bits};
  });
  std::vector<uint8_t> stream = writer.getBytes();
  stream.resize(countFastBytes(std::ssize(weights), palette));
  return stream;
}

//===----------------------------------------------------------------------===//
// Weights
//===----------------------------------------------------------------------===//

/// Whether each four input channels have two zeros, and no weight needs more
/// than a sign and seven bits.
static bool hasSparseWeights(const WeightTensor &weights) {
  for (ArrayRef<int8_t> rest = weights.values; !rest.empty();
       rest = rest.drop_front(weights.inputs)) {
    int others = 0;
    for (auto [input, value] :
         llvm::enumerate(rest.take_front(weights.inputs))) {
      others = (input % 4 ? others : 0) + (value != weights.zeroPoint);
      if (others > 2 || std::abs(value - weights.zeroPoint) > INT8_MAX)
        return false;
    }
  }
  return true;
}

SmallVector<Traversal> Npu::getTraversals(const WeightTensor &weights) const {
  using enum Traversal;
  if (weights.depthwise)
    return {DepthFirst};
  SmallVector<Traversal> all{DepthFirst, PartKernel, DepthFirstFast,
                             PartKernelFast};
  if (hasSparseWeights(weights))
    all.append({DepthFirstSparse, PartKernelSparse, DepthFirstFastSparse,
                PartKernelFastSparse});
  return all;
}

std::vector<uint8_t> Npu::encodeWeights(const WeightTensor &weights,
                                        const WeightOrder &order,
                                        StreamChannels channels) const {
  std::vector<int16_t> ordered =
      orderWeights(variant, weights, order, channels);
  if (ordered.empty())
    return {};
  return isFast(order.traversal)
             ? encodeFast(ordered, findPalette(weights, order),
                          weights.zeroPoint)
             : encodeMlw(ordered);
}

bool Npu::holdsWeights(ArrayRef<uint8_t> stream, const WeightTensor &weights,
                       const WeightOrder &order,
                       StreamChannels channels) const {
  if (order.blockDepth %
          WeightLoops(variant, weights.depthwise, order).outputs ||
      !llvm::is_contained(getTraversals(weights), order.traversal))
    return false;
  std::vector<int16_t> wanted = orderWeights(variant, weights, order, channels);
  if (wanted.empty())
    return stream.empty();
  if (!isFast(order.traversal))
    return llvm::expectedToOptional(decodeMlw(stream, std::ssize(wanted))) ==
           wanted;
  auto found =
      llvm::expectedToOptional(decodeFastWeights(stream, std::ssize(wanted)));
  return found && found->values == wanted;
}

int64_t Npu::estimateWeightBytes(const WeightTensor &weights,
                                 const WeightOrder &order) const {
  int64_t count = WeightOrderer(variant, weights, order, {0, weights.outputs})
                      .countWeights();
  if (isFast(order.traversal))
    return countFastBytes(count, findPalette(weights, order));
  return roundUp(estimateMlwBytes(weights, count),
                 kAlignment * variant.weightDecoders);
}

//===----------------------------------------------------------------------===//
// Scales
//===----------------------------------------------------------------------===//

std::vector<uint8_t> Npu::encodeScales(const Kernel &kernel, int64_t blockDepth,
                                       ArrayRef<ChannelScale> scales,
                                       StreamChannels channels) const {
  int64_t count = channels.end - channels.begin;
  int64_t micro = getMicroDepth(variant, kernel.kind == KernelKind::Conv,
                                kernel.ifmFormat.bits, blockDepth);
  std::vector<uint8_t> stream(countScaleBytes(roundUp(count, micro)));
  unsigned biasBits = kernel.wideAccumulators ? 48 : 32;
  for (auto [index, scale] :
       llvm::enumerate(scales.slice(channels.begin, count))) {
    assert(llvm::isIntN(biasBits, scale.bias) &&
           llvm::isUIntN(63 - biasBits, scale.multiplier));
    uint8_t *record = &stream[index * kScaleRecordBytes];
    llvm::support::endian::write64le(
        record, (scale.bias & llvm::maxUIntN(biasBits)) |
                    uint64_t(scale.multiplier) << biasBits);
    record[sizeof(uint64_t)] = scale.shift;
  }
  return stream;
}

int64_t Npu::countScaleBytes(int64_t channels) const {
  return roundUp(channels, kBrickDepth) * kScaleRecordBytes;
}
