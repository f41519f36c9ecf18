//===- Planner.h - Schedules under an SRAM limit ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Stripes, blocks, weight buffers and feature maps compete for the same SRAM,
// so they are chosen together.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_PLANNER_H
#define CARINA_DIALECT_NPU_PLANNING_PLANNER_H

#include "carina/Dialect/NPU/Planning/Plan.h"

#include <variant>

namespace carina::npu {

struct Plan {
  std::vector<LayerPlan> layers;
  /// The SRAM that later passes may fill. Allocating the plan's own buffers
  /// takes no more than this.
  int64_t sramBudget = 0;
  /// How far that may grow for the sake of speed, if there is a bound.
  std::optional<int64_t> sramLimit;
  /// The lowest limit that any plan meets.
  int64_t leastSram = 0;
};

/// Why no plan meets the limit.
struct Shortfall {
  struct LiveTensor {
    int tensor = 0;
    int64_t bytes = 0;
    /// Not 0 if only that many rows of it are held.
    int64_t rollingRows = 0;
  };

  /// The smallest limit that a plan meets.
  int64_t smallestLimit = 0;
  /// What is alive at that plan's peak, largest first.
  std::vector<LiveTensor> peak;
};

std::variant<Plan, Shortfall> makePlan(const Network &network,
                                       const ethosu::Accelerator &accelerator,
                                       const ethosu::System &system,
                                       const PlannerOptions &options,
                                       WeightCache &cache);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_PLANNER_H
