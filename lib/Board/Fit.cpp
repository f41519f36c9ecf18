//===- Fit.cpp - A system from measured cycles ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A layer takes as long as the slowest of several units, so the error has flats
// and ridges that mislead a gradient. This takes random steps that shrink.
//
//===----------------------------------------------------------------------===//

#include "carina/Board/Counters.h"

#include <cmath>
#include <random>

using namespace carina;
using namespace carina::board;
using ethosu::System;

/// For each port, the logarithms of the factors on its bandwidth, its two
/// latencies and its requests in flight.
using Changes = std::array<double, 8>;

/// The trials take about half a minute at most, unless the least number does.
static constexpr int64_t kLeastTrials = 250, kMostTrials = 2400,
                         kEffort = int64_t(1) << 28;
static constexpr int kRounds = 2;
static constexpr double kFirstStep = 1, kLastStep = 0.03;
/// What a change costs, so that what the log says nothing of stays as it is.
static constexpr double kInertia = 2e-6;

static System adjust(System system, const Changes &changes) {
  // Lets a latency of 0 grow.
  constexpr double kOffset = 4, kMaxLatency = 4096, kMaxRequests = 64,
                   kLeastScale = 1.0 / 1024;
  for (auto [port, memory] : llvm::enumerate(system.ports)) {
    const double *own = &changes[4 * port];
    if (memory.beatsPerPulse && own[0] != 0) {
      memory.clockScale = double(memory.beatsPerPulse) /
                          double(memory.pulseOn + memory.pulseOff);
      memory.pulseOn = memory.pulseOff = memory.beatsPerPulse = 0;
    }
    if (own[0] != 0)
      memory.clockScale = std::clamp(
          std::round(1e4 * memory.clockScale * std::exp(own[0])) / 1e4,
          kLeastScale, std::max(memory.clockScale, 1.0));
    for (auto [latency, change] : {std::pair(&memory.readLatency, own[1]),
                                   {&memory.writeLatency, own[2]}})
      *latency = std::llround(
          std::clamp((double(*latency) + kOffset) * std::exp(change) - kOffset,
                     0.0, kMaxLatency));
    for (int64_t *requests : {&memory.maxReads, &memory.maxWrites})
      if (*requests && own[3] != 0)
        *requests = std::llround(std::clamp(
            double(*requests) * std::exp(own[3]), 1.0, kMaxRequests));
  }
  // An .ini file describes each kind of memory once.
  if (system.ports[0].kind == system.ports[1].kind)
    system.ports[1] = system.ports[0];
  return system;
}

namespace {
class Search {
public:
  explicit Search(llvm::function_ref<double(const Changes &)> getError)
      : getError(getError), least(getError(best)) {}

  /// Far from the truth, another unit hides a memory, and no small step helps.
  void leap();
  void wander(int64_t trials, std::mt19937 &random);
  /// Takes back the changes that bring next to nothing.
  void prune();

  Changes best = {};

private:
  bool attempt(const Changes &changes, double slack = 0);

  llvm::function_ref<double(const Changes &)> getError;
  double least;
};
} // namespace

bool Search::attempt(const Changes &changes, double slack) {
  double error = getError(changes);
  if (error >= least + slack)
    return false;
  best = changes;
  least = error;
  return true;
}

void Search::leap() {
  const Changes start = best;
  for (double faster : {-1.0, 1.0, 2.0, 4.0}) {
    Changes next = start;
    for (auto [index, change] : llvm::enumerate(next))
      change += index % 4 == 1 || index % 4 == 2 ? -faster : faster;
    attempt(next);
  }
  for (size_t index : {4, 0, 5, 1, 2, 6, 7, 3}) {
    for (double change : {-2.0, -1.0, -0.4, 0.0, 0.4, 1.0, 2.0}) {
      Changes next = best;
      next[index] = change;
      attempt(next);
    }
  }
}

void Search::wander(int64_t trials, std::mt19937 &random) {
  for (int64_t trial = 0; trial < trials; ++trial) {
    double size = kFirstStep * std::pow(kLastStep / kFirstStep,
                                        double(trial) / double(trials));
    Changes step = {};
    for (uint32_t moves = 1 + random() % 3; moves > 0; --moves) {
      double &part = step[random() % step.size()];
      part = size * (2 * double(random()) / double(std::mt19937::max()) - 1);
    }
    for (Changes next = best;; ++trial) {
      std::ranges::transform(best, step, next.begin(), std::plus());
      if (!attempt(next))
        break;
    }
  }
}

void Search::prune() {
  for (size_t index = 0; index < best.size(); ++index) {
    Changes without = best;
    without[index] = 0;
    attempt(without, kInertia);
  }
}

void Comparison::fit() {
  const System &given = analysis->report.system;
  auto getError = [&](const Changes &changes) {
    // Long layers count for more, and the whole model for as much as they all.
    std::array<double, 2> sums = {}, weights = {};
    for (const auto &[layer, counters] : estimate(adjust(given, changes))) {
      double measured = std::max(log.rows.at(layer).counters.front(), 1.0);
      sums[layer >= 0] +=
          std::sqrt(measured) *
          std::pow(std::log(std::max(counters.front(), 1.0) / measured), 2);
      weights[layer >= 0] += std::sqrt(measured);
    }
    double error = sums[0] / weights[0] + sums[1] / std::max(weights[1], 1.0);
    for (double change : changes)
      error += kInertia * change * change;
    return error;
  };
  Search search(getError);
  // A fixed seed gives the same file for the same log.
  std::mt19937 random(log.rows.size());
  int64_t trials = std::clamp(kEffort / (1 + analysis->report.estimate.effort),
                              kLeastTrials, kMostTrials);
  for (int round = 0; round < kRounds; ++round) {
    search.leap();
    search.wander(trials / kRounds, random);
  }
  search.prune();
  fitted = adjust(given, search.best);
  fitted->name = "Fitted";
  after = estimate(*fitted);
}
