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
  /// Whether it is a kernel operation, or a transfer that gathers or scatters.
  bool computes = true;
  /// The operations of one queue are given times that do not overlap.
  double start = 0;
  double end = 0;
  /// How long each unit would be busy with it alone.
  ethosu::KernelCycles busy;
  int64_t macs = 0;
};

/// What passes an AXI port, as the NPU's counters give it.
struct PortBeats {
  double read = 0, written = 0;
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
  std::array<PortBeats, 2> beats = {};
  /// What playing it took, roughly in requests, and how many operations were
  /// too large for that and are only sketched.
  int64_t effort = 0;
  int64_t roughOperations = 0;
  /// In the order of the stream.
  std::vector<TimedOperation> operations;

  /// Adds a stream that runs after this one.
  void append(StreamEstimate next);
};

/// Whether operations that break the hardware's rules are refused, or timed as
/// if they ran.
enum class Rules { Enforce, Ignore };

/// About two seconds' worth, and eighty times what MobileNetV2 takes.
constexpr int64_t kMaxPlayingEffort = int64_t(1) << 26;

struct PlayOptions {
  Rules rules = Rules::Enforce;
  ethosu::Assumptions assumptions = ethosu::Assumptions::Fitted;
  int64_t maxEffort = kMaxPlayingEffort;
};

/// Plays the stream burst by burst.
llvm::Expected<StreamEstimate> estimateStream(const NpuProgram &program,
                                              const ethosu::System &system,
                                              const PlayOptions &options = {});

} // namespace carina

#endif // CARINA_SIMULATOR_TIMELINE_H
