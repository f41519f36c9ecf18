//===- Growth.cpp - Limits on what a change may cost ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Analysis.h"

#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using llvm::StringRef;

static constexpr StringRef kFigures[] = {"arena", "file", "cycles"};

llvm::Expected<GrowthLimits> GrowthLimits::parse(StringRef text) {
  ScopedCLocale locale;
  GrowthLimits result;
  for (StringRef part : llvm::split(text, ',')) {
    StringRef name = part.contains('=') ? part.split('=').first.trim() : "";
    StringRef value = part.substr(part.find('=') + 1).trim();
    bool isPercentage = value.consume_back("%");
    std::optional<double> amount = parseBytes(value);
    if (isPercentage && value.trim().getAsDouble(amount.emplace()))
      amount.reset();
    // A bare number could be meant as a percentage.
    bool isClear = amount && *amount >= 0 &&
                   (!name.empty() || isPercentage || *amount == 0);
    size_t count = result.limits.size();
    for (StringRef figure : kFigures)
      if (isClear && (name.empty() || name.equals_insensitive(figure)))
        result.limits.push_back({figure, *amount, isPercentage});
    if (count == result.limits.size())
      return makeError("--max-growth takes a percentage such as 5%, or a list "
                       "such as arena=0,file=4KiB,cycles=2%, but not '{0}'",
                       text);
  }
  return result;
}

llvm::Error GrowthLimits::check(const Report &old,
                                const Report &current) const {
  ScopedCLocale locale;
  std::vector<std::string> faults;
  auto compare = [&](const Limit &limit, StringRef label, auto get) {
    int64_t from = get(old), to = get(current);
    if (double(to - from) >
        (limit.isPercentage ? limit.amount * double(from) / 100 : limit.amount))
      faults.push_back(llvm::formatv(
          "{0} grew from {1:N} to {2:N}, by {3:P2}", label, from, to,
          double(to - from) / double(std::max<int64_t>(from, 1))));
  };
  for (const Limit &limit : limits) {
    if (limit.figure == "arena") {
      compare(limit, "the arena", std::mem_fn(&Report::getArenaToProvide));
      compare(limit, "the fast scratch",
              std::mem_fn(&Report::fastScratchBytes));
    } else if (limit.figure == "file") {
      compare(limit, "the file", std::mem_fn(&Report::flashBytes));
    } else {
      compare(limit, "the cycles", [](const Report &report) {
        return std::llround(report.estimate.cycles);
      });
    }
  }
  return faults.empty()
             ? llvm::Error::success()
             : makeError("beyond --max-growth: {0}", llvm::join(faults, "; "));
}
