//===- Addresses.h - Checks of addresses and windows ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_ADDRESSES_H
#define CARINA_LIB_SIMULATOR_ADDRESSES_H

#include "Program.h"

namespace carina::sim {

/// Strides of 0 let a map be far larger than its region.
constexpr int64_t kMaxSimulatedElements = 1 << 28;

/// The size of each space in bytes, and the checks that things lie inside.
class SpaceSizes {
public:
  /// `own` is the memory within the program's NPU.
  SpaceSizes(const NpuProgram &program, Space own, int64_t ownBytes)
      : sizes{std::ssize(program.constants), program.arenaBytes,
              program.fastScratchBytes},
        keepsFastScratch(program.keepsFastScratch) {
    sizes[llvm::to_underlying(own)] = ownBytes;
  }

  int64_t operator[](Space space) const {
    return sizes[llvm::to_underlying(space)];
  }

  bool isDefinedAtStart(Space space) const {
    return keepsFastScratch && space == Space::FastScratch;
  }

  llvm::Error checkInside(llvm::StringRef what, Space space, Range range) const;
  /// These also check the alignment.
  llvm::Error checkMap(llvm::StringRef what, const FeatureMap &map) const;
  llvm::Error checkOfm(const FeatureMap &ofm) const;
  llvm::Error checkStreams(llvm::StringRef what, const Streams &streams) const;

private:
  std::array<int64_t, kNumSpaces> sizes;
  bool keepsFastScratch;
};

llvm::Error
checkAligned(llvm::StringRef what, int64_t alignment,
             std::initializer_list<std::pair<llvm::StringRef, int64_t>> values);

/// Fails if the IFM of `depth` channels, with its padding, is too large.
llvm::Error checkPaddedSize(const Sliding &op, Shape ofm, int64_t depth);
llvm::Error checkKernelSize(const Sliding &op, int64_t maxHeight,
                            int64_t maxArea);
llvm::Error checkPoolWindows(const Sliding &op);

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_ADDRESSES_H
