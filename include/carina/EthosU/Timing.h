//===- Timing.h - Estimated cycles of single operations ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_TIMING_H
#define CARINA_ETHOSU_TIMING_H

#include "carina/EthosU/Kernel.h"
#include "carina/EthosU/System.h"

namespace carina::ethosu {

/// Where the data of a kernel operation is.
struct KernelMemory {
  Region ifm = Region::Arena;
  Region ifm2 = Region::Arena;
  Region ofm = Region::Arena;
  Region weights = Region::Constants;
  Region scales = Region::Constants;
  /// The lengths of the streams, all together.
  int64_t weightBytes = 0;
  int64_t scaleBytes = 0;

  auto operator<=>(const KernelMemory &) const = default;
};

struct KernelCycles {
  /// How long each unit is busy. They work side by side.
  double mac = 0;
  double output = 0;
  std::array<double, 2> ports = {};
  /// The time to fill the pipeline and to drain it, which is paid on top unless
  /// the operation overlaps its predecessor.
  double latency = 0;

  /// The time of the busiest unit.
  double getBusy() const { return std::max({mac, output, ports[0], ports[1]}); }
};

/// How often a kernel operation reads its weight and scale streams.
inline int64_t countStreamReads(Shape ofm, Shape block) {
  return llvm::divideCeilSigned(ofm.height, block.height) *
         llvm::divideCeilSigned(ofm.width, block.width);
}

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_TIMING_H
