//===- Divergence.cpp - Where two runs part -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Layouts, stripes and fusion hide which bytes of a stream are which tensor.
// But they leave alone how often each value occurs. So a result counts as right
// if some layer gives the same counts, or if a result that depends on it is
// right. A layer that has lost channels is compared by those that it has.
// Floats have no counts to speak of, so a launch's values are sorted.
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Runnable.h"

#include "carina/Support/OriginNumber.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <set>

using namespace carina;

void Intermediate::add(llvm::ArrayRef<int64_t> values, int64_t depth,
                       int64_t slice) {
  std::vector<uint64_t> &hashes = channels[slice];
  hashes.resize(std::max<size_t>(hashes.size(), depth));
  for (auto [index, value] : llvm::enumerate(values)) {
    ++counts[value];
    hashes[index % depth] += llvm::hash_value(value);
  }
}

static std::vector<uint64_t> sortChannels(const Intermediate &result) {
  std::vector<uint64_t> hashes;
  for (const auto &[slice, part] : result.channels)
    llvm::append_range(hashes, part);
  llvm::sort(hashes);
  return hashes;
}

static int64_t countElements(const Intermediate &result) {
  return llvm::sum_of(llvm::make_second_range(result.counts));
}

/// Two or three numbers can be right by chance, and so can one repeated value.
static bool isTelling(const Intermediate &result) {
  return result.counts.size() > 3 ||
         (result.counts.size() > 1 && countElements(result) >= 32);
}

/// Starts at 0, since one side may hold unsigned values as signed ones.
static std::vector<std::pair<int64_t, int64_t>>
normalise(const Intermediate &result) {
  std::vector<std::pair<int64_t, int64_t>> counts;
  counts.reserve(result.counts.size());
  for (auto [value, count] : result.counts)
    counts.emplace_back(
        uint64_t(value) - uint64_t(result.counts.begin()->first), count);
  return counts;
}

static std::optional<std::string> compareCounts(Runnable &compiled,
                                                Runnable &source,
                                                llvm::ArrayRef<Tensor> inputs) {
  std::set<std::vector<std::pair<int64_t, int64_t>>> made;
  std::vector<std::vector<uint64_t>> madeChannels;
  for (const Intermediate &layer : compiled.trace(inputs)) {
    made.insert(normalise(layer));
    if (std::vector<uint64_t> channels = sortChannels(layer);
        isTelling(layer) && countElements(layer) > std::ssize(channels))
      madeChannels.push_back(std::move(channels));
  }
  if (made.empty())
    return std::nullopt;

  std::vector<Intermediate> results = source.trace(inputs);
  std::vector<bool> isRight(results.size());
  std::optional<std::string> first;
  for (size_t index = results.size(); index-- > 0;) {
    const Intermediate &result = results[index];
    std::vector<uint64_t> channels = sortChannels(result);
    bool isMade = made.contains(normalise(result)) ||
                  llvm::any_of(madeChannels, [&](const auto &some) {
                    return std::ranges::includes(channels, some);
                  });
    if (isRight[index] || (isMade && isTelling(result))) {
      for (size_t operand : result.operands)
        isRight[operand] = true;
    } else if (result.isWork && !isMade) {
      first = result.name;
    }
  }
  return first;
}

static void sortValues(Snapshot &snapshot) {
  std::ranges::replace_if(
      snapshot.values, [](double value) { return std::isnan(value); },
      INFINITY);
  llvm::sort(snapshot.values);
}

static bool isClose(const Snapshot &actual, const Snapshot &expected,
                    double tolerance) {
  double largest = 0;
  for (double value : expected.values)
    if (expected.isFloat && std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return llvm::equal(
      actual.values, expected.values, [&](double own, double other) {
        return own == other || std::abs(own - other) <= tolerance * largest;
      });
}

static std::optional<std::string>
compareSnapshots(Runnable &compiled, Runnable &source,
                 llvm::ArrayRef<Tensor> inputs, double tolerance) {
  std::map<size_t, std::vector<Snapshot>> expectedBySize;
  auto keep = [&](Snapshot expected) {
    sortValues(expected);
    expectedBySize[expected.values.size()].push_back(std::move(expected));
    return true;
  };
  std::optional<std::string> first;
  compiled.takeSnapshots(inputs, [&](Snapshot actual) {
    if (expectedBySize.empty())
      source.takeSnapshots(inputs, keep);
    sortValues(actual);
    // A rewrite may have given the result a size that the source does not have.
    bool isComparable = false;
    for (const Snapshot &expected : expectedBySize[actual.values.size()]) {
      if (isClose(actual, expected, tolerance))
        return true;
      isComparable |=
          llvm::is_contained(llvm::split(actual.name, " + "), expected.name);
    }
    if (isComparable)
      first = llvm::StringRef(actual.name).split(" + ").first;
    return !first;
  });
  return first;
}

std::optional<std::string>
carina::findFirstDifference(Runnable &compiled, Runnable &source,
                            llvm::ArrayRef<Tensor> inputs, double tolerance) {
  if (auto first = compareCounts(compiled, source, inputs))
    return first;
  return compareSnapshots(compiled, source, inputs, tolerance);
}

std::optional<Overflow> carina::findOverflow(Runnable &compiled,
                                             Runnable &source,
                                             llvm::ArrayRef<Tensor> inputs) {
  // Four products are added in half precision, and other inputs give more.
  constexpr double kLargestSafe = 65504.0 / 4;
  auto isFinite = [](const Snapshot &snapshot) {
    return llvm::all_of(snapshot.values,
                        [](double value) { return std::isfinite(value); });
  };
  Overflow overflow;
  auto keep = [&](llvm::StringRef origin) {
    if (std::optional<int64_t> number = getOriginNumber(origin))
      overflow.operators.insert(*number);
  };
  std::set<std::string, std::less<>> infinite;
  source.takeSnapshots(inputs, [&](const Snapshot &expected) {
    if (!isFinite(expected))
      infinite.insert(expected.name);
    else if (expected.isFloat &&
             llvm::any_of(expected.values, [](double value) {
               return std::abs(value) > kLargestSafe;
             }))
      keep(expected.name);
    return true;
  });
  compiled.takeSnapshots(inputs, [&](const Snapshot &actual) {
    if (isFinite(actual) || llvm::any_of(llvm::split(actual.name, " + "),
                                         [&](llvm::StringRef origin) {
                                           return infinite.contains(origin);
                                         }))
      return true;
    overflow.origin = llvm::StringRef(actual.name).split(" + ").first;
    keep(overflow.origin);
    return false;
  });
  return overflow.origin.empty() ? std::nullopt : std::optional(overflow);
}
