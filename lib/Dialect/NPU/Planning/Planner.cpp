//===- Planner.cpp - Schedules under an SRAM limit ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// For a given budget, the fastest sequence of segments is a shortest path.
// Lowering the budget step by step gives the trade-off between memory and
// cycles, from which the objective picks a point. All that rests on estimated
// weight sizes; the chosen plan is then encoded and allocated for real.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Planner.h"

#include "Footprint.h"
#include "Overlap.h"
#include "Segments.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max() / 4;
/// A margin under which nothing is staged.
constexpr double kNoStaging = 1e9;
/// How many plans a search encodes and allocates before it settles.
constexpr int kMaxTrials = 16;
/// Performance takes the least memory that is this close to the fastest plan.
constexpr double kPerformanceTolerance = 1.01;
/// Size minimises `bytes * pow(cycles, kSizeExponent)`: it doubles the cycles
/// only to save a fifth of the memory.
constexpr double kSizeExponent = 0.32;

using SegmentTable = std::vector<std::vector<Segment>>;

struct Schedule {
  std::vector<LayerPlan> layers;
  double cycles = 0;
  Usage peak;
};

/// A schedule on the curve, and what finds it again.
struct Point {
  const SegmentTable *segments = nullptr;
  double cycles = 0;
  Usage peak;
  double margin = 0;
};

class Planner {
public:
  Planner(CostModel &model, const PlannerOptions &options, WeightCache &cache)
      : model(model), options(options), cache(cache) {}

  /// The plan that needs the least SRAM, with nothing staged.
  Schedule findSmallest();
  /// Also settles the directions of its segments.
  Footprint measure(Schedule &schedule);
  /// A plan within `limit`, if the search finds one.
  std::optional<Plan> findBest(int64_t limit);

private:
  const SegmentTable &getSegments(int64_t spillAbove);
  void traceCurve(const SegmentTable &segments, int64_t limit,
                  std::vector<Point> &curve);
  /// Lower is better. `fastest` is the least cycles of any plan.
  double getScore(Usage peak, double cycles, double fastest) const;
  /// The memory that the objective is about.
  int64_t &getAxis(Usage &usage) const {
    return options.objective == Objective::Size ? usage.total : usage.sram;
  }

  CostModel &model;
  const PlannerOptions &options;
  WeightCache &cache;
  std::map<int64_t, SegmentTable> tables;
};
} // namespace

/// The fastest schedule within `budget`, if staged bytes turn out larger than
/// estimated by `margin` of their size.
static std::optional<Schedule> findFastest(const SegmentTable &segments,
                                           Usage budget, double margin = 0) {
  struct Path {
    double cycles = std::numeric_limits<double>::infinity();
    const Segment *last = nullptr;
    bool prefetch = false;
    Usage peak;
  };
  auto fits = [&](Usage usage, int64_t stagedBytes) {
    return (usage + Usage::inSram(stagedBytes * margin)).fitsIn(budget);
  };

  std::vector<Path> paths(segments.size() + 1);
  paths.front().cycles = 0;
  for (auto [first, candidates] : llvm::enumerate(segments)) {
    const Path &before = paths[first];
    for (const Segment &segment : candidates) {
      if (!fits(segment.usage, segment.stagedBytes))
        continue;
      Path path{before.cycles + segment.cycles, &segment, false,
                Usage::max(before.peak, segment.usage)};
      if (before.last && segment.leadBytes) {
        Usage both = before.last->usage + Usage::inSram(segment.leadBytes);
        path.prefetch =
            fits(both, before.last->stagedBytes + segment.leadBytes);
        if (path.prefetch) {
          path.cycles -= std::min(segment.leadCycles, before.last->idleCycles);
          path.peak = Usage::max(path.peak, both);
        }
      }
      Path &best = paths[first + segment.layers.size()];
      if (path.cycles < best.cycles)
        best = path;
    }
  }
  if (!paths.back().last)
    return std::nullopt;

  Schedule schedule{std::vector<LayerPlan>(segments.size()),
                    paths.back().cycles, paths.back().peak};
  for (size_t end = segments.size(); end > 0;) {
    const Path &path = paths[end];
    end -= path.last->layers.size();
    llvm::copy(path.last->layers, &schedule.layers[end]);
    LayerPlan &head = schedule.layers[end];
    head.prefetch = path.prefetch && head.buffering != Buffering::None;
  }
  return schedule;
}

const SegmentTable &Planner::getSegments(int64_t spillAbove) {
  auto [entry, isNew] = tables.try_emplace(spillAbove);
  if (isNew)
    entry->second = enumerateSegments(model, options, spillAbove);
  return entry->second;
}

Schedule Planner::findSmallest() {
  const SegmentTable &segments = getSegments(0);
  std::vector<int64_t> peaks(segments.size() + 1, kUnlimited);
  peaks.front() = 0;
  for (auto [first, candidates] : llvm::enumerate(segments)) {
    for (const Segment &segment : candidates) {
      int64_t &peak = peaks[first + segment.layers.size()];
      if (segment.stagedBytes == 0)
        peak = std::min(peak, std::max(peaks[first], segment.usage.sram));
    }
  }

  // The least bytes alive may not be the least allocated, so look above too.
  std::optional<Schedule> best;
  int64_t bestBytes = kUnlimited, budget = peaks.back();
  for (int trial = 0; trial < kMaxTrials && budget < bestBytes;
       ++trial, budget += budget / 32 + 1) {
    Schedule schedule =
        *findFastest(segments, {budget, kUnlimited}, kNoStaging);
    int64_t bytes = allocate(measure(schedule).requests).size;
    if (bytes < bestBytes) {
      bestBytes = bytes;
      best = *findFastest(segments, {budget, kUnlimited}, kNoStaging);
    }
  }
  return std::move(*best);
}

Footprint Planner::measure(Schedule &schedule) {
  alternateDirections(model, schedule.layers);
  return getFootprint(model.network, schedule.layers,
                      model.system.getSramRegion(), cache);
}

void Planner::traceCurve(const SegmentTable &segments, int64_t limit,
                         std::vector<Point> &curve) {
  Usage budget{limit, kUnlimited};
  std::optional<Schedule> schedule = findFastest(segments, budget);
  while (schedule) {
    curve.push_back({&segments, schedule->cycles, schedule->peak});
    int64_t peak = getAxis(schedule->peak);
    // Steps of 2%, and single ones at the end.
    for (int64_t step : {peak / 50 + 1, int64_t(1)}) {
      getAxis(budget) = peak - step;
      schedule = findFastest(segments, budget);
      if (schedule)
        break;
    }
  }
}

double Planner::getScore(Usage peak, double cycles, double fastest) const {
  if (options.objective == Objective::Size)
    return peak.total * std::pow(cycles, kSizeExponent);
  // Among those that count as fastest, the smallest.
  return std::max(cycles, fastest * kPerformanceTolerance) + peak.sram * 1e-9;
}

std::optional<Plan> Planner::findBest(int64_t limit) {
  std::vector<Point> curve;
  traceCurve(getSegments(0), limit, curve);
  if (model.system.hasDedicatedSram() &&
      options.objective == Objective::Performance)
    for (int64_t share : {1, 2, 4})
      traceCurve(getSegments(limit / share), limit, curve);
  if (curve.empty())
    return std::nullopt;
  double fastest = std::ranges::min(curve, {}, &Point::cycles).cycles;
  auto score = [&](const Point &point) {
    return getScore(point.peak, point.cycles, fastest);
  };

  // Real sizes and fragmentation may take a plan above its point. Then the next
  // best is tried, which may be the same one with less staged.
  std::optional<Plan> best;
  double bestScore = HUGE_VAL;
  for (int trial = 0; trial < kMaxTrials && !curve.empty(); ++trial) {
    auto next = std::ranges::min_element(curve, {}, score);
    Point point = *next;
    curve.erase(next);
    if (score(point) >= bestScore)
      break;
    Schedule schedule = *findFastest(*point.segments, point.peak, point.margin);
    int64_t bytes =
        std::max(allocate(measure(schedule).requests).size, schedule.peak.sram);
    Usage real = schedule.peak + Usage::inSram(bytes - schedule.peak.sram);
    if (double found = getScore(real, schedule.cycles, fastest);
        bytes <= limit && found < bestScore) {
      bestScore = found;
      best = Plan{std::move(schedule.layers), bytes};
      if (bytes <= point.peak.sram + point.peak.sram / 100 ||
          options.objective == Objective::Performance)
        break;
    }
    point.margin = point.margin * 4 + 0.05;
    if (auto looser = findFastest(*point.segments, point.peak, point.margin);
        looser && point.margin < 2)
      curve.push_back(
          {point.segments, looser->cycles, point.peak, point.margin});
  }
  return best || curve.empty() ? best : findBest(limit - limit / 8 - 1);
}

static Shortfall explain(const Network &network, const Schedule &schedule,
                         const Footprint &footprint, int64_t bytes) {
  std::vector<int64_t> liveBytes = countLiveBytes(footprint.requests);
  int64_t step = llvm::max_element(liveBytes) - liveBytes.begin();
  Shortfall shortfall{bytes};
  for (auto [request, tensor] :
       llvm::zip_equal(footprint.requests, footprint.tensors)) {
    if (!request.isAliveAt(step))
      continue;
    int producer = network.tensors[tensor].producer;
    shortfall.peak.push_back(
        {tensor, request.size,
         producer < 0 ? 0 : schedule.layers[producer].rollingRows});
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
  Planner planner(model, options, cache);
  Schedule smallest = planner.findSmallest();
  Footprint footprint = planner.measure(smallest);
  int64_t smallestBytes = allocate(footprint.requests).size;
  int64_t limit = std::min(options.sramLimit.value_or(kUnlimited), kUnlimited);
  if (limit < smallestBytes)
    return explain(network, smallest, footprint, smallestBytes);

  // The memory mode's size is a wish. A dedicated SRAM can always meet it,
  // since everything can be moved to the arena.
  if (system.arenaCacheBytes)
    limit = std::clamp(*system.arenaCacheBytes, smallestBytes, limit);
  Plan plan = planner.findBest(limit).value_or(
      Plan{std::move(smallest.layers), smallestBytes});
  plan.leastSram = smallestBytes;
  if (options.objective == Objective::Size)
    plan.sramLimit = plan.sramBudget;
  else if (limit < kUnlimited)
    plan.sramLimit = limit;
  return plan;
}
