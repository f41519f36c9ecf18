//===- Timeline.h - The time that a stream takes ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_TIMELINE_H
#define CARINA_SIMULATOR_TIMELINE_H

#include "carina/EthosU/Timing.h"
#include "carina/Formats/CompiledFile.h"

namespace carina {

/// A kernel operation or a DMA transfer, and when it runs.
struct TimedOperation {
  /// Its number in the disassembly.
  int64_t command = 0;
  std::string summary;
  bool isTransfer = false;
  double start = 0;
  double end = 0;
  /// How long each unit would be busy with it alone.
  ethosu::KernelCycles busy;
  int64_t macs = 0;
};

/// What a command stream costs. Kernel operations, transfers and the fetching
/// of commands run side by side, so their times add up to more than `cycles`.
struct StreamEstimate {
  double cycles = 0;
  double kernelCycles = 0;
  double dmaCycles = 0;
  int64_t kernelOperations = 0;
  int64_t dmaTransfers = 0;
  bool usesFastScratch = false;
  /// In the order of the stream.
  std::vector<TimedOperation> operations;

  /// Adds a stream that runs after this one.
  void append(StreamEstimate next);
};

/// Whether operations that break the hardware's rules are refused, or timed as
/// if they ran.
enum class Rules { Enforce, Ignore };

/// Plays the stream against the timing model.
llvm::Expected<StreamEstimate> estimateStream(const NpuProgram &program,
                                              const ethosu::System &system,
                                              Rules rules = Rules::Enforce);

} // namespace carina

#endif // CARINA_SIMULATOR_TIMELINE_H
