//===- GPUFamily.h - What schedules know of a GPU ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_TRANSFORMS_GPUFAMILY_H
#define CARINA_DIALECT_CLGPU_TRANSFORMS_GPUFAMILY_H

#include "llvm/Support/CommandLine.h"

namespace carina::clgpu {

/// All that a schedule may ask about a family. None asks which family it is.
struct GPUDescription {
  /// A convolution's pixels and vectors of channels in one work-item.
  struct Tile {
    int64_t pixels = 4, vectors = 2;
  };

  /// The largest tile, and the largest for an input of f16.
  Tile tile, halfTile;
  /// A convolution of floats with fewer pixels gets the smallest tile.
  int64_t minTiledFloatPixels = 0;
  /// A tile shrinks until its layer has this many work-items.
  int64_t busyItems = 4096;
  /// The most work-items in a convolution's group. With 0, it has the group
  /// that every GPU allows.
  int64_t groupItems = 0;
};

enum class GPUFamily {
#define CARINA_GPU_FAMILY(Name, ...) Name,
#include "carina/Dialect/CLGPU/Transforms/GPUFamilies.def"
};

inline const GPUDescription &getGPUDescription(GPUFamily family) {
  static constexpr GPUDescription kDescriptions[] = {
#define CARINA_GPU_FAMILY(Name, spelling, help, ...) {__VA_ARGS__},
#include "carina/Dialect/CLGPU/Transforms/GPUFamilies.def"
  };
  return kDescriptions[llvm::to_underlying(family)];
}

/// The families' spellings in options.
inline llvm::cl::ValuesClass getGPUFamilyValues() {
  return {
#define CARINA_GPU_FAMILY(Name, spelling, help, ...)                           \
  clEnumValN(GPUFamily::Name, spelling, help),
#include "carina/Dialect/CLGPU/Transforms/GPUFamilies.def"
  };
}

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_TRANSFORMS_GPUFAMILY_H
