//===- Prefetch.h - Fetching constants early --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Early layers compute much and have few weights, and late ones the reverse. So
// the memory of the constants idles at first and is waited for later, unless
// free SRAM is filled ahead.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_PLANNING_PREFETCH_H
#define CARINA_DIALECT_NPU_PLANNING_PREFETCH_H

#include "carina/EthosU/Timing.h"
#include "carina/Support/Allocator.h"

namespace carina::npu {

/// The part of an operation's latency that an overlap is likely to hide. One of
/// a few blocks has to wait for all of its input.
inline double getHiddenLatency(const ethosu::KernelCycles &cycles) {
  return cycles.getBusy() > cycles.latency ? 0.75 * cycles.latency : 0;
}

struct PrefetchProblem {
  struct Step {
    double cycles = 0;
    /// For how long it keeps the memory of the constants busy.
    double fetchCycles = 0;
    /// How much longer it takes if it cannot overlap the step before.
    double hiddenLatency = 0;
    /// Whether transfers must end before it, since another one is needed then.
    bool endsTransfers = false;
    /// Whether none may start before it for a later step.
    bool isBarrier = false;
  };

  /// Weights or scales.
  struct Stream {
    /// The copy in SRAM, from the step during which it arrives.
    Request copy;
    int64_t firstUse = 0;
    double transferCycles = 0;
    /// For a stream that is read where it is: the steps that do so, and by how
    /// much a copy would lower their two times.
    std::vector<std::pair<int64_t, Step>> savings;
  };

  std::vector<Step> steps;
  /// In the order of their first uses.
  std::vector<Stream> streams;
  /// The other buffers in SRAM.
  std::vector<Request> others;
};

struct Prefetches {
  /// For each stream. Empty for one that stays where it is.
  std::vector<std::optional<Request>> copies;
  /// An estimate of the whole run.
  double cycles = 0;
  /// The most bytes that are alive at once.
  int64_t liveBytes = 0;
};

/// Starts each transfer, in order, as early as the one before it and
/// `budget` bytes of SRAM allow.
Prefetches planPrefetches(const PrefetchProblem &problem, int64_t budget);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_PLANNING_PREFETCH_H
