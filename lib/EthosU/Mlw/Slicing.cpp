//===- Slicing.cpp - Where slices start, and how each is coded ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A shortest path through groups of indices, whose states are the codings. To
// change the coding costs a slice header. The costs of all codings lie side by
// side in short integers, so that the compiler vectorises the search.
//
//===----------------------------------------------------------------------===//

#include "Slicing.h"

#include "llvm/ADT/STLExtras.h"

#include <array>

using namespace carina::ethosu;
using namespace carina::ethosu::mlw;
using llvm::ArrayRef;

static constexpr int64_t kGroupSize = 16;
/// The lanes are the plain widths, the truncated ones, and uncompressed.
static constexpr int kNumWidths = kMaxIndexRemainderBits + 1;
static constexpr int kUncompressedLane = 2 * kNumWidths, kNumLanes = 16;
/// The cost of an index that a coding cannot write. It is more than any group
/// can cost otherwise, and a group of them does not overflow.
static constexpr int16_t kImpossible = 1000;

using Costs = std::array<int16_t, kNumLanes>;

static constexpr auto kIndexCosts = [] {
  std::array<Costs, kMaxIndex + 1> table = {};
  for (int index = 0; index <= kMaxIndex; ++index) {
    table[index].fill(kImpossible);
    for (int width = 0; width < kNumWidths; ++width) {
      int quotient = index >> width;
      if (quotient <= kMaxQuotient)
        table[index][width] = width + quotient + 1;
      if (quotient <= kMaxTruncatedQuotient)
        table[index][kNumWidths + width] = width + (quotient ? 2 : 1);
    }
  }
  return table;
}();

static int16_t getMinimum(const Costs &costs) {
  int16_t minimum = costs[0];
  for (int16_t cost : costs)
    minimum = std::min(minimum, cost);
  return minimum;
}

static Costs getIndexCosts(const Palette &palette, ArrayRef<uint16_t> group) {
  Costs costs = {};
  uint16_t maxIndex = 0;
  for (uint16_t index : group) {
    for (int lane = 0; lane < kNumLanes; ++lane)
      costs[lane] += kIndexCosts[index][lane];
    maxIndex = std::max(maxIndex, index);
  }
  int width = palette.getUncompressedBits();
  if (maxIndex < (palette.entries.empty() ? 1 << width : palette.size()))
    costs[kUncompressedLane] = width * group.size();
  return costs;
}

/// By the width of the remainders, and relative to the cheapest.
template <int NumRunCodings>
static std::array<int16_t, NumRunCodings>
getRunCosts(ArrayRef<uint32_t> group) {
  std::array<int64_t, NumRunCodings> bits = {};
  for (uint32_t run : group)
    for (int width = 0; width < NumRunCodings; ++width)
      bits[width] += width + (run >> width);
  int64_t minimum = *llvm::min_element(bits);
  std::array<int16_t, NumRunCodings> costs;
  for (int width = 0; width < NumRunCodings; ++width)
    costs[width] = std::min<int64_t>(bits[width] - minimum, kImpossible);
  return costs;
}

static SliceCoding getCoding(const Palette &palette, int lane) {
  SliceCoding coding;
  coding.uncompressed = lane == kUncompressedLane;
  coding.truncated = !coding.uncompressed && lane >= kNumWidths;
  coding.indexRemainderBits =
      coding.uncompressed ? palette.getUncompressedBits() : lane % kNumWidths;
  return coding;
}

template <int NumRunCodings>
static std::vector<Slice> findShortestPath(const Palette &palette,
                                           ArrayRef<uint16_t> indices,
                                           ArrayRef<uint32_t> runs) {
  constexpr bool kHasRuns = NumRunCodings > 1;
  // A slice also leaves about half a round's slots unused.
  constexpr int16_t kSwitchCost = kSliceHeaderBits + (kHasRuns ? 11 : 6);

  // For each group, how much more than the best path it costs to end there in
  // each state.
  using States = std::array<Costs, NumRunCodings>;
  int64_t size = indices.size();
  std::vector<States> excess;
  excess.reserve(size / kGroupSize + 1);
  States states = {};
  for (int64_t begin = 0; begin < size; begin += kGroupSize) {
    int64_t length = std::min(kGroupSize, size - begin);
    Costs costs = getIndexCosts(palette, indices.slice(begin, length));
    std::array<int16_t, NumRunCodings> runCosts = {};
    if constexpr (kHasRuns) {
      // The first group pays for the leading run too.
      runCosts = getRunCosts<NumRunCodings>(
          runs.slice(begin, length + 1).drop_front(begin != 0));
    }
    int16_t best = std::numeric_limits<int16_t>::max();
    for (auto [row, runCost] : llvm::zip_equal(states, runCosts)) {
      for (int lane = 0; lane < kNumLanes; ++lane)
        row[lane] = std::min(row[lane], kSwitchCost) + costs[lane] + runCost;
      best = std::min(best, getMinimum(row));
    }
    for (Costs &row : states)
      for (int16_t &cost : row)
        cost -= best;
    excess.push_back(states);
  }

  std::vector<Slice> slices;
  for (int64_t group = excess.size() - 1, end = size; group >= 0;) {
    int row = 0;
    while (getMinimum(excess[group][row]) != 0)
      ++row;
    int lane = llvm::find(excess[group][row], 0) - excess[group][row].begin();
    do
      --group;
    while (group >= 0 && excess[group][row][lane] <= kSwitchCost);

    SliceCoding coding = getCoding(palette, lane);
    if (kHasRuns)
      coding.runRemainderBits = row;
    for (int64_t begin = (group + 1) * kGroupSize; end > begin;) {
      slices.push_back({std::min(end - begin, kMaxSliceLength), coding});
      end -= slices.back().length;
    }
  }
  std::reverse(slices.begin(), slices.end());
  return slices;
}

std::vector<Slice> mlw::planSlices(const Palette &palette,
                                   ArrayRef<uint16_t> indices,
                                   ArrayRef<uint32_t> runs) {
  if (runs.empty())
    return findShortestPath<1>(palette, indices, runs);
  return findShortestPath<kMaxRunRemainderBits + 1>(palette, indices, runs);
}
