//===- Schedules.cpp - The fastest sequence of segments -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::npu;

std::vector<LayerPlan> Schedule::getLayers() const {
  std::vector<LayerPlan> layers;
  for (auto [segment, prefetch] : entries) {
    auto head = layers.insert(layers.end(), segment->layers.begin(),
                              segment->layers.end());
    head->prefetch =
        prefetch && head->buffering != Buffering::None && !head->isRefetched();
  }
  return layers;
}

/// Calls `visit` with each allowed segment from a layer, and all that is alive
/// while it runs.
static void forEachAllowed(const SegmentTable &table, size_t first,
                           const Allowance &allowance, auto visit) {
  llvm::ArrayRef<const Segments *> lists = table.from[first];
  const std::vector<Network::Layer> &layers = table.setting.network.layers;
  for (const Segments *segments : lists) {
    for (const Segment &segment : *segments) {
      // A streamed layer exists only in cascades.
      size_t count = segment.layers.size();
      if (layers[first].isStreamed || layers[first + count - 1].isStreamed
              ? count == 1
              : !allowance.stripes && segments != lists.front())
        break;
      Usage usage = table.setting.liveBefore[first] + segment.usage;
      if (usage.fitsIn(allowance.bytes) &&
          (allowance.staging || !segment.stagedBytes))
        visit(segment, usage);
    }
  }
}

std::optional<Schedule> npu::findFastest(const SegmentTable &table,
                                         const Allowance &allowance) {
  struct Path {
    double cycles = HUGE_VAL;
    Schedule::Entry last;
    Usage lastUsage, peak;
  };
  std::vector<Path> paths(table.from.size() + 1);
  paths.front().cycles = 0;
  for (size_t first = 0; first < table.from.size(); ++first) {
    const Path &before = paths[first];
    if (before.cycles == HUGE_VAL)
      continue;
    forEachAllowed(
        table, first, allowance, [&](const Segment &segment, Usage usage) {
          Path path{before.cycles + segment.cycles,
                    {&segment},
                    usage,
                    Usage::max(before.peak, usage)};
          if (Usage both = before.lastUsage + Usage::inSram(segment.leadBytes);
              first > 0 && segment.leadBytes && both.fitsIn(allowance.bytes)) {
            path.last.prefetch = true;
            path.cycles -=
                std::min(segment.leadCycles, before.last.segment->idleCycles);
            path.peak = Usage::max(path.peak, both);
          }
          Path &best = paths[first + segment.layers.size()];
          if (path.cycles < best.cycles)
            best = path;
        });
  }
  if (!paths.back().last.segment)
    return std::nullopt;

  Schedule schedule{&table, {}, paths.back().peak, paths.back().cycles};
  for (size_t end = table.from.size(); end > 0;
       end -= paths[end].last.segment->layers.size())
    schedule.entries.push_back(paths[end].last);
  std::ranges::reverse(schedule.entries);
  return schedule;
}

int64_t npu::findLeastPeak(const SegmentTable &table, int64_t Usage::*axis) {
  std::vector<int64_t> peaks(table.from.size() + 1, kUnlimited);
  peaks.front() = 0;
  for (size_t first = 0; first < table.from.size(); ++first)
    forEachAllowed(table, first, {.staging = false},
                   [&](const Segment &segment, Usage usage) {
                     int64_t &peak = peaks[first + segment.layers.size()];
                     peak = std::min(peak, std::max(peaks[first], usage.*axis));
                   });
  return peaks.back();
}
