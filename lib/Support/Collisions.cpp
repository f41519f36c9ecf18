//===- Collisions.cpp - Checks an allocation ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Allocator.h"

#include "llvm/ADT/STLExtras.h"

#include <set>

using namespace carina;

std::optional<std::pair<size_t, size_t>>
carina::findCollision(llvm::ArrayRef<Request> requests,
                      llvm::ArrayRef<int64_t> offsets) {
  // The bytes of `own` that `other` must keep clear of.
  auto getExtent = [&](size_t own, size_t other) {
    int64_t overlap =
        requests[own].donor == int(other) ? requests[own].overlap : 0;
    return std::pair(offsets[own] - std::min<int64_t>(overlap, 0),
                     offsets[own] + requests[own].size -
                         std::max<int64_t>(overlap, 0));
  };
  auto collide = [&](size_t i, size_t j) {
    return getExtent(i, j).first < getExtent(j, i).second &&
           getExtent(j, i).first < getExtent(i, j).second;
  };
  // The last step at which each buffer may share bytes with another.
  std::vector<int64_t> sharesUntil(requests.size(), -1);
  // Steps, whether a buffer then begins or has ended, and which.
  std::vector<std::tuple<int64_t, bool, size_t>> events;
  for (auto [index, request] : llvm::enumerate(requests)) {
    if (request.size <= 0)
      continue;
    events.emplace_back(request.first, true, index);
    events.emplace_back(request.last + 1, false, index);
    if (request.donor < 0)
      continue;
    int64_t last = std::min(request.last, requests[request.donor].last);
    for (size_t either : {index, size_t(request.donor)})
      sharesUntil[either] = std::max(sharesUntil[either], last);
  }
  llvm::sort(events);

  std::set<std::pair<int64_t, size_t>> alive;
  for (auto [step, begins, index] : events) {
    if (!begins) {
      alive.erase({offsets[index], index});
      continue;
    }
    auto own = alive.emplace(offsets[index], index).first;
    // Nothing reaches past a buffer that shares no bytes.
    auto other = own;
    while (other != alive.begin())
      if (sharesUntil[(--other)->second] < step)
        break;
    for (; other != alive.end() &&
           other->first < offsets[index] + requests[index].size;
         ++other)
      if (other != own && collide(index, other->second))
        return std::pair(std::min(index, other->second),
                         std::max(index, other->second));
  }
  return std::nullopt;
}
