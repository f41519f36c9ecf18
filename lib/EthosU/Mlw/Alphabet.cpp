//===- Alphabet.cpp - The choice of palette and zero runs -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A palette gives its entries the lowest indices, but pushes every other code
// up by its size, less the lowest codes if it covers those. So a full palette
// suits weights that take few values. A bell curve is better off with none, or
// with one that holds only its outliers, such as the largest weight of each
// channel.
//
//===----------------------------------------------------------------------===//

#include "Alphabet.h"

#include "carina/EthosU/WeightCodec.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <limits>

using namespace carina::ethosu;
using namespace carina::ethosu::mlw;

static constexpr int64_t kImpossible = std::numeric_limits<int64_t>::max() / 2;

Statistics::Statistics(llvm::ArrayRef<int16_t> weights) {
  uint16_t maxCode = 0;
  uint32_t run = 0;
  for (int16_t weight : weights) {
    assert(std::abs(weight) <= kMaxWeight && "the weight has no code");
    uint16_t code = toCode(weight);
    ++counts[code];
    maxCode = std::max(maxCode, code);
  }
  endCode = maxCode + 1;
  if (counts[0] == 0)
    return;
  // The n-th zero of a run raises the quotient if the divisor divides n.
  std::array<int64_t, 1 << kMaxRunRemainderBits> zerosAt = {};
  for (int16_t weight : weights) {
    uint32_t isZero = weight == 0;
    run = (run + 1) & -isZero;
    if (isZero)
      ++zerosAt[run % zerosAt.size()];
  }
  for (auto [width, sum] : llvm::enumerate(runQuotients))
    for (size_t n = 0; n < zerosAt.size(); n += 1 << width)
      sum += zerosAt[n];
}

Statistics &Statistics::operator+=(const Statistics &other) {
  for (int code = 0; code < other.endCode; ++code)
    counts[code] += other.counts[code];
  endCode = std::max(endCode, other.endCode);
  for (auto [sum, more] : llvm::zip_equal(runQuotients, other.runQuotients))
    sum += more;
  return *this;
}

void Statistics::addZeros(int64_t count) {
  counts[0] += count;
  endCode = std::max(endCode, 1);
  for (auto [width, sum] : llvm::enumerate(runQuotients))
    sum += count >> width;
}

namespace {

using Codes = llvm::SmallVector<uint16_t, kMaxPaletteSize + 1>;

/// Tries palettes on the weights that are not in runs, and keeps the best.
class PaletteSearch {
public:
  PaletteSearch(const Statistics &statistics, bool hasRuns);

  Alphabet run();

private:
  Codes findOutliers() const;
  Codes findMostFrequent() const;
  bool isMoreFrequent(uint16_t a, uint16_t b) const {
    return std::pair(counts[a], b) > std::pair(counts[b], a);
  }
  void tryPalette(llvm::ArrayRef<uint16_t> entries);
  int64_t countIndexBits(const Palette &palette, int lastDirectCode) const;

  std::array<uint32_t, kNumCodes> counts;
  /// The number of weights with this code or a higher one.
  std::array<uint32_t, kNumCodes + 1> countsFrom;
  int endCode;
  int64_t total = 0;
  Alphabet best;
};

} // namespace

PaletteSearch::PaletteSearch(const Statistics &statistics, bool hasRuns)
    : counts(statistics.counts), endCode(statistics.endCode) {
  best.hasRuns = hasRuns;
  best.bits = kImpossible;
  // A slice cannot be empty, so nothing but zeros leaves one of them coded.
  if (hasRuns)
    counts[0] = endCode == 1;
  countsFrom[endCode] = 0;
  for (int code = endCode - 1; code >= 0; --code)
    countsFrom[code] = total += counts[code];
}

/// The codes whose quotients shrink by more than the others' grow.
Codes PaletteSearch::findOutliers() const {
  constexpr int64_t kEntryCost = 8 << kMaxIndexRemainderBits;
  Codes codes;
  // Covering the lowest codes closes the gap left by the unused code 1.
  if (counts[0])
    codes.push_back(0);
  for (int code = 3; code < endCode && codes.size() < kMaxPaletteSize; ++code)
    if (int64_t{counts[code]} * code > total + kEntryCost)
      codes.push_back(code);
  if (codes.size() == 1)
    codes.push_back(2);
  llvm::sort(codes, [&](auto a, auto b) { return isMoreFrequent(a, b); });
  return codes;
}

Codes PaletteSearch::findMostFrequent() const {
  // Sorting plain numbers is the fastest: the count, then the inverted code.
  llvm::SmallVector<uint64_t, kNumCodes> keys;
  // A rare code does not earn its entry, unless that completes the palette.
  constexpr uint32_t kMinCount = 8;
  auto used = llvm::ArrayRef(counts).take_front(endCode);
  bool allFit = endCode - llvm::count(used, 0u) <= kMaxPaletteSize;
  for (int code = 0; code < endCode; ++code)
    if (counts[code] >= (allFit ? 1 : kMinCount))
      keys.push_back(uint64_t{counts[code]} << 16 | uint16_t(~code));
  auto *end = keys.begin() + std::min<size_t>(keys.size(), kMaxPaletteSize);
  std::nth_element(keys.begin(), end, keys.end(), std::greater());
  std::sort(keys.begin(), end, std::greater());
  Codes codes;
  for (uint64_t key : llvm::make_range(keys.begin(), end))
    codes.push_back(~key);
  return codes;
}

/// The size of the indices under the best single coding.
int64_t PaletteSearch::countIndexBits(const Palette &palette,
                                      int lastDirectCode) const {
  bool isCovered = lastDirectCode < 0;
  int maxIndex =
      isCovered ? palette.size() - 1 : palette.getDirectIndex(lastDirectCode);
  if (maxIndex > kMaxIndex)
    return kImpossible;

  int64_t bits = kImpossible;
  if (isCovered || palette.entries.empty())
    bits = total * palette.getUncompressedBits();
  for (int width = kMaxIndexRemainderBits;
       width >= 0 && maxIndex >> width <= kMaxQuotient; --width) {
    // The sum of the quotients, as if no weight were in the palette...
    bool truncated = maxIndex >> width <= kMaxTruncatedQuotient;
    int maxQuotient = std::min(maxIndex >> width, truncated ? 1 : kMaxQuotient);
    int64_t quotients = 0;
    for (int index = 1 << width; index <= maxQuotient << width;
         index += 1 << width) {
      int code = index <= palette.size() ? 0 : palette.getCode(index);
      quotients += countsFrom[std::min(code, endCode)];
    }
    // ...corrected for those that are.
    for (auto [index, code] : llvm::enumerate(palette.entries)) {
      int assumed = std::max(palette.size(), palette.getDirectIndex(code));
      quotients -=
          int64_t{counts[code]} * (std::min(assumed >> width, maxQuotient) -
                                   std::min(int(index) >> width, maxQuotient));
    }
    int64_t candidate = total * (width + 1) + quotients;
    bits = std::min(bits, candidate);
  }
  return bits;
}

void PaletteSearch::tryPalette(llvm::ArrayRef<uint16_t> entries) {
  Palette palette;
  palette.entries.assign(entries.begin(), entries.end());
  auto isDirect = [&](int code) {
    return counts[code] && !llvm::is_contained(entries, code);
  };
  int first = 0, last = endCode - 1;
  while (first < kMaxDirectOffset && !isDirect(first))
    ++first;
  while (last >= 0 && !isDirect(last))
    --last;
  palette.directOffset = first;
  // Without entries, the field is the width of an uncompressed index.
  unsigned widest =
      entries.empty() ? last - first : *llvm::max_element(entries);
  palette.entryWidth =
      std::max<unsigned>(kMinEntryWidth, llvm::bit_width(widest));

  int64_t bits = kSliceHeaderBits + kPaletteHeaderBits +
                 palette.size() * palette.entryWidth +
                 countIndexBits(palette, last);
  if (bits < best.bits) {
    best.palette = std::move(palette);
    best.bits = bits;
  }
}

Alphabet PaletteSearch::run() {
  tryPalette({});
  if (Codes outliers = findOutliers(); !outliers.empty())
    tryPalette(outliers);

  Codes frequent = findMostFrequent();
  // A palette cannot have just one entry.
  if (frequent.size() == 1)
    frequent.push_back(frequent.front() ? 0 : 2);
  for (size_t size = 4; size < frequent.size(); size *= 2)
    tryPalette(llvm::ArrayRef(frequent).take_front(size));
  if (!frequent.empty())
    tryPalette(frequent);
  return best;
}

Alphabet mlw::chooseAlphabet(const Statistics &statistics) {
  Alphabet plain = PaletteSearch(statistics, false).run();
  int64_t total = llvm::sum_of(statistics.counts, int64_t{0});
  int64_t zeros = statistics.counts[0];
  // Runs cost every weight a bit, and save a zero at most nine.
  if (zeros * 9 < total)
    return plain;

  Alphabet withRuns = PaletteSearch(statistics, true).run();
  int64_t runs = total - zeros + 1, runBits = kImpossible;
  for (auto [width, quotients] : llvm::enumerate(statistics.runQuotients))
    runBits = std::min<int64_t>(runBits, runs * (width + 1) + quotients);
  withRuns.bits += runBits;
  return withRuns.bits < plain.bits ? withRuns : plain;
}
