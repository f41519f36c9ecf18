//===- Geometry.h - How the U85 divides a kernel ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U85_GEOMETRY_H
#define CARINA_LIB_ETHOSU_U85_GEOMETRY_H

#include "../Common/Pieces.h"
#include "carina/EthosU/U85/Variant.h"
#include "carina/EthosU/WeightStreams.h"

#include <optional>

namespace carina::ethosu::u85 {

/// An operation as the hardware computes it, which is before any transposition.
struct Form {
  Shape ofm, block;
  const MicroBlock *micro = nullptr;
  /// Whether the rows of a single column are taken for the columns of one row.
  /// A block that is one column wide asks for that.
  bool isTurned = false;
};

/// A pool transposes narrow elements, and an addition wide ones.
inline bool usesAccumulators(const Kernel &kernel) {
  return !isElementwise(kernel.kind) && !isResize(kernel.kind) &&
         !isTransfer(kernel.kind) &&
         (kernel.kind != KernelKind::Transpose || kernel.ifmFormat.bits < 32);
}

/// Nothing if no micro-block serves the operation with that block.
std::optional<Form> getForm(const Variant &variant, const Kernel &kernel,
                            Shape block);

/// The depth of the micro-block of a convolution, or of an operation on each
/// channel. A convolution has the deep ones only if they divide its block.
inline int64_t getMicroDepth(const Variant &variant, bool readsAll,
                             int64_t bits, int64_t blockDepth) {
  if (variant.macs <= 256)
    return readsAll || bits > 8 ? 8 : kBrickDepth;
  int64_t deep = variant.microBlocks.front().shape.depth;
  return readsAll && blockDepth % deep == 0 ? deep : kBrickDepth;
}

/// The input channels that one job of a convolution takes.
constexpr int64_t getSliceDepth(Traversal traversal, int64_t bits) {
  if (isPartKernel(traversal))
    return 16;
  if (isSparse(traversal))
    return bits == 8 ? 128 : 64;
  return bits == 32 ? 32 : 64;
}

/// What one job's input takes of the input buffer, and a block of the
/// accumulators.
int64_t countInputBytes(const Kernel &kernel, const Form &form);
inline int64_t countAccumulatorBytes(const Kernel &kernel, Shape block) {
  return block.height * block.width * roundUp(block.depth, kBrickDepth) *
         (kernel.wideAccumulators ? 8 : 4);
}

constexpr int64_t kFastHeaderBytes = 32;

/// The sizes of the loops in which the weights are consumed.
struct WeightLoops {
  WeightLoops(const Variant &variant, bool isDepthwise,
              const WeightOrder &order)
      : outputs(getMicroDepth(variant, !isDepthwise, order.ifmBits,
                              order.blockDepth)) {
    bool sparse = isSparse(order.traversal), is16Bit = order.ifmBits == 16;
    if (isDepthwise) {
      idleTaps = variant.macs >= 1024             ? 6
                 : variant.macs == 512 || is16Bit ? 2
                                                  : 0;
      return;
    }
    slice = group = getSliceDepth(order.traversal, order.ifmBits);
    run = sparse ? 2 * kInputGroup : kInputGroup;
    if (!isPartKernel(order.traversal))
      taps = 1;
    else if (!sparse && is16Bit)
      group = kInputGroup;
    else if (!sparse)
      taps = 5;
  }

  /// The places that a sub-kernel of so many taps has in the stream.
  int64_t countSlots(int64_t count) const {
    return ceilDiv(count, taps) * (taps + idleTaps);
  }

  /// The weights of all streams together, with their padding.
  int64_t countWeights(int64_t depth, int64_t inputs, const Axis &y,
                       const Axis &x) const {
    int64_t slots = 0;
    forEachSubKernel(y, x, [&](int64_t size, int64_t count) {
      slots += countSlots(size) * count;
    });
    return roundUp(depth, outputs) * roundUp(inputs, group) * slots;
  }

  /// Output channels come a micro-block at a time, and input channels in slices
  /// of groups of runs.
  int64_t outputs, slice = 1, group = 1, run = 1;
  /// Taps come in groups, each of which may be followed by idle ones.
  int64_t taps = 10, idleTaps = 0;
};

} // namespace carina::ethosu::u85

#endif // CARINA_LIB_ETHOSU_U85_GEOMETRY_H
