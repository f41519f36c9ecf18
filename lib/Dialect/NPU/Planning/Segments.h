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

#include "Homes.h"

#include <deque>

namespace carina::npu {

/// Bytes in use at one time.
struct Usage {
  int64_t sram = 0;
  /// Differs from `sram` if the arena is in another memory.
  int64_t total = 0;

  Usage operator+(Usage other) const {
    return {sram + other.sram, total + other.total};
  }
  Usage operator-(Usage other) const {
    return {sram - other.sram, total - other.total};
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
  /// With the price of its further operations.
  double cycles = 0;
  /// What it needs beyond the tensors that are alive before it.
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

using Segments = std::vector<Segment>;

/// Adds `segment` unless one of the same layers is as good in every respect.
void addIfUseful(Segments &segments, const Segment &segment);

/// A network whose whole tensors have their homes.
class Setting {
public:
  Setting(CostModel &model, const PlannerOptions &options, Homes homes);

  int64_t getBytes(int tensor) const {
    return model.getBytes(tensor, homes[tensor].layout);
  }
  Usage getUsage(int tensor) const;
  /// The whole tensors that a layer is the first to write.
  Usage getNewUsage(int layer) const;
  /// The input that a layer on its own works in.
  std::optional<int> findInPlaceInput(int layer) const;

  CostModel &model;
  const PlannerOptions &options;
  const Network &network;
  Homes homes;
  /// The whole tensors alive between each layer and the one before it.
  std::vector<Usage> liveBefore;
};

/// All ways to run a network in one setting.
struct SegmentTable {
  Setting setting;
  /// For each layer, those that start at it. The layer on its own comes first.
  std::vector<llvm::SmallVector<const Segments *>> from;
};

/// What the order of a cascade's stripes comes to.
struct Sweep {
  struct Stripes {
    int32_t stage, rows, count;
  };

  /// How many stripes of each height the stages have, and in all.
  std::vector<Stripes> stripes;
  int64_t count = 0;
  /// For each layer, as in its plan.
  llvm::SmallVector<int64_t, 0> rollingRows;
  /// As in the plan that overwrites, and the bytes that this saves.
  int64_t overlap = 0, shared = 0;
};

/// By all that they depend on, which is little of a setting.
using Sweeps = std::map<llvm::SmallVector<int64_t, 0>, Sweep>;

/// Prices each segment once, however many settings it is part of.
class SegmentCatalogue {
public:
  SegmentCatalogue(CostModel &model, const PlannerOptions &options)
      : model(model), options(options) {}

  const SegmentTable &getTable(Homes homes);

private:
  CostModel &model;
  const PlannerOptions &options;
  std::deque<SegmentTable> tables;
  Sweeps sweeps;
  /// By first layer and last, -1 for a whole layer, and the homes of their
  /// tensors.
  std::map<std::tuple<int, int, std::string>, Segments> known;
};

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_SEGMENTS_H
