//===- Geometry.h - How the hardware divides a kernel -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U55_GEOMETRY_H
#define CARINA_LIB_ETHOSU_U55_GEOMETRY_H

#include "../Common/Pieces.h"
#include "carina/EthosU/U55/Variant.h"

namespace carina::ethosu::u55 {

/// The bias, multiplier and shift of one output channel.
constexpr int64_t kScaleRecordBytes = 10;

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

/// With fewer micro-blocks in height and width, the MACs wait for weights.
inline int64_t getMinMicroBlocks(const Variant &variant) {
  return variant.microBlock.depth;
}

} // namespace carina::ethosu::u55

#endif // CARINA_LIB_ETHOSU_U55_GEOMETRY_H
