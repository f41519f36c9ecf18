//===- Planner.cpp - Schedules under an SRAM limit ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Planner.h"

#include "Search.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// A larger plan must be this much faster than a smaller one. The margin also
/// keeps errors of the estimates from reversing their order.
constexpr double kMinSpeedUp = 1.01;

/// However many spare cycles it has, Size takes at most this multiple of
/// `Search::findLean`.
constexpr double kMaxSizeSlowdown = 2.5;
/// By how much real weight sizes may take a small plain plan above its
/// estimate.
constexpr int64_t kPlainSlackBytes = 128;
/// However small a file is, it may grow by this share of the memory saved, up
/// to so many bytes.
constexpr double kFileSlackShare = 0.25, kMaxFileSlack = 48 << 10;
/// How many plans Size encodes and allocates before it takes the best of them.
constexpr int kMaxTrials = 12;

/// Free bytes may be too scattered for all that a candidate fetches. Then it
/// gets less room for that, until `isGood` or little is left to take away.
static void realise(Search &search, const Candidate &candidate, int64_t limit,
                    llvm::function_ref<bool(Outcome)> isGood) {
  // In percent of its peak.
  constexpr Room kRetreats[] = {{100, 85}, {100, 50}, {95, 50}, {85, 50}, {50}};
  if (isGood(search.realise(candidate, {candidate.budget}, limit)))
    return;
  int64_t full = std::min(candidate.budget, candidate.peak.sram);
  for (Room share : kRetreats)
    if (isGood(search.realise(
            candidate, {full * share.bytes / 100, full * share.ahead / 100},
            limit)))
      return;
}

/// The fastest plan that looks as if it took at most `peak` bytes and really
/// takes at most `limit`, if it beats `best`.
static Outcome findWithin(Search &search, const Candidate &plain, int64_t peak,
                          int64_t limit, Outcome best) {
  // A candidate may leave some of its budget unused.
  std::vector<Candidate> curve = search.climb(peak + peak / 16);
  curve.insert(
      std::ranges::upper_bound(curve, plain.budget, {}, &Candidate::budget),
      plain);
  std::vector<Candidate> stairs{best.candidate};
  for (Candidate &candidate : curve)
    if (candidate.cost * kMinSpeedUp < stairs.back().cost &&
        candidate.cycles < stairs.back().cycles)
      stairs.push_back(std::move(candidate));

  for (const Candidate &candidate : llvm::reverse(llvm::drop_begin(stairs))) {
    if (best.plan.cycles <= candidate.cycles)
      break;
    if (candidate.peak.sram > peak)
      continue;
    bool isWhole = true;
    realise(search, candidate, limit, [&](Outcome outcome) {
      bool fits = outcome.plan.sramBudget <= limit;
      isWhole &= fits;
      if (fits && outcome.plan.cycles < best.plan.cycles)
        best = std::move(outcome);
      return fits;
    });
    if (isWhole)
      break;
  }
  return best;
}

/// Without a grant, the limit is what the plain plan takes.
static Outcome findFast(Search &search, int64_t limit, Outcome smallest) {
  Candidate plain = search.findPlain();
  if (limit < kUnlimited)
    return findWithin(search, plain, limit, limit, std::move(smallest));
  int64_t peak = std::max(plain.peak.sram, smallest.plan.sramBudget);
  return findWithin(search, plain, peak, peak + peak / 100 + kPlainSlackBytes,
                    std::move(smallest));
}

/// The best plan for Size within `limit`, if it beats `best`.
static Outcome findSmall(Search &search, const SizeTrade &trade, int64_t limit,
                         Outcome best) {
  Candidate lean = search.findLean();
  double usualCycles = lean.cycles * trade.slowdown;
  double maxCycles =
      std::min(usualCycles + trade.spareCycles, lean.cycles * kMaxSizeSlowdown);
  auto getFileExcess = [&](const Candidate &candidate) {
    double slack =
        std::min(kMaxFileSlack, kFileSlackShare * double(lean.peak.total -
                                                         candidate.peak.total));
    return std::max(0.0, candidate.fileBytes -
                             std::max(lean.fileBytes * trade.fileGrowth,
                                      lean.fileBytes + slack));
  };
  // Lower is better. Of plans that are too slow, the fastest is.
  auto getScore = [&](const Candidate &candidate, int64_t bytes,
                      double cycles) {
    return std::array{std::max(cycles, maxCycles), getFileExcess(candidate),
                      double(bytes) * std::pow(cycles, trade.exponent) *
                          std::pow(std::max(1.0, cycles / usualCycles),
                                   trade.spareExponent - trade.exponent)};
  };
  auto predict = [&](const Candidate &candidate) {
    return getScore(candidate, candidate.peak.total, candidate.cycles);
  };
  // The smallest plan is known to allocate well, and has room beside its peak.
  Candidate filled = best.candidate;
  filled.budget = filled.peak.sram;
  realise(search, filled, limit, [&](Outcome outcome) {
    bool fits = outcome.plan.sramBudget <= best.plan.sramBudget;
    if (fits && outcome.plan.cycles < best.plan.cycles)
      best = std::move(outcome);
    return fits;
  });
  auto bestScore = getScore(best.candidate, best.totalBytes, best.plan.cycles);
  // Far above a plan that is fast enough, no gain in speed makes up for the
  // bytes.
  std::vector<Candidate> candidates = search.climb(
      kUnlimited, [&](llvm::ArrayRef<Candidate> curve, int64_t budget) {
        const auto *first = llvm::find_if(curve, [&](auto &candidate) {
          return candidate.cycles <= maxCycles && getFileExcess(candidate) == 0;
        });
        return first != curve.end() && budget > first->peak.total * 5 / 4;
      });
  llvm::erase_if(candidates, [&](auto &own) { return own.peak.sram > limit; });
  std::ranges::stable_sort(candidates, {}, predict);

  // Real sizes and fragmentation may make a plan worse than it looked.
  auto consider = [&](const Candidate &candidate, Outcome outcome) {
    // The estimate of its cycles has been accepted already.
    auto score = getScore(candidate, outcome.totalBytes, outcome.plan.cycles);
    if (outcome.plan.cycles <= candidate.cycles * 1.03)
      score.front() = predict(candidate).front();
    if (outcome.plan.sramBudget <= limit && score < bestScore) {
      best = std::move(outcome);
      bestScore = score;
    }
  };
  llvm::ArrayRef<Candidate> rest = candidates;
  auto mayWin = [&] {
    return !rest.empty() && predict(rest.front()) < bestScore;
  };
  bool isAsPredicted = false;
  for (int trials = 0; !isAsPredicted && trials < kMaxTrials && mayWin();) {
    const Candidate &candidate = rest.consume_front();
    realise(search, candidate, limit, [&](Outcome outcome) {
      isAsPredicted = outcome.plan.sramBudget <= limit &&
                      outcome.totalBytes <= candidate.peak.total * 101 / 100;
      consider(candidate, std::move(outcome));
      return ++trials >= kMaxTrials || isAsPredicted;
    });
  }
  for (int64_t trials = 0; trials < trade.furtherTrials && mayWin(); ++trials) {
    const Candidate &candidate = rest.consume_front();
    consider(candidate, search.realise(candidate, {candidate.budget}, limit));
  }
  return best;
}

static Shortfall explain(const Network &network, const Outcome &smallest) {
  const Playback &playback = smallest.playback;
  std::vector<int64_t> liveBytes = countLiveBytes(playback.buffers);
  int64_t step = llvm::max_element(liveBytes) - liveBytes.begin();
  Shortfall shortfall{smallest.plan.sramBudget};
  for (auto [request, tensor] :
       llvm::zip_equal(playback.buffers, playback.tensors)) {
    if (!request.isAliveAt(step))
      continue;
    int producer = network.tensors[tensor].producer;
    shortfall.peak.push_back(
        {tensor, request.size,
         producer < 0 ? 0 : smallest.plan.layers[producer].rollingRows});
  }
  llvm::stable_sort(shortfall.peak,
                    [](auto &lhs, auto &rhs) { return lhs.bytes > rhs.bytes; });
  return shortfall;
}

std::variant<Plan, Shortfall> npu::makePlan(const Network &network,
                                            const Accelerator &accelerator,
                                            const System &system,
                                            const PlannerOptions &options,
                                            WeightCache &cache) {
  CostModel model(network, accelerator, system);
  Search search(model, options, cache);
  Outcome smallest = search.findSmallest();
  int64_t leastSram = smallest.plan.sramBudget;
  int64_t limit = std::min(options.sramLimit.value_or(kUnlimited), kUnlimited);
  if (limit < leastSram)
    return explain(network, smallest);
  // The memory mode's size is a wish. A dedicated SRAM can always meet it,
  // since everything can be moved to the arena.
  if (system.arenaCacheBytes)
    limit = std::clamp(*system.arenaCacheBytes, leastSram, limit);

  Plan plan = search.finish(options.objective == Objective::Size
                                ? findSmall(search, model.getTiming().sizeTrade,
                                            limit, std::move(smallest))
                                : findFast(search, limit, std::move(smallest)));
  plan.leastSram = leastSram;
  return plan;
}
