//===- KernelCache.h - Built programs on disk, for all models ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Programs that were built together have one binary, in a file named after its
// hash. Each program has a small reference file, named after its key, that
// names the binary. Every file is written under another name and then renamed,
// and is checked when read, so processes need no lock.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_KERNELCACHE_H
#define CARINA_LIB_RUNTIME_KERNELCACHE_H

#include "carina/Support/Result.h"

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace carina::runtime {

/// All that a built program depends on.
struct CacheKey {
  std::string_view source, options, device, driver;
};

class KernelCache {
public:
  /// The environment decides what is empty or zero.
  KernelCache(std::filesystem::path directory, uint64_t maxBytes);

  /// The name of the binary that holds a program, or why there is none.
  Result<std::string> find(const CacheKey &key) const;

  /// Searches the folder for why a program has no reference file.
  std::optional<std::string> explainMiss(const CacheKey &key) const;

  Result<std::string> load(const std::string &binaryName) const;

  /// Creates the folder. Fails if files cannot be written there.
  MaybeFailure prepareToStore() const;

  /// Adds a binary, and removes the least recently used files over the limit.
  MaybeFailure store(std::span<const CacheKey> keys,
                     std::string_view binary) const;

private:
  void trim() const;

  std::filesystem::path directory;
  uint64_t maxBytes;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_KERNELCACHE_H
