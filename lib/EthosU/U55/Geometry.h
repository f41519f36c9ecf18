//===- Geometry.h - How the hardware divides a kernel -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U55_GEOMETRY_H
#define CARINA_LIB_ETHOSU_U55_GEOMETRY_H

#include "carina/EthosU/U55/Variant.h"

#include <algorithm>

namespace carina::ethosu::u55 {

/// For positive numbers, and signed so that it mixes with shapes.
constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }

/// A larger window is worked off in several sub-kernels.
constexpr int64_t kMaxSubKernelExtent = 8;
/// The input channels that the MAC array takes at once.
constexpr int64_t kInputGroup = 8;
/// The bias, multiplier and shift of one output channel.
constexpr int64_t kScaleRecordBytes = 10;

constexpr int64_t getMaxSubKernelTaps(int64_t dilation) {
  return std::max<int64_t>(1, kMaxSubKernelExtent / dilation);
}

/// The input channels that a convolution holds in SHRAM at once.
constexpr int64_t getMaxIfmBlockDepth(Traversal traversal, int64_t ifmBits) {
  return traversal == Traversal::PartKernel || ifmBits == 16 ? 16 : 32;
}

/// The taps that the MAC array takes at once.
constexpr int64_t getTapsPerStep(bool depthwise, Traversal traversal,
                                 int64_t ifmBits) {
  if (depthwise)
    return 4;
  if (traversal == Traversal::DepthFirst)
    return 1;
  return ifmBits == 16 ? 2 : 4;
}

/// Cuts `total` into pieces of `size` and a rest, and calls `visit` with the
/// size and the number of each sort.
template <typename Visitor>
void forEachPiece(int64_t total, int64_t size, Visitor visit) {
  if (total <= size)
    return visit(total, 1);
  visit(size, total / size);
  if (int64_t rest = total % size)
    visit(rest, 1);
}

/// Calls `visit` with the taps and the number of each sort of sub-kernel.
template <typename Visitor>
void forEachSubKernel(const Axis &y, const Axis &x, Visitor visit) {
  forEachPiece(y.taps, getMaxSubKernelTaps(y.dilation),
               [&](int64_t height, int64_t m) {
                 forEachPiece(x.taps, getMaxSubKernelTaps(x.dilation),
                              [&](int64_t width, int64_t n) {
                                visit(height * width, m * n);
                              });
               });
}

/// Sums `getCycles`, a function of a block's micro-blocks in height and width,
/// over all positions of the block.
template <typename Function>
int64_t sumOverPositions(const Shape &ofm, Shape block, Shape microBlock,
                         Function getCycles) {
  int64_t sum = 0;
  forEachPiece(ofm.height, block.height, [&](int64_t height, int64_t rows) {
    forEachPiece(ofm.width, block.width, [&](int64_t width, int64_t columns) {
      sum += rows * columns *
             getCycles(ceilDiv(height, microBlock.height) *
                       ceilDiv(width, microBlock.width));
    });
  });
  return sum;
}

/// With fewer micro-blocks in height and width, the MACs wait for weights.
inline int64_t getMinMicroBlocks(const Variant &variant) {
  return variant.microBlock.depth;
}

} // namespace carina::ethosu::u55

#endif // CARINA_LIB_ETHOSU_U55_GEOMETRY_H
