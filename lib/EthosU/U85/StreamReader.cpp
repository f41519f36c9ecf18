//===- StreamReader.cpp - Reads weights and scales back -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The interpreter checks the encoder with this, so it shares nothing with
// WeightStreams.cpp.
//
//===----------------------------------------------------------------------===//

#include "Npu.h"
#include "carina/EthosU/U85/FastWeights.h"
#include "carina/EthosU/WeightCodec.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u85;
using llvm::alignTo;
using llvm::ArrayRef;
using llvm::Expected;

namespace {
/// Works out where each weight stands, as if one decoder read them all.
class Locator {
public:
  Locator(const Variant &variant, const Kernel &kernel, Shape block);

  /// The place of a weight in the stream of its channel's decoder.
  int64_t locate(int64_t output, int64_t tap, int64_t input) const;

  int64_t decoders, inputs = 1;
  /// The length of each stream, and how much the fast decoder takes of one in
  /// turn.
  int64_t length = 0, turn = 0;

private:
  /// A tap's sub-kernel has `slots` places, behind the `before` of the others.
  struct Tap {
    int64_t before = 0, slots = 0, slot = 0;
  };
  void placeSubKernel(int64_t top, int64_t left);

  const Kernel &kernel;
  int64_t blockDepth, lanes = 16;
  int64_t inputBlock = 1, inputGroup = 1, inputRun = 1;
  int64_t tapGroup = 10, tapPitch = 10, allSlots = 0;
  std::vector<Tap> taps;
};
} // namespace

Locator::Locator(const Variant &variant, const Kernel &kernel, Shape block)
    : decoders(variant.weightDecoders), kernel(kernel), blockDepth(block.depth),
      taps(kernel.y.taps * kernel.x.taps) {
  bool isByte = kernel.ifmFormat.bits == 8, sparse = isSparse(kernel.traversal);
  if (kernel.kind == KernelKind::Depthwise) {
    lanes = variant.macs <= 256 && !isByte ? 8 : 16;
    tapPitch = variant.macs > 512               ? 16
               : variant.macs == 512 || !isByte ? 12
                                                : 10;
  } else {
    if (int64_t deepest = variant.macs <= 256 ? 8 : variant.macs / 32;
        blockDepth % deepest == 0)
      lanes = deepest;
    inputs = kernel.ifmDepth;
    inputRun = sparse ? 16 : 8;
    inputBlock = inputGroup = sparse && isByte ? 128 : 64;
    tapGroup = 1;
    if (isPartKernel(kernel.traversal)) {
      inputBlock = 16;
      inputGroup = sparse || isByte ? 16 : 8;
      tapGroup = !sparse && isByte ? 5 : 10;
    }
    tapPitch = tapGroup;
  }
  for (int64_t left = 0; left < kernel.x.taps; left += 8 / kernel.x.dilation)
    for (int64_t top = 0; top < kernel.y.taps; top += 8 / kernel.y.dilation)
      placeSubKernel(top, left);
  length =
      int64_t(alignTo(kernel.ofm.depth, lanes) * alignTo(inputs, inputGroup)) *
      allSlots / decoders;
  turn = lanes * inputGroup * tapGroup / decoders;
}

/// Taps are sorted by the phase of the stride, then by row, and then by column,
/// backward in every second row of a phase.
void Locator::placeSubKernel(int64_t top, int64_t left) {
  bool hasPhases = tapGroup > 1;
  int64_t down = hasPhases ? kernel.y.stride : 1,
          across = hasPhases ? kernel.x.stride : 1;
  std::vector<std::array<int64_t, 5>> sorted;
  for (int64_t y :
       llvm::seq(std::min(8 / kernel.y.dilation, kernel.y.taps - top)))
    for (int64_t x :
         llvm::seq(std::min(8 / kernel.x.dilation, kernel.x.taps - left)))
      sorted.push_back({y % down, x % across, y, y / down % 2 ? -x : x,
                        (top + y) * kernel.x.taps + left + x});
  llvm::sort(sorted);
  int64_t slots =
      llvm::divideCeilSigned(std::ssize(sorted), tapGroup) * tapPitch;
  for (int64_t rank : llvm::seq(std::ssize(sorted)))
    taps[sorted[rank].back()] = {allSlots, slots,
                                 rank / tapGroup * tapPitch + rank % tapGroup};
  allSlots += slots;
}

int64_t Locator::locate(int64_t output, int64_t tap, int64_t input) const {
  int64_t firstOutput = output / blockDepth * blockDepth,
          firstInput = input / inputBlock * inputBlock;
  auto allInputs = int64_t(alignTo(inputs, inputGroup));
  auto ownOutputs = int64_t(
      alignTo(std::min(blockDepth, kernel.ofm.depth - firstOutput), lanes));
  int64_t ownInputs = std::min(inputBlock, allInputs - firstInput);
  int64_t earlierInputs =
      output / blockDepth % 2 ? allInputs - firstInput - ownInputs : firstInput;
  output -= firstOutput;
  input -= firstInput;
  const Tap &own = taps[tap];
  int64_t start =
      (firstOutput * allInputs + ownOutputs * earlierInputs) * allSlots +
      ownOutputs * ownInputs * own.before +
      ((input / inputGroup * ownOutputs + output / lanes * lanes) * own.slots +
       own.slot * lanes) *
          inputGroup +
      input % inputGroup / inputRun * lanes * inputRun;
  int64_t lane = output % lanes / (4 * decoders) * 4 + output % 4;
  return start / decoders + lane * inputRun + input % inputRun;
}

Expected<std::vector<int16_t>> Npu::decodeWeights(const Kernel &kernel,
                                                  Shape block,
                                                  StreamList streams) const {
  Locator locator(variant, kernel, block);
  int64_t decoders = locator.decoders;
  std::vector<std::vector<int16_t>> sequences(decoders);
  if (isFast(kernel.traversal)) {
    auto merged = decodeFastWeights(streams.front(), locator.length * decoders);
    if (!merged)
      return merged.takeError();
    for (auto [index, weight] : llvm::enumerate(merged->values))
      sequences[index / locator.turn % decoders].push_back(weight);
  } else {
    for (auto [sequence, stream] : llvm::zip_equal(sequences, streams)) {
      if (llvm::Error error =
              decodeMlw(stream, locator.length).moveInto(sequence))
        return error;
      if (std::ssize(sequence) != locator.length)
        return makeError("it reads {0} weights from a stream of {1}",
                         locator.length, sequence.size());
    }
  }

  int64_t depth = kernel.ofm.depth, taps = kernel.y.taps * kernel.x.taps;
  std::vector<int16_t> weights(depth * taps * locator.inputs);
  for (int64_t output = 0; output < depth; ++output)
    for (int64_t tap = 0; tap < taps; ++tap)
      for (int64_t input = 0; input < locator.inputs; input += 8)
        std::copy_n(
            &sequences[output / 4 % decoders]
                      [locator.locate(output, tap, input)],
            std::min<int64_t>(8, locator.inputs - input),
            &weights[kernel.kind == KernelKind::Depthwise
                         ? tap * depth + output
                         : (output * taps + tap) * locator.inputs + input]);
  return weights;
}

/// A record has 8 bytes of bias and multiplier, and then the shift.
Expected<std::vector<ChannelScale>>
Npu::decodeScales(const Kernel &kernel, StreamList streams) const {
  using namespace llvm::support::endian;
  constexpr size_t recordBytes = 10;
  std::vector<ChannelScale> scales;
  for (ArrayRef<uint8_t> rest = streams.front();
       std::ssize(scales) < kernel.ofm.depth;
       rest = rest.drop_front(recordBytes)) {
    if (rest.size() < recordBytes)
      return makeError("it has no scale for channel {0}", scales.size());
    auto shift = uint8_t(rest[8] & 63);
    if (kernel.wideAccumulators)
      scales.push_back({llvm::SignExtend64<48>(read64le(rest.data())),
                        read16le(&rest[6]), shift});
    else
      scales.push_back(
          {int32_t(read32le(rest.data())), read32le(&rest[4]), shift});
  }
  return scales;
}
