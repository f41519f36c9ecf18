//===- GPUFamily.h - What schedules know of a GPU ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_GPUFAMILY_H
#define CARINA_DIALECT_CLGPU_IR_GPUFAMILY_H

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "llvm/Support/CommandLine.h"

namespace carina::clgpu {

/// All that a schedule may ask about a family. None asks which family it is.
struct GPUDescription {
  /// The most pixels, and pixels times channels, of a convolution's work-item.
  struct Tile {
    int64_t pixels = 4, sums = 16;
  };

  /// Whether `--gpu auto` makes a plan for it.
  bool isMobile = false;
  /// The largest tiles that fit the registers: for plain products, products in
  /// f16, sums in f16, and dot products of bytes.
  Tile floatTile, halfTile, halfSumTile{.pixels = 4, .sums = 32}, byteTile;
  /// Whether those tiles leave no register to spare. A window or a long body
  /// then takes some from the tile, and from the loads that are in flight.
  bool hasFewRegisters = true;
  /// A layer with fewer work-items has its sums split or its tile shrunk.
  int64_t busyItems = 4096;
  /// The work-items that run in step, and those that a group should have.
  int64_t waveItems = 32, groupItems = 64;
  /// The local memory that a group may take. With 0, no kernel has a barrier.
  int64_t localBytes = 0;
  /// Where local memory is on the chip, fewer waves run if a work-item has more
  /// of it than this. 0 is no limit.
  int64_t itemLocalBytes = 0;
  /// Whether its dot product takes one unsigned operand.
  bool dotsUnsigned = false;
  /// Whether `mul24` is quicker than a full product.
  bool multiplies24Bits = false;
  bool readsImages = false;
  /// Whether a work-group's products take their factors through local memory.
  bool tilesProducts = false;
  /// Whether some of the family have `clgpu.matrix_product`, or sub-groups.
  bool multipliesMatrices = false, hasSubGroups = false;
};

enum class GPUFamily {
#define CARINA_GPU_FAMILY(Name, ...) Name,
#include "carina/Dialect/CLGPU/IR/GPUFamilies.def"
};

inline const GPUDescription &getGPUDescription(GPUFamily family) {
  static constexpr GPUDescription kDescriptions[] = {
#define CARINA_GPU_FAMILY(Name, spelling, help, ...) {__VA_ARGS__},
#include "carina/Dialect/CLGPU/IR/GPUFamilies.def"
  };
  return kDescriptions[llvm::to_underlying(family)];
}

/// What a plan for `family` has as its own. That for any GPU has none.
inline llvm::StringRef getPlanFamily(GPUFamily family) {
  static constexpr llvm::StringRef kSpellings[] = {
#define CARINA_GPU_FAMILY(Name, spelling, ...) spelling,
#include "carina/Dialect/CLGPU/IR/GPUFamilies.def"
  };
  return family == GPUFamily::Auto ? llvm::StringRef()
                                   : kSpellings[llvm::to_underlying(family)];
}

constexpr GPUFamily kGPUFamilies[] = {
#define CARINA_GPU_FAMILY(Name, ...) GPUFamily::Name,
#include "carina/Dialect/CLGPU/IR/GPUFamilies.def"
};

/// Null unless `plan` is specialised for a known family of GPUs, or for any.
inline const GPUDescription *findGPU(PlanAttr plan) {
  if (plan.getDeviceClass() == DeviceClass::GPU &&
      plan.getTier() == Tier::Specialised)
    for (GPUFamily family : kGPUFamilies)
      if (getPlanFamily(family) == plan.getFamily())
        return &getGPUDescription(family);
  return nullptr;
}

/// The family of CPUs with a quarter of the registers of AVX-512, as AVX2 and
/// NEON have.
constexpr llvm::StringLiteral kNarrowCPUs = "narrow";

/// The families' spellings in options.
inline llvm::cl::ValuesClass getGPUFamilyValues() {
  return {
#define CARINA_GPU_FAMILY(Name, spelling, help, ...)                           \
  clEnumValN(GPUFamily::Name, spelling, help),
#include "carina/Dialect/CLGPU/IR/GPUFamilies.def"
  };
}

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_IR_GPUFAMILY_H
