//===- Prefetch.cpp - Fetching constants early ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Prefetch.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace carina;
using namespace carina::npu;
using Step = PrefetchProblem::Step;
using Stream = PrefetchProblem::Stream;

/// A transfer that saves less is not worth its commands.
constexpr double kMinSavedCycles = 64;
/// The most steps by which a transfer moves up. It bounds the work for each.
constexpr int64_t kMaxLead = 1024;

namespace {
class Prefetcher {
public:
  /// `contention` says for each step which share of it transfers fill.
  Prefetcher(const PrefetchProblem &problem, int64_t budget,
             std::vector<double> contention);

  Prefetches run();
  std::vector<double> getContention() const;

private:
  /// A transfer from step `first` to step `last`, whose reader then waits.
  struct Slot {
    int64_t first, last;
    double stall;
  };

  bool hasRoom(int64_t step, int64_t bytes) const {
    return liveBytes[step] + bytes <= budget;
  }
  double getIdle(int64_t step) const {
    return std::max(0.0, steps[step].cycles - steps[step].fetchCycles);
  }
  Slot findSlot(const Stream &stream) const;

  std::optional<Request> place(const Stream &stream);

  const PrefetchProblem &problem;
  std::vector<Step> steps;
  std::vector<double> contention, transferred;
  std::vector<int64_t> liveBytes;
  int64_t budget;
  /// The step in which the last transfer ends.
  int64_t cursor = 0;
  double stalls = 0;
};
} // namespace

Prefetcher::Prefetcher(const PrefetchProblem &problem, int64_t budget,
                       std::vector<double> contention)
    : problem(problem), steps(problem.steps), contention(std::move(contention)),
      transferred(steps.size()), budget(budget) {
  std::vector<Request> requests = problem.others;
  for (const Stream &stream : problem.streams)
    if (stream.savings.empty())
      requests.push_back(stream.copy);
  liveBytes = countLiveBytes(requests);
  liveBytes.resize(steps.size() + 1);
}

Prefetcher::Slot Prefetcher::findSlot(const Stream &stream) const {
  int64_t first = stream.copy.first;
  int64_t earliest = std::max(cursor, first - kMaxLead);
  while (first > earliest && !steps[first].isBarrier &&
         !steps[first - 1].isBarrier && hasRoom(first - 1, stream.copy.size))
    --first;
  Slot slot{first, std::max(first, cursor), stream.transferCycles};
  for (; slot.last < stream.firstUse; ++slot.last) {
    if (slot.last > slot.first && steps[slot.last].endsTransfers)
      slot = {slot.last, slot.last, stream.transferCycles};
    slot.stall = std::max(0.0, slot.stall - getIdle(slot.last));
    if (slot.stall == 0)
      break;
  }
  return slot;
}

std::optional<Request> Prefetcher::place(const Stream &stream) {
  Request copy = stream.copy;
  Slot slot = findSlot(stream);
  // Waiting for a transfer drains the pipeline.
  double stall =
      slot.stall > 0 ? slot.stall + steps[stream.firstUse].hiddenLatency : 0;
  bool isOptional = !stream.savings.empty();
  if (isOptional) {
    double saved = -stall;
    for (const auto &[step, saving] : stream.savings)
      saved += std::max(saving.cycles, contention[step] * saving.fetchCycles);
    if (saved < kMinSavedCycles ||
        !llvm::all_of(
            llvm::seq_inclusive(copy.first, copy.last),
            [&](int64_t step) { return hasRoom(step, copy.size); }))
      return std::nullopt;
    for (const auto &[step, saving] : stream.savings) {
      steps[step].cycles -= saving.cycles;
      steps[step].fetchCycles -= saving.fetchCycles;
    }
  }

  copy.first = std::min(slot.first, copy.first);
  int64_t end = isOptional ? copy.last + 1 : stream.copy.first;
  for (int64_t step = copy.first; step < end; ++step)
    liveBytes[step] += copy.size;
  double left = stream.transferCycles - slot.stall;
  for (int64_t step = std::max(slot.first, cursor); step <= slot.last; ++step) {
    double used = std::min(left, getIdle(step));
    steps[step].fetchCycles += used;
    transferred[step] += used;
    left -= used;
  }
  stalls += stall;
  if (stall > 0)
    steps[stream.firstUse].hiddenLatency = 0;
  cursor = slot.last;
  return copy;
}

Prefetches Prefetcher::run() {
  Prefetches result;
  for (const Stream &stream : problem.streams)
    result.copies.push_back(place(stream));
  result.cycles = stalls;
  for (const Step &step : steps)
    result.cycles += step.cycles;
  result.liveBytes = *llvm::max_element(liveBytes);
  return result;
}

std::vector<double> Prefetcher::getContention() const {
  std::vector<double> shares;
  for (auto [step, cycles] : llvm::enumerate(transferred))
    shares.push_back(cycles > 0 ? cycles / (cycles + getIdle(step)) : 0);
  return shares;
}

Prefetches npu::planPrefetches(const PrefetchProblem &problem, int64_t budget) {
  // An operation that reads constants in place is slowed by transfers beside
  // it. A first round shows where those are.
  Prefetcher trial(problem, budget, std::vector<double>(problem.steps.size()));
  trial.run();
  return Prefetcher(problem, budget, trial.getContention()).run();
}
