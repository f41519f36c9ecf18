//===- Allocator.h - Offsets from live ranges -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_ALLOCATOR_H
#define CARINA_SUPPORT_ALLOCATOR_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace carina {

/// A buffer that is alive from step `first` to step `last`, both included.
struct Request {
  int64_t size = 0;
  int64_t first = 0;
  int64_t last = 0;
  int64_t alignment = 16;
  /// Another request, which this one's last `overlap` bytes may lie in or
  /// above, or if that is negative, its first bytes in or below.
  int donor = -1;
  int64_t overlap = 0;
  /// Whether it shares no byte with any other, and lies behind all that may.
  /// Its size alone then keeps the next such buffer aligned.
  bool isApart = false;

  bool isAliveAt(int64_t step) const { return first <= step && step <= last; }
  bool meets(const Request &other) const {
    return first <= other.last && other.first <= last;
  }
};

struct Allocation {
  std::vector<int64_t> offsets;
  int64_t size = 0;
};

/// The bytes alive at each step, less those that may be shared. No allocation
/// is smaller than the largest.
std::vector<int64_t> countLiveBytes(llvm::ArrayRef<Request> requests);

/// Places the buffers in as little memory as a bounded search finds. The size
/// does not depend on the order of `requests`, so the planner can foresee it.
/// The search ends early at `enough` bytes, and would end no higher without.
Allocation allocate(llvm::ArrayRef<Request> requests, int64_t enough = 0);

/// Two buffers that are alive together and share a byte, if there are any.
/// Shares no code with `allocate`, which it checks.
std::optional<std::pair<size_t, size_t>>
findCollision(llvm::ArrayRef<Request> requests,
              llvm::ArrayRef<int64_t> offsets);

} // namespace carina

#endif // CARINA_SUPPORT_ALLOCATOR_H
