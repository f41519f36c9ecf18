//===- Flow.h - How long the U85's units wait for each other ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U85_FLOW_H
#define CARINA_LIB_ETHOSU_U85_FLOW_H

#include "Geometry.h"

namespace carina::ethosu::u85 {

/// The pieces of an operation.
struct Tiling {
  Tiling(const Kernel &kernel, const Form &form)
      : kernel(kernel), form(form), rows(form.ofm.height, form.block.height),
        columns(form.ofm.width, form.block.width),
        channels(form.ofm.depth, form.block.depth),
        slices(readsAllChannels(kernel.kind) ? kernel.ifmDepth : 1,
               getSliceDepth(kernel.traversal, kernel.ifmFormat.bits)),
        tapColumns(isResize(kernel.kind) ? 1 : kernel.x.taps,
                   getMaxSubKernelTaps(kernel.x.dilation)),
        positions(rows.count * columns.count),
        blocks(positions * channels.count),
        jobsPerBlock(slices.count * tapColumns.count) {
    if (!usesAccumulators(kernel))
      return;
    if (!readsAllChannels(kernel.kind) && !readsWholeRows(kernel.kind))
      strips = double(ceilDiv(rows.full, form.micro->shape.height));
    pieces = double(ceilDiv(channels.full, getPieceDepth()));
  }

  int64_t getPieceDepth() const {
    return std::max(kBrickDepth, form.micro->shape.depth);
  }

  const Kernel &kernel;
  const Form &form;
  Cut rows, columns, channels, slices, tapColumns;
  double positions, blocks, jobsPerBlock;
  /// Only a convolution's block passes the MACs as a whole, and others in
  /// strips of rows. The sums of a strip leave in pieces of some channels.
  double strips = 1, pieces = 1;
};

/// Reads that pass through one buffer, or writes.
struct Channel {
  /// The time from the first request until `share` of them are done.
  double getFinish(double share = 1) const {
    return std::max(latency + beats * share, cycles * share + latency / 3);
  }
  /// The time of those that find no room in `fills` bufferfuls.
  double getUnbuffered(double fills = 1) const {
    return cycles * std::max(0.0, 1 - fills * buffered);
  }

  /// The time from the first use of a full buffer until the rest has arrived.
  double getRefill() const {
    return buffered < 1 ? getFinish(1 - buffered) : 0;
  }

  /// Their time among others, and if the memory had no latency.
  double cycles = 0, beats = 0;
  double latency = 0;
  /// The share of them that the buffer holds.
  double buffered = 0;
};

/// How long each unit is busy with an operation.
struct Stages {
  double mac = 0, output = 0, port = 0;
  /// What the output unit waits for scales, however early they are asked for.
  double scaleWaits = 0;
  Channel input, operands, weights, scales, results;
  /// How many jobs the input buffer has room for, and how many of a block's it
  /// keeps for the next in depth.
  double inputRoom = 1, keptJobs = 0;
  /// How many blocks the accumulators have room for.
  double sumRoom = 1;
};

/// The time of an operation among independent ones, behind one that it cannot
/// overlap but has had time to fill its buffers of constants, and on its own.
struct Flow {
  double amongOthers, inTurn, alone;
};
Flow estimateFlow(const Tiling &tiling, const Stages &stages);

} // namespace carina::ethosu::u85

#endif // CARINA_LIB_ETHOSU_U85_FLOW_H
