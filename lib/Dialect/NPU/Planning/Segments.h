//===- Segments.h - The ways to run some layers -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A plan cuts the layers into segments, each a single layer or a cascade. Only
// whole feature maps cross a cut, so segments can be priced one by one.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_PLANNING_SEGMENTS_H
#define CARINA_LIB_DIALECT_NPU_PLANNING_SEGMENTS_H

#include "CostModel.h"

namespace carina::npu {

/// Bytes in use at one time.
struct Usage {
  int64_t sram = 0;
  /// Differs from `sram` if the arena is in another memory.
  int64_t total = 0;

  Usage operator+(Usage other) const {
    return {sram + other.sram, total + other.total};
  }
  bool fitsIn(Usage other) const {
    return sram <= other.sram && total <= other.total;
  }
  static Usage inSram(int64_t bytes) { return {bytes, bytes}; }
  static Usage max(Usage lhs, Usage rhs) {
    return {std::max(lhs.sram, rhs.sram), std::max(lhs.total, rhs.total)};
  }
};

/// One way to run some consecutive layers.
struct Segment {
  llvm::SmallVector<LayerPlan, 1> layers;
  double cycles = 0;
  /// Everything alive while it runs, other layers' tensors too.
  Usage usage;
  /// The part of `usage` that holds weights and scales, and is an estimate.
  int64_t stagedBytes = 0;

  /// The weights and scales that it cannot start without, and the part of
  /// `cycles` spent waiting for them.
  int64_t leadBytes = 0;
  double leadCycles = 0;
  /// How long its last operation leaves the memory of the constants idle.
  double idleCycles = 0;
};

/// For each layer, the segments worth considering that start at it. With a
/// dedicated SRAM, whole tensors above `spillAbove` bytes stay in the arena.
std::vector<std::vector<Segment>>
enumerateSegments(CostModel &model, const PlannerOptions &options,
                  int64_t spillAbove);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_SEGMENTS_H
