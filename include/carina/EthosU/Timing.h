//===- Timing.h - Estimated cycles of single operations ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_TIMING_H
#define CARINA_ETHOSU_TIMING_H

#include "carina/EthosU/Kernel.h"
#include "carina/EthosU/System.h"

#include <limits>

namespace carina::ethosu {

/// What is taken for the costs that published counters leave open.
enum class Assumptions : uint8_t { Fitted, Pessimistic };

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
  /// The padding on both sides together, which is not read.
  int64_t paddedRows = 0, paddedColumns = 0;
  Region ifm3 = Region::Arena;

  auto operator<=>(const KernelMemory &) const = default;
};

struct KernelCycles {
  /// How long each unit is busy. They work side by side.
  double mac = 0;
  double output = 0;
  std::array<double, 2> ports = {};
  /// What it takes on top of `getBusy()` if it cannot overlap its predecessor.
  double latency = 0;
  /// The time that the blocks take to get through the NPU's buffers. It is the
  /// longest where the units wait for each other or for a memory's latency.
  double flow = 0;
  /// How much of its time on the port of its weights may pass while it waits
  /// for its predecessor by BLOCKDEP, as it then fills its buffers.
  double readAhead = 0;
  /// Unless 0, `latency` is for when it has been issued early enough for its
  /// first weights and scales to be there, and this comes on top if it has not.
  double coldStart = 0;

  /// The time that the operation takes in a full pipeline.
  double getBusy() const {
    return std::max({mac, output, ports[0], ports[1], flow});
  }
};

/// What a plan for Size gives up for memory. Thin stripes cost each family of
/// NPUs differently, in time and in commands.
struct SizeTrade {
  /// It minimises `bytes * pow(cycles, exponent)`: with 0.3, it takes a tenth
  /// more cycles to save 3% of the memory.
  double exponent = 0.3;
  /// It may take so many times the cycles of running layer by layer.
  double slowdown = 1.38;
  /// It may take so many cycles beyond that, with another exponent.
  double spareCycles = 0, spareExponent = exponent;
  /// Its commands may make the file so many times as large.
  double fileGrowth = std::numeric_limits<double>::infinity();
  /// Where a plan that loses some of its fetches gets much slower, so many more
  /// plans are tried with all of theirs.
  int64_t furtherTrials = 0;
};

/// The cycles of single operations on one system, by formulas that are fast
/// enough to plan with.
class TimingModel {
public:
  virtual ~TimingModel() = default;

  virtual KernelCycles estimateKernel(const Kernel &kernel, Shape block,
                                      const KernelMemory &memory) const = 0;
  /// From its issue to its end, with nothing beside it. No `destination` means
  /// the table memory.
  virtual double estimateDma(Region source, std::optional<Region> destination,
                             int64_t bytes) const = 0;
  /// How long `words` words of the command stream keep their port busy.
  virtual double estimateCommandFetch(int64_t words) const = 0;

  /// Typical lengths in the command stream, without repeated writes.
  int64_t wordsPerKernel = 0, wordsPerLink = 0, wordsPerDma = 0;
  /// The least time in which the NPU gets through a word of a long stream. It
  /// reads only a little ahead, so this includes a share of the latency.
  double cyclesPerWord = 0;
  /// The part of the bandwidth of the constants' memory that a transfer denies
  /// to an operation beside it.
  double transferShare = 1;

  SizeTrade sizeTrade;
};

/// How often a kernel operation reads its weight and scale streams.
inline int64_t countStreamReads(Shape ofm, Shape block) {
  return llvm::divideCeilSigned(ofm.height, block.height) *
         llvm::divideCeilSigned(ofm.width, block.width);
}

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_TIMING_H
