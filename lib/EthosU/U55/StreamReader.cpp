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

#include "carina/EthosU/WeightCodec.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u55;
using llvm::ArrayRef;
using llvm::Expected;

static constexpr int64_t kMaxStreamWeights = 1 << 28;

namespace {
/// The loops in which one core reads its weights.
struct ReadingOrder {
  /// The core's own output channels, and the input channels that each reads.
  int64_t outputs, inputs;
  Axis y, x;
  /// The channels of a block.
  int64_t outputBlock, inputBlock;
  /// The channels that are read at each tap, the inputs in groups.
  int64_t outputsPerTap, inputsPerTap, inputGroup;
  /// A sub-kernel is padded to a multiple of this many taps.
  int64_t tapMultiple;

  /// The taps of each sub-kernel, which spans at most 8 x 8 pixels. Those that
  /// only pad it are -1.
  std::vector<std::vector<int64_t>> getSubKernels() const {
    std::vector<std::vector<int64_t>> subKernels;
    int64_t height = 8 / y.dilation, width = 8 / x.dilation;
    for (int64_t top = 0; top < y.taps; top += height) {
      for (int64_t left = 0; left < x.taps; left += width) {
        std::vector<int64_t> &taps = subKernels.emplace_back();
        for (int64_t row : llvm::seq(top, std::min(top + height, y.taps)))
          for (int64_t column : llvm::seq(left, std::min(left + width, x.taps)))
            taps.push_back(row * x.taps + column);
        taps.resize(llvm::alignTo(taps.size(), tapMultiple), -1);
      }
    }
    return subKernels;
  }

  /// Calls `visit(output, tap, input)` for each group of `inputGroup` weights.
  template <typename Visitor>
  void forEachGroup(Visitor visit) const {
    auto visitTap = [&](int64_t output, int64_t tap, int64_t input) {
      for (int64_t group = 0; group < inputsPerTap; group += inputGroup)
        for (int64_t lane = 0; lane < outputsPerTap; ++lane)
          visit(output + lane, tap, input + group);
    };
    std::vector<std::vector<int64_t>> subKernels = getSubKernels();
    for (int64_t o = 0; o < outputs; o += outputBlock)
      for (int64_t i = 0; i < inputs; i += inputBlock)
        for (ArrayRef<int64_t> taps : subKernels)
          for (int64_t input = i; input < std::min(i + inputBlock, inputs);
               input += inputsPerTap)
            for (int64_t output = o;
                 output < std::min(o + outputBlock, outputs);
                 output += outputsPerTap)
              for (int64_t tap : taps)
                visitTap(output, tap, input);
  }
};
} // namespace

static ReadingOrder getOrder(const Variant &variant, const Kernel &kernel,
                             Shape block, int64_t outputs) {
  bool isPartKernel = kernel.traversal == Traversal::PartKernel;
  int64_t bits = kernel.ifmFormat.bits;
  int64_t inputBlock = isPartKernel || bits == 16 ? 16 : 32;
  ReadingOrder order{.outputs = outputs,
                     .inputs = kernel.ifmDepth,
                     .y = kernel.y,
                     .x = kernel.x,
                     .outputBlock =
                         std::max<int64_t>(block.depth / variant.cores, 1),
                     .inputBlock = inputBlock,
                     .outputsPerTap = variant.microBlock.depth,
                     .inputsPerTap = inputBlock,
                     .inputGroup = 8,
                     .tapMultiple = 1};
  if (kernel.kind == KernelKind::Depthwise) {
    order.inputs = order.inputsPerTap = order.inputGroup = 1;
    order.tapMultiple = 4;
  } else if (isPartKernel) {
    order.inputsPerTap = order.inputGroup;
    order.tapMultiple = bits == 16 ? 2 : 4;
  }
  return order;
}

/// The cores take turns at the output channels.
Expected<std::vector<int16_t>> Npu::decodeWeights(const Kernel &kernel,
                                                  Shape block,
                                                  StreamList streams) const {
  bool isDepthwise = kernel.kind == KernelKind::Depthwise;
  int64_t cores = variant.cores, depth = kernel.ofm.depth;
  int64_t taps = kernel.y.taps * kernel.x.taps;
  std::vector<int16_t> weights(depth * taps *
                               (isDepthwise ? 1 : kernel.ifmDepth));
  for (int64_t core = 0; core < std::min(cores, depth); ++core) {
    auto stream = decodeMlw(streams[core], kMaxStreamWeights);
    if (!stream)
      return stream.takeError();
    ReadingOrder order =
        getOrder(variant, kernel, block, llvm::divideCeil(depth - core, cores));
    int64_t end = 0;
    order.forEachGroup([&](int64_t output, int64_t tap, int64_t first) {
      int64_t start = std::exchange(end, end + order.inputGroup);
      if (tap < 0 || output >= order.outputs || first >= order.inputs ||
          end > std::ssize(*stream))
        return;
      int64_t channel = output * cores + core;
      std::copy_n(&(*stream)[start],
                  std::min(order.inputGroup, order.inputs - first),
                  &weights[isDepthwise ? tap * depth + channel
                                       : (channel * taps + tap) * order.inputs +
                                             first]);
    });
    if (end != std::ssize(*stream))
      return makeError("it reads {0} weights from a stream of {1}", end,
                       stream->size());
  }
  return weights;
}

/// A record is 40 bits of bias, 32 of multiplier and 6 of shift.
Expected<std::vector<ChannelScale>>
Npu::decodeScales(const Kernel &kernel, StreamList streams) const {
  using namespace llvm::support::endian;
  constexpr size_t recordBytes = 10;
  std::vector<ChannelScale> scales;
  for (int64_t channel = 0; channel < kernel.ofm.depth; ++channel) {
    ArrayRef<uint8_t> stream = streams[channel % variant.cores];
    size_t start = channel / variant.cores * recordBytes;
    if (start + recordBytes > stream.size())
      return makeError("it has no scale for channel {0}", channel);
    scales.push_back({llvm::SignExtend64(read64le(&stream[start]), 40),
                      read32le(&stream[start + 5]),
                      uint8_t(stream[start + 9] & 63)});
  }
  return scales;
}
