//===- Programs.h - A package's programs on one device ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A program comes from a binary shipped in the package, from the cache, or from
// its source, in that order. One thread at a time may use this class; only the
// counts may be read from any.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_PROGRAMS_H
#define CARINA_LIB_RUNTIME_PROGRAMS_H

#include "Context.h"
#include "KernelCache.h"

#include <atomic>
#include <deque>
#include <functional>

namespace carina::runtime {

using Log = std::function<void(const std::string &)>;

/// Indices into the package's programs.
using ProgramIds = std::vector<uint32_t>;

/// In the order of their first launch.
ProgramIds getProgramIds(const clpkg::Plan &plan);

class Programs {
public:
  /// `log` may be empty.
  Programs(const clpkg::Index &index, const Context &context,
           std::optional<KernelCache> cache, Log log);

  /// Null unless it was loaded or built.
  cl_program get(uint32_t id) const {
    return bundleOf[id] ? bundleOf[id]->program.get() : nullptr;
  }

  /// Makes a program available if that needs no compiler.
  bool load(uint32_t id);

  /// Loads what it can and returns the rest.
  ProgramIds loadAll(const ProgramIds &ids);

  /// Builds from source, in as few calls to the driver as it can.
  MaybeFailure build(ProgramIds ids);

  /// Whether `save` can keep anything.
  bool canSave() const;

  /// Caches those of the programs that were built, and says whether there were
  /// any. Launch them first: some drivers compile only then.
  bool save(const ProgramIds &ids);

  using BinaryCallback =
      std::function<void(const ProgramIds &, std::string_view)>;
  MaybeFailure exportBinaries(const ProgramIds &ids,
                              const BinaryCallback &callback) const;

  template <typename... Parts>
  void note(const Parts &...parts) const {
    std::lock_guard lock(logMutex);
    if (log && !isSilent)
      log(concatenate(parts...));
  }
  /// From any thread. No note follows its return.
  void silence() {
    std::lock_guard lock(logMutex);
    isSilent = true;
  }

  std::atomic<size_t> numKernelsBuilt = 0, numFromCache = 0, numShipped = 0;

private:
  /// Programs that are one program to the driver.
  struct Bundle {
    Owned<cl_program> program;
    /// The binary's name in the cache, if it came from there.
    std::string cachedAs;
    bool needsSaving = false;
  };

  CacheKey getKey(uint32_t id) const;
  std::string describe(uint32_t id) const;
  ProgramIds getMembers(const Bundle &bundle) const;
  Result<Owned<cl_program>> createFromBinary(std::string_view binary,
                                             uint32_t id) const;
  bool loadShipped(uint32_t id);
  MaybeFailure loadCached(uint32_t id);
  MaybeFailure buildTogether(const ProgramIds &ids);

  const clpkg::Index &index;
  const Context &context;
  std::optional<KernelCache> cache;
  Log log;
  mutable std::mutex logMutex;
  bool isSilent = false;
  /// The package's binaries for this device and driver that are not yet tried.
  std::vector<const clpkg::Binary *> shipped;
  std::deque<Bundle> bundles;
  std::vector<Bundle *> bundleOf;
  std::vector<bool> hasMissed;
};

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_PROGRAMS_H
