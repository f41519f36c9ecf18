//===- WeightStreams.h - Weight and scale streams ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_WEIGHTSTREAMS_H
#define CARINA_ETHOSU_WEIGHTSTREAMS_H

#include "carina/EthosU/Kernel.h"

#include <vector>

namespace carina::ethosu {

/// A view of the weights of a convolution, indexed [output][y][x][input], or of
/// a depthwise convolution, indexed [y][x][output].
struct WeightTensor {
  llvm::ArrayRef<int8_t> values;
  bool depthwise = false;
  int64_t outputs = 1;
  int64_t height = 1;
  int64_t width = 1;
  /// 1 if depthwise.
  int64_t inputs = 1;
  /// Subtracted from every value.
  int64_t zeroPoint = 0;
};

/// Everything but the accelerator that the order of the weights depends on.
struct WeightOrder {
  int64_t blockDepth = 16;
  Traversal traversal = Traversal::DepthFirst;
  int64_t ifmBits = 8;
  int64_t dilationY = 1;
  int64_t dilationX = 1;

  auto operator<=>(const WeightOrder &) const = default;
};

/// One core's share of the output channels [begin, end) of an operation.
struct StreamChannels {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t core = 0;
};

/// The weights in the order that the core consumes them, with its padding.
std::vector<int16_t> orderWeights(const Accelerator &accelerator,
                                  const WeightTensor &weights,
                                  const WeightOrder &order,
                                  StreamChannels channels);

/// Orders and compresses. Empty if the core has no channel.
std::vector<uint8_t> encodeWeightStream(const Accelerator &accelerator,
                                        const WeightTensor &weights,
                                        const WeightOrder &order,
                                        StreamChannels channels);

/// The length of all weights as one stream, estimated from their histogram in
/// a small fraction of the time that encoding takes.
int64_t estimateWeightBytes(const Accelerator &accelerator,
                            const WeightTensor &weights,
                            const WeightOrder &order);

/// What turns one output channel's accumulator into its result.
struct ChannelScale {
  int64_t bias = 0;
  uint32_t multiplier = 1;
  uint8_t shift = 0;
};

constexpr int64_t kScaleRecordBytes = 10;

/// The core's records out of `scales`, which has one entry for each output
/// channel. Padded to 16 bytes, and empty if the core has no channel.
std::vector<uint8_t> encodeScaleStream(const Accelerator &accelerator,
                                       llvm::ArrayRef<ChannelScale> scales,
                                       StreamChannels channels);

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_WEIGHTSTREAMS_H
