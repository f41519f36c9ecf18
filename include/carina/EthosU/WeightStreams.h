//===- WeightStreams.h - Weight and scale streams ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_WEIGHTSTREAMS_H
#define CARINA_ETHOSU_WEIGHTSTREAMS_H

#include "carina/EthosU/Kernel.h"

#include "llvm/ADT/ArrayRef.h"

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
  int64_t strideY = 1;
  int64_t strideX = 1;

  auto operator<=>(const WeightOrder &) const = default;
};

inline WeightOrder getWeightOrder(const Kernel &kernel, int64_t blockDepth,
                                  Traversal traversal) {
  return {blockDepth,        traversal,         kernel.ifmFormat.bits,
          kernel.y.dilation, kernel.x.dilation, kernel.y.stride,
          kernel.x.stride};
}

/// One of the streams that share the output channels [begin, end) of an
/// operation.
struct StreamChannels {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t stream = 0;
};

/// What turns one output channel's accumulator into its result.
struct ChannelScale {
  int64_t bias = 0;
  uint32_t multiplier = 1;
  uint8_t shift = 0;
};

/// Streams back to back: for each depth slice, all that share its channels.
struct Streams {
  std::vector<uint8_t> bytes;
  /// Where each stream begins, and where the last one ends.
  std::vector<int64_t> bounds = {0};

  void append(llvm::ArrayRef<uint8_t> stream) {
    bytes.insert(bytes.end(), stream.begin(), stream.end());
    bounds.push_back(bytes.size());
  }
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_WEIGHTSTREAMS_H
