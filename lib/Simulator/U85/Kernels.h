//===- Kernels.h - What kernel operations compute ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U85_KERNELS_H
#define CARINA_LIB_SIMULATOR_U85_KERNELS_H

#include "OutputStage.h"

namespace carina::sim::u85 {

/// Runs the legal kernel operations of a stream in order, and holds what they
/// leave to each other. A chain runs one whole member after another.
class Executor {
public:
  Executor(const Variant &variant, Memory &memory, WeightCache &cache)
      : variant(variant), memory(memory), cache(cache) {}

  /// Fails if a stream is invalid, or if the hardware's result is not defined
  /// for these values.
  llvm::Error execute(const Operation &op);
  llvm::ArrayRef<int64_t> getChained(const Operand &operand) const {
    return buffers[operand.buffer];
  }

private:
  /// With the zero point subtracted.
  Values read(const Operand &input);
  llvm::Error convolve(const Operation &op, Values &sums);
  llvm::Error accumulate(const Operation &op, Values &sums);
  llvm::Error computeElementwise(const Operation &op, Values &results);

  const Variant &variant;
  Memory &memory;
  WeightCache &cache;
  std::vector<int64_t> keptSums;
  std::array<std::vector<int64_t>, hardware::kChainingBuffers> buffers;
};

} // namespace carina::sim::u85

#endif // CARINA_LIB_SIMULATOR_U85_KERNELS_H
