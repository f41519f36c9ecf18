//===- Search.h - The trade-off between SRAM and cycles ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// For a given budget, the fastest sequence of segments is a shortest path. What
// it leaves free is then filled with constants. A leaner schedule leaves more,
// so several are tried in each budget.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_PLANNING_SEARCH_H
#define CARINA_LIB_DIALECT_NPU_PLANNING_SEARCH_H

#include "Prefetch.h"
#include "Schedules.h"

namespace carina::npu {

/// A schedule, and the SRAM in which its constants are fetched.
struct Candidate {
  std::shared_ptr<const Schedule> schedule;
  int64_t budget = 0;
  /// Unless 0, weights that the schedule reads in place are cut into slices of
  /// about so many bytes, so that those that have room can be fetched.
  int64_t sliceBytes = 0;
  /// From estimated weight sizes.
  double cycles = 0;
  /// The cycles, and the price of the commands.
  double cost = 0;
  double fileBytes = 0;
  Usage peak;
};

/// A candidate whose weights are encoded and whose buffers are allocated.
struct Outcome {
  Candidate candidate;
  Plan plan;
  Playback playback;
  /// In the arena and a dedicated SRAM together, as far as it is known.
  int64_t totalBytes = 0;
};

class Search {
public:
  Search(CostModel &model, const PlannerOptions &options, WeightCache &cache);

  /// The plan that needs the least SRAM, with no constants there.
  Outcome findSmallest();
  /// Layer by layer, in the least SRAM that leaves the layers' own weights the
  /// room that they gain from.
  Candidate findPlain();
  /// Layer by layer, in no more SRAM than the maps then take.
  Candidate findLean();
  /// Ever faster candidates, for a fixed, rising series of budgets up to
  /// `limit` or until `isEnough`. A higher limit only adds to them.
  std::vector<Candidate>
  climb(int64_t limit,
        llvm::function_ref<bool(llvm::ArrayRef<Candidate>, int64_t)> isEnough =
            {});

  /// Allocation ends early if it comes close to the bound and meets `limit`.
  Outcome realise(const Candidate &candidate, Room room, int64_t limit);
  /// With its cycles from real weight sizes, which a plan without a budget
  /// lacks.
  Plan finish(Outcome outcome);

private:
  using SchedulePtr = std::shared_ptr<const Schedule>;

  /// A candidate with its directions and real sizes, but no budget.
  struct Draft {
    SchedulePtr schedule;
    int64_t sliceBytes = 0;
    bool isEncoded = false;
    std::vector<LayerPlan> plans;
    Playback playback;
    /// What the playback's own buffers are allocated in.
    int64_t bytes = 0;
  };

  const Draft &getDraft(const Candidate &candidate);
  llvm::SmallVector<const SegmentTable *> getTables(int64_t budget);
  int64_t getNextBudget(int64_t budget, int64_t least, int64_t most) const;
  std::vector<LayerPlan> getLayers(const Candidate &candidate) const;
  Candidate evaluate(const SchedulePtr &schedule, int64_t budget,
                     int64_t sliceBytes);
  /// With slices to prefetch and without.
  Candidate evaluate(const SchedulePtr &schedule, int64_t budget);

  /// The memory that the objective is about.
  int64_t Usage::*axis;
  CostModel &model;
  const PlannerOptions &options;
  HomeFinder homes;
  SegmentCatalogue catalogue;
  StreamSizer sizer;
  /// The playbacks that were used last.
  std::deque<std::tuple<SchedulePtr, int64_t, Playback>> playbacks;
  /// The one that was realised last.
  std::optional<Draft> draft;
};

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_SEARCH_H
