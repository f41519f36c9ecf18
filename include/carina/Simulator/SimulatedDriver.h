//===- SimulatedDriver.h - The simulator in the driver's place --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_SIMULATEDDRIVER_H
#define CARINA_SIMULATOR_SIMULATEDDRIVER_H

#include "carina/Simulator/Simulator.h"

namespace carina {

/// Runs a payload as Arm's driver has the NPU do: on regions of the caller's
/// memory, and knowing nothing of tensors.
class SimulatedDriver {
public:
  /// From region 1 on.
  using Regions = llvm::ArrayRef<llvm::MutableArrayRef<uint8_t>>;

  /// Only the sizes of `regions` count here. Without `keepsFastScratch`, region
  /// 2 is neither read nor written, as if the driver had its own.
  static llvm::Expected<SimulatedDriver>
  create(llvm::ArrayRef<uint8_t> payload, llvm::ArrayRef<uint8_t> constants,
         Regions regions, bool keepsFastScratch = false);

  const CompiledFile &getFile() const { return simulator.getFile(); }

  /// On regions of those sizes. Only those that change are written, so one
  /// that the stream does not use may lie within another.
  llvm::Error invoke(Regions regions);

private:
  explicit SimulatedDriver(Simulator simulator)
      : simulator(std::move(simulator)) {}

  Simulator simulator;
};

} // namespace carina

#endif // CARINA_SIMULATOR_SIMULATEDDRIVER_H
