//===- Timeline.h - The time that a stream takes ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_TIMELINE_H
#define CARINA_SIMULATOR_TIMELINE_H

#include "carina/Formats/CompiledFile.h"

namespace carina {

/// What a command stream costs. Kernel operations, transfers and the fetching
/// of commands run side by side, so their times add up to more than `cycles`.
struct StreamEstimate {
  double cycles = 0;
  double kernelCycles = 0;
  double dmaCycles = 0;
  int64_t kernelOperations = 0;
  int64_t dmaTransfers = 0;
  bool usesFastScratch = false;
};

/// Plays the stream against the timing model. Fails if an operation is illegal.
llvm::Expected<StreamEstimate> estimateStream(const NpuProgram &program,
                                              const ethosu::System &system);

} // namespace carina

#endif // CARINA_SIMULATOR_TIMELINE_H
