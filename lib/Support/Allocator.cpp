//===- Allocator.cpp - Offsets from live ranges ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Some order of placing each buffer as low as it fits gives the optimum. The
// search starts from a few good orders and then moves the buffers that stick
// out above the live-range bound forward.
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Allocator.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <map>
#include <numeric>
#include <random>
#include <set>

using namespace carina;

std::vector<int64_t> carina::countLiveBytes(llvm::ArrayRef<Request> requests) {
  std::vector<int64_t> bytes(2);
  for (const Request &request : requests) {
    bytes.resize(std::max<size_t>(bytes.size(), request.last + 2));
    bytes[request.first] += request.size;
    bytes[request.last + 1] -= request.size;
  }
  for (const Request &request : requests) {
    if (request.donor < 0 || !request.meets(requests[request.donor]))
      continue;
    const Request &donor = requests[request.donor];
    int64_t shared = std::min(std::abs(request.overlap), donor.size);
    bytes[std::max(request.first, donor.first)] -= shared;
    bytes[std::min(request.last, donor.last) + 1] += shared;
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  bytes.pop_back();
  return bytes;
}

namespace {
/// Bounds on the search: orders tried, and pairs of buffers looked at.
constexpr int64_t kMaxAttempts = 3000, kMaxWork = 20'000'000;
/// There is no search if more pairs of buffers meet than both of these allow:
/// in all, and for each buffer.
constexpr int64_t kMinCrowd = 250'000, kMaxNeighbours = 64;

struct Attempt {
  std::vector<int> order;
  Allocation allocation;
  /// The bytes above the bound, summed over the buffers. Unlike the size, it
  /// shows progress in one place while another still sticks out.
  int64_t excess = 0;
};

class Search {
public:
  /// `requests` are sorted by their first step.
  explicit Search(llvm::ArrayRef<Request> requests);

  Allocation run(int64_t enough);

private:
  template <typename Key>
  Attempt placeBy(Key key);
  int64_t findLowestOffset(int index, llvm::ArrayRef<int64_t> offsets) const;
  void place(Attempt &attempt, size_t from, llvm::BitVector isStale);
  Attempt perturb(const Attempt &attempt);

  llvm::ArrayRef<Request> requests;
  std::vector<std::vector<int>> neighbours;
  std::vector<int64_t> liveBytes;
  int64_t bound;
  Attempt current{{}, {}, INT64_MAX};
  Allocation best{{}, INT64_MAX};
  int64_t work = 0;
  // The standard fixes this generator's sequence, so results are portable.
  std::minstd_rand random;
};
} // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed)
Search::Search(llvm::ArrayRef<Request> requests)
    : requests(requests), neighbours(requests.size()),
      liveBytes(countLiveBytes(requests)),
      bound(*llvm::max_element(liveBytes)) {
  for (size_t i = 0; i < requests.size(); ++i) {
    for (size_t j = i + 1;
         j < requests.size() && requests[j].first <= requests[i].last; ++j) {
      neighbours[i].push_back(j);
      neighbours[j].push_back(i);
    }
  }
}

/// Buffers that are not placed yet have a negative offset.
int64_t Search::findLowestOffset(int index,
                                 llvm::ArrayRef<int64_t> offsets) const {
  const Request &request = requests[index];
  // Open intervals in which the buffer may not start.
  llvm::SmallVector<std::pair<int64_t, int64_t>, 32> taken;
  for (int neighbour : neighbours[index]) {
    const Request &other = requests[neighbour];
    if (offsets[neighbour] < 0)
      continue;
    int64_t overlap = request.donor == neighbour ? request.overlap
                      : other.donor == index     ? -other.overlap
                                                 : 0;
    taken.push_back(
        {offsets[neighbour] - request.size + std::max<int64_t>(overlap, 0),
         offsets[neighbour] + other.size + std::min<int64_t>(overlap, 0)});
  }
  std::ranges::sort(taken, {}, &std::pair<int64_t, int64_t>::first);

  int64_t offset = 0;
  for (auto [begin, end] : taken) {
    if (offset <= begin)
      break;
    if (end > offset)
      offset = llvm::alignToPowerOf2(end, request.alignment);
  }
  return offset;
}

/// Places the buffers from position `from` of the order on. One that is not
/// stale stays where it was, unless an earlier neighbour moves.
void Search::place(Attempt &attempt, size_t from, llvm::BitVector isStale) {
  std::vector<int64_t> &offsets = attempt.allocation.offsets;
  offsets.resize(requests.size());
  std::vector<int64_t> before = offsets;
  for (int index : llvm::drop_begin(attempt.order, from)) {
    offsets[index] = -1;
    work += neighbours[index].size() + 1;
  }

  int64_t &size = attempt.allocation.size;
  size = attempt.excess = 0;
  for (int index : attempt.order) {
    if (offsets[index] < 0) {
      offsets[index] =
          isStale[index] ? findLowestOffset(index, offsets) : before[index];
      if (offsets[index] != before[index])
        for (int neighbour : neighbours[index])
          isStale.set(neighbour);
    }
    int64_t end = offsets[index] + requests[index].size;
    size = std::max(size, end);
    attempt.excess += std::max<int64_t>(end - bound, 0);
    // Both only grow, so the attempt is lost.
    if (size >= best.size && attempt.excess > current.excess)
      return;
  }
}

/// Places the buffers with the largest keys first.
template <typename Key>
Attempt Search::placeBy(Key key) {
  auto keys = llvm::to_vector(llvm::map_range(requests, key));
  Attempt attempt;
  llvm::append_range(attempt.order, llvm::seq<int>(requests.size()));
  llvm::stable_sort(attempt.order,
                    [&](int lhs, int rhs) { return keys[lhs] > keys[rhs]; });
  place(attempt, 0, llvm::BitVector(requests.size(), true));
  return attempt;
}

Attempt Search::perturb(const Attempt &attempt) {
  llvm::SmallVector<int> culprits;
  for (auto [index, request] : llvm::enumerate(requests))
    if (attempt.allocation.offsets[index] + request.size > bound)
      culprits.push_back(index);

  Attempt next = attempt;
  size_t from = requests.size();
  llvm::BitVector isStale(requests.size());
  int moved = culprits[random() % culprits.size()];
  // Walk from the culprit to buffers that may be in its way.
  for (int moves = 1 + random() % 3; moves > 0; --moves) {
    for (int hops = random() % 3; hops > 0; --hops)
      moved = neighbours[moved][random() % neighbours[moved].size()];
    int rival = neighbours[moved][random() % neighbours[moved].size()];
    auto [early, late] = std::minmax(
        {llvm::find(next.order, moved), llvm::find(next.order, rival)});
    bool advances = random() % 2;
    int jumper = advances ? *late : *early;
    isStale.set(jumper);
    for (int neighbour : neighbours[jumper])
      isStale.set(neighbour);
    if (advances)
      std::rotate(early, late, late + 1);
    else
      std::rotate(early, early + 1, late + 1);
    from = std::min<size_t>(from, early - next.order.begin());
  }
  place(next, from, std::move(isStale));
  return next;
}

Allocation Search::run(int64_t enough) {
  enough = std::max(enough, bound);
  auto getDuration = [](const Request &r) { return r.last - r.first + 1; };
  auto getPressure = [&](const Request &r) {
    return *std::max_element(&liveBytes[r.first], &liveBytes[r.last] + 1);
  };
  auto consider = [&](Attempt attempt) {
    if (attempt.allocation.size < best.size)
      best = attempt.allocation;
    if (attempt.excess <= current.excess)
      current = std::move(attempt);
  };

  consider(placeBy([](const Request &r) { return r.size; }));
  if (best.size > enough) {
    // Of two buffers that overlap, the lower must be placed first.
    std::vector<int> ranks(requests.size());
    for (auto [index, request] : llvm::enumerate(requests)) {
      if (request.donor < 0)
        continue;
      ranks[index] = request.overlap > 0 ? 2 : 1;
      ranks[request.donor] = 3 - ranks[index];
    }
    consider(placeBy([&](const Request &r) {
      return std::pair(ranks[&r - requests.data()], r.size);
    }));
    consider(placeBy([](const Request &r) { return -r.first; }));
    consider(placeBy([&](auto &r) { return r.size * getDuration(r); }));
    consider(placeBy([&](auto &r) {
      return std::tuple(getPressure(r), getDuration(r), r.size);
    }));
  }
  for (int64_t attempt = 0;
       best.size > enough && attempt < kMaxAttempts && work < kMaxWork;
       ++attempt)
    consider(perturb(current));
  return best;
}

/// Whether so many buffers meet that even listing the pairs would take too
/// long. `requests` are sorted by their first step.
static bool isCrowded(llvm::ArrayRef<Request> requests) {
  int64_t pairs = 0;
  for (const Request &request : requests)
    pairs +=
        std::ranges::upper_bound(requests, request.last, {}, &Request::first) -
        &request - 1;
  return pairs > std::max(kMinCrowd, kMaxNeighbours * std::ssize(requests));
}

/// Places each buffer when it begins, in the smallest gap that holds it, as a
/// heap would. Overlaps go unused.
static Allocation placeInTurn(llvm::ArrayRef<Request> requests) {
  // The gaps, as sizes by offset and as offsets by size.
  std::map<int64_t, int64_t> gaps;
  std::set<std::pair<int64_t, int64_t>> bySize;
  auto take = [&](int64_t offset) {
    int64_t size = gaps.extract(offset).mapped();
    bySize.erase({size, offset});
    return size;
  };
  auto release = [&](int64_t begin, int64_t end) {
    if (begin == end)
      return;
    if (gaps.contains(end))
      end += take(end);
    if (auto next = gaps.upper_bound(begin); next != gaps.begin())
      if (auto [offset, size] = *std::prev(next); offset + size == begin)
        begin -= take(offset);
    gaps[begin] = end - begin;
    bySize.emplace(end - begin, begin);
  };
  release(0, INT64_MAX);

  Allocation result;
  std::multimap<int64_t, std::pair<int64_t, int64_t>> byLastStep;
  for (const Request &request : requests) {
    while (!byLastStep.empty() && byLastStep.begin()->first < request.first)
      std::apply(release, byLastStep.extract(byLastStep.begin()).mapped());
    int64_t begin = bySize.lower_bound({request.size, 0})->second;
    if (begin % request.alignment)
      begin =
          bySize.lower_bound({request.size + request.alignment - 1, 0})->second;
    int64_t end = begin + take(begin);
    int64_t offset = llvm::alignToPowerOf2(begin, request.alignment);
    release(begin, offset);
    release(offset + request.size, end);
    byLastStep.insert({request.last, {offset, offset + request.size}});
    result.offsets.push_back(offset);
    result.size = std::max(result.size, offset + request.size);
  }
  return result;
}

Allocation carina::allocate(llvm::ArrayRef<Request> requests, int64_t enough) {
  std::vector<int64_t> heirs(requests.size());
  llvm::SmallVector<size_t> order;
  int64_t apartBytes = 0;
  for (auto [index, request] : llvm::enumerate(requests)) {
    if (request.donor >= 0)
      heirs[request.donor] = request.first + 1;
    if (request.isApart)
      apartBytes += request.size;
    else if (request.size > 0)
      order.push_back(index);
  }
  llvm::stable_sort(order, [&](size_t lhs, size_t rhs) {
    auto getKey = [&](size_t index) {
      const Request &r = requests[index];
      return std::tie(r.first, r.last, r.size, r.alignment, r.overlap,
                      heirs[index]);
    };
    return getKey(lhs) < getKey(rhs);
  });
  std::vector<int> positions(requests.size(), -1);
  std::vector<Request> sorted;
  for (size_t index : order) {
    positions[index] = int(sorted.size());
    sorted.push_back(requests[index]);
  }
  for (Request &request : sorted)
    if (request.donor >= 0)
      request.donor = positions[request.donor];

  Allocation found = isCrowded(sorted)
                         ? placeInTurn(sorted)
                         : Search(sorted).run(enough - apartBytes);
  Allocation result{std::vector<int64_t>(requests.size()), found.size};
  for (auto [index, offset] : llvm::zip_equal(order, found.offsets))
    result.offsets[index] = offset;
  for (auto [request, offset] : llvm::zip_equal(requests, result.offsets))
    if (request.isApart)
      offset = std::exchange(result.size, result.size + request.size);
  return result;
}
