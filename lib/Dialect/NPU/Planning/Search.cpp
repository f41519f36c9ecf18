//===- Search.cpp - The trade-off between SRAM and cycles -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Search.h"

#include "Overlap.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// Cycles that differ by less count as equal.
constexpr double kTolerance = 1.01;
/// How many plans are allocated in search of the smallest.
constexpr int kMaxTrials = 8;
constexpr size_t kMaxPlaybacks = 12;
/// The bounds of `Candidate::sliceBytes`.
constexpr int64_t kMinSliceBytes = 4096, kMaxSliceBytes = 65536;

Search::Search(CostModel &model, const PlannerOptions &options,
               WeightCache &cache)
    : axis(options.objective == Objective::Size ? &Usage::total : &Usage::sram),
      model(model), options(options), homes(model), catalogue(model, options),
      sizer(model, cache) {}

//===----------------------------------------------------------------------===//
// Candidates
//===----------------------------------------------------------------------===//

std::vector<LayerPlan> Search::getLayers(const Candidate &candidate) const {
  std::vector<LayerPlan> plans = candidate.schedule->getLayers();
  for (auto [index, layer, plan] :
       llvm::enumerate(model.network.layers, plans)) {
    if (!candidate.sliceBytes || !layer.weights || plan.stripe ||
        plan.buffering != Buffering::None)
      continue;
    // Thinner slices than blocks would read a large input more often.
    Shape ofm = layer.kernel.ofm;
    int64_t step = ofm.height * ofm.width == 1
                       ? kBrickDepth
                       : int64_t(llvm::alignTo(plan.block.depth, kBrickDepth));
    int64_t slice =
        step * llvm::divideCeilSigned(
                   candidate.sliceBytes,
                   model.getWeightBytes(int(index), step, plan.traversal));
    if (slice * 3 <= ofm.depth * 2)
      plan.slice = slice;
  }
  return plans;
}

Candidate Search::evaluate(const SchedulePtr &schedule, int64_t budget,
                           int64_t sliceBytes) {
  Candidate candidate{schedule, budget, sliceBytes};
  const Setting &setting = schedule->table->setting;
  auto known = llvm::find_if(playbacks, [&](const auto &entry) {
    return std::get<0>(entry) == schedule && std::get<1>(entry) == sliceBytes;
  });
  if (known == playbacks.end()) {
    std::vector<LayerPlan> plans = getLayers(candidate);
    playbacks.emplace_front(schedule, sliceBytes,
                            play(setting, plans, sizer.estimate(plans)));
    if (playbacks.size() > kMaxPlaybacks)
      playbacks.pop_back();
  } else {
    std::rotate(playbacks.begin(), known, known + 1);
  }
  Prefetches prefetches =
      planPrefetches(setting, std::get<2>(playbacks.front()), {budget});
  candidate.cycles = prefetches.cycles;
  double commands = std::get<2>(playbacks.front()).commands;
  candidate.cost = prefetches.cycles + commands * model.getOperationPrice();
  candidate.fileBytes = model.getFileBytes(commands);
  candidate.peak = schedule->peak +
                   Usage::inSram(prefetches.liveBytes - schedule->peak.sram);
  return candidate;
}

Candidate Search::evaluate(const SchedulePtr &schedule, int64_t budget) {
  // Size counts a dedicated SRAM to the whole, so nothing there is free.
  if (axis == &Usage::total && model.system.hasDedicatedSram())
    budget = schedule->peak.sram;
  Candidate whole = evaluate(schedule, budget, 0);
  if (!options.doubleBuffer || !isSramFaster(model.system) ||
      budget < 2 * kMinSliceBytes)
    return whole;
  auto sliceBytes = std::clamp(int64_t(std::bit_floor(uint64_t(budget) / 8)),
                               kMinSliceBytes, kMaxSliceBytes);
  int layer = 0;
  bool hasLargeWeights = false;
  for (const Schedule::Entry &entry : schedule->entries) {
    const LayerPlan &plan = entry.segment->layers.front();
    hasLargeWeights |= !plan.stripe && plan.buffering == Buffering::None &&
                       model.getWeightBytes(
                           layer, model.network.layers[layer].kernel.ofm.depth,
                           plan.traversal) > 2 * sliceBytes;
    layer += int(entry.segment->layers.size());
  }
  if (!hasLargeWeights)
    return whole;
  Candidate sliced = evaluate(schedule, budget, sliceBytes);
  return sliced.cost < whole.cost ? sliced : whole;
}

const Search::Draft &Search::getDraft(const Candidate &candidate) {
  if (draft && draft->schedule == candidate.schedule &&
      draft->sliceBytes == candidate.sliceBytes && draft->isEncoded)
    return *draft;
  const Setting &setting = candidate.schedule->table->setting;
  std::vector<LayerPlan> downward = getLayers(candidate);
  // Without a budget nothing is fetched, so the sizes take up no SRAM.
  bool isEncoded = candidate.budget > 0;
  auto streams = isEncoded ? sizer.encode(downward) : sizer.estimate(downward);
  int64_t leastBytes = kUnlimited;
  for (SmallResults smallResults :
       {SmallResults::SameEnd, SmallResults::Across}) {
    std::vector<LayerPlan> plans = downward;
    chooseDirections(model, setting.homes, smallResults, plans);
    Playback playback = play(setting, plans, streams);
    int64_t enough =
        getCloseEnough(*llvm::max_element(countLiveBytes(playback.buffers)));
    int64_t bytes = allocate(playback.buffers, enough).size;
    if (bytes < leastBytes) {
      leastBytes = bytes;
      draft = {candidate.schedule, candidate.sliceBytes, isEncoded,
               std::move(plans),   std::move(playback),  bytes};
    }
    if (bytes <= enough || llvm::none_of(downward, [](const LayerPlan &plan) {
          return plan.overwrites.has_value();
        }))
      break;
  }
  return *draft;
}

Outcome Search::realise(const Candidate &candidate, Room room, int64_t limit) {
  const Setting &setting = candidate.schedule->table->setting;
  const Draft &own = getDraft(candidate);
  const Playback &playback = own.playback;
  Prefetches prefetches = planPrefetches(setting, playback, room);

  int64_t bytes = 0;
  if (!options.doubleBuffer) {
    // `npu-promote-scales` may then find room for no scales at all.
    bytes = own.bytes;
    prefetches.fetches.clear();
  }
  std::vector<Request> requests = playback.buffers;
  llvm::append_range(requests, prefetches.copies);
  int64_t enough = std::min(limit, getCloseEnough(prefetches.liveBytes));
  bytes = std::max(bytes, allocate(requests, enough).size);
  return {candidate,
          {own.plans, std::move(prefetches.fetches), prefetches.cycles, bytes},
          playback,
          candidate.peak.total - candidate.peak.sram + bytes};
}

Plan Search::finish(Outcome outcome) {
  if (Plan &plan = outcome.plan; outcome.candidate.budget == 0) {
    const Setting &setting = outcome.candidate.schedule->table->setting;
    Playback playback = play(setting, plan.layers, sizer.encode(plan.layers));
    plan.cycles = planPrefetches(setting, playback, {}).cycles;
  }
  return std::move(outcome.plan);
}

//===----------------------------------------------------------------------===//
// Landmarks
//===----------------------------------------------------------------------===//

Outcome Search::findSmallest() {
  const SegmentTable &table = catalogue.getTable(homes.find(0, Padding::Lean));
  // The least bytes alive may not be the least allocated, so look above too.
  std::optional<Outcome> best;
  std::vector<Schedule::Entry> tried;
  int64_t budget = findLeastPeak(table, &Usage::sram);
  for (int trial = 0; trial < kMaxTrials &&
                      (!best || getCloseEnough(budget) < best->plan.sramBudget);
       budget += budget / 32 + 1) {
    auto schedule = std::make_shared<Schedule>(
        *findFastest(table, {{budget, kUnlimited}, /*staging=*/false}));
    if (std::exchange(tried, schedule->entries) == schedule->entries)
      continue;
    ++trial;
    Outcome outcome = realise(evaluate(schedule, 0, 0), {}, kUnlimited);
    if (!best || outcome.plan.sramBudget < best->plan.sramBudget)
      best = std::move(outcome);
  }
  return std::move(*best);
}

Candidate Search::findLean() {
  const SegmentTable &table = catalogue.getTable(homes.find(0, Padding::Lean));
  Allowance allowance{.staging = false, .stripes = false};
  Usage maps = findFastest(table, allowance)->peak;
  // A dedicated SRAM is beside the maps.
  if (!model.system.hasDedicatedSram())
    allowance.bytes = maps;
  allowance.staging = true;
  auto schedule = std::make_shared<Schedule>(*findFastest(table, allowance));
  return evaluate(schedule, schedule->peak.sram, 0);
}

Candidate Search::findPlain() {
  const SegmentTable &table =
      catalogue.getTable(homes.find(kUnlimited, Padding::Fast));
  auto tryBudget = [&](int64_t budget) -> std::optional<Candidate> {
    std::optional<Schedule> schedule =
        findFastest(table, {.bytes = {budget, kUnlimited}, .stripes = false});
    if (!schedule)
      return std::nullopt;
    int64_t peak = schedule->peak.sram;
    return evaluate(std::make_shared<Schedule>(std::move(*schedule)), peak, 0);
  };
  auto getOwnCycles = [](const Candidate &candidate) {
    return candidate.schedule->cycles;
  };
  Candidate plain = *tryBudget(kUnlimited);
  double enough = getOwnCycles(plain) * kTolerance;
  for (int64_t low = 0, high = plain.budget; high - low > high / 64 + 1;) {
    int64_t middle = (low + high) / 2;
    std::optional<Candidate> found = tryBudget(middle);
    if (found && getOwnCycles(*found) <= enough) {
      plain = std::move(*found);
      high = plain.budget;
    } else {
      low = middle;
    }
  }
  return plain;
}

//===----------------------------------------------------------------------===//
// The curve
//===----------------------------------------------------------------------===//

llvm::SmallVector<const SegmentTable *> Search::getTables(int64_t budget) {
  llvm::SmallVector<const SegmentTable *> tables;
  auto add = [&](int64_t sramBytes, Padding padding) {
    const SegmentTable &table =
        catalogue.getTable(homes.find(sramBytes, padding));
    if (!llvm::is_contained(tables, &table))
      tables.push_back(&table);
  };
  if (model.system.hasDedicatedSram() &&
      options.objective == Objective::Performance) {
    // The rest is for rolling buffers and weights.
    for (int64_t eighths : {4, 6, 8})
      add(budget / 8 * eighths, Padding::Fast);
    return tables;
  }
  add(0, Padding::Lean);
  if (options.objective == Objective::Performance)
    add(0, Padding::Fast);
  return tables;
}

/// Budgets have few leading bits, so that the sizes of real memories are among
/// them. They lie closest where the curve is steep.
int64_t Search::getNextBudget(int64_t budget, int64_t least,
                              int64_t most) const {
  int bits = budget < 2 * least ? 5 : 4;
  if (least == 0)
    bits = budget < most / 16 ? 1 : 3;
  // Long networks take long to try.
  bits -= std::bit_width(model.network.layers.size() / 1024);
  int64_t step =
      std::max(int64_t(std::bit_floor(uint64_t(budget))) >> std::max(bits, 1),
               kAlignment);
  return (budget / step + 1) * step;
}

std::vector<Candidate> Search::climb(
    int64_t limit,
    llvm::function_ref<bool(llvm::ArrayRef<Candidate>, int64_t)> isEnough) {
  auto unlimited = std::make_shared<Schedule>(
      *findFastest(*getTables(kUnlimited).back(), {}));
  Candidate fastest = evaluate(unlimited, kUnlimited);
  int64_t most = fastest.peak.*axis;
  int64_t least = findLeastPeak(*getTables(0).front(), axis);

  std::vector<Candidate> curve;
  // The best of the schedules that were found for each budget.
  std::vector<std::pair<int64_t, SchedulePtr>> found;
  llvm::DenseMap<const SegmentTable *, SchedulePtr> latest;
  for (int64_t budget = least;
       budget <= limit && !(isEnough && isEnough(curve, budget));
       budget = getNextBudget(budget, least, most)) {
    std::optional<Candidate> best;
    llvm::SmallVector<const Schedule *> tried;
    auto consider = [&](const SchedulePtr &schedule) {
      if (llvm::is_contained(tried, schedule.get()))
        return;
      tried.push_back(schedule.get());
      if (Candidate candidate = evaluate(schedule, budget);
          !best || candidate.cost < best->cost)
        best = std::move(candidate);
    };

    Allowance allowance;
    allowance.bytes.*axis = budget;
    for (const SegmentTable *table : getTables(budget)) {
      std::optional<Schedule> schedule = findFastest(*table, allowance);
      if (!schedule)
        continue;
      SchedulePtr &own = latest[table];
      if (!own || own->entries != schedule->entries)
        own = std::make_shared<Schedule>(std::move(*schedule));
      consider(own);
    }
    if (unlimited->peak.*axis <= budget)
      consider(unlimited);
    if (!best)
      continue;
    found.emplace_back(budget, best->schedule);
    if (!curve.empty())
      consider(curve.back().schedule);
    for (int64_t leaner : {budget / 4 * 3, budget / 2})
      if (auto above = std::ranges::upper_bound(
              found, leaner, {}, &std::pair<int64_t, SchedulePtr>::first);
          above != found.begin())
        consider(std::prev(above)->second);

    if (curve.empty() || best->cost < curve.back().cost)
      curve.push_back(std::move(*best));
    if (budget > most || (budget >= unlimited->peak.*axis &&
                          curve.back().cost <= fastest.cost * kTolerance))
      break;
  }
  return curve;
}
