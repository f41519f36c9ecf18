//===- Tiling.h - The blocks and jobs of an operation -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U55_TILING_H
#define CARINA_LIB_ETHOSU_U55_TILING_H

#include "Geometry.h"
#include "carina/EthosU/Timing.h"

namespace carina::ethosu::u55 {

struct Tiling {
  LLVM_ATTRIBUTE_ALWAYS_INLINE Tiling(const Kernel &kernel, Shape block)
      : rows(kernel.ofm.height, block.height),
        columns(kernel.ofm.width, block.width),
        channels(kernel.ofm.depth, block.depth),
        slices(readsAllChannels(kernel.kind) ? kernel.ifmDepth : 1,
               getMaxIfmBlockDepth(kernel.traversal, kernel.ifmFormat.bits)),
        tapRows(kernel.y.taps, getMaxSubKernelTaps(kernel.y.dilation)),
        tapColumns(kernel.x.taps, getMaxSubKernelTaps(kernel.x.dilation)),
        positions(rows.count * columns.count),
        blocks(positions * channels.count),
        subKernels(tapRows.count * tapColumns.count),
        jobs(blocks * slices.count * subKernels),
        keepsInput(kernel.kind == KernelKind::Conv && subKernels == 1 &&
                   slices.count <= 2),
        loads(keepsInput ? positions * slices.count : jobs) {}

  /// Of the OFM, of the input channels that each output reads, and of the taps.
  Cut rows, columns, channels, slices, tapRows, tapColumns;
  double positions, blocks, subKernels, jobs;
  /// Whether the input stays in SHRAM for all blocks at one position.
  bool keepsInput;
  /// How often an input buffer is filled.
  double loads;
};

} // namespace carina::ethosu::u55

#endif // CARINA_LIB_ETHOSU_U55_TILING_H
