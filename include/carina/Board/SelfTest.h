//===- SelfTest.h - A test for the user's board -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_BOARD_SELFTEST_H
#define CARINA_BOARD_SELFTEST_H

#include "carina/Simulator/Pieces.h"

namespace carina::board {

/// FNV-1a, which the test's C computes too.
constexpr uint32_t kEmptyChecksum = 2166136261;
inline uint32_t addToChecksum(uint32_t sum, llvm::ArrayRef<uint8_t> bytes) {
  for (uint8_t byte : bytes)
    sum = (sum ^ byte) * 16777619;
  return sum;
}

/// Runs a model on seeded memory, first as it is and then layer by layer.
/// Seeded bytes also stand in for the results of CPU operators.
struct SelfTest {
  struct Fill {
    Extent extent;
    /// The bits of each byte that are random.
    uint8_t mask = 0xFF;
  };
  /// One call of the driver.
  struct Step {
    std::vector<Fill> fills;
    NpuProgram program;
    std::vector<Extent> checks;
    /// A position in the profile's layers, or -1 for the model as it is.
    int64_t layer = -1;
    uint32_t checksum = 0;
  };

  /// Leaves out the checksums.
  static llvm::Expected<SelfTest> plan(const CompiledFile &file,
                                       const StreamEstimate &estimate,
                                       const Profile &profile);

  /// Finds the checksums on the simulator. Drops the steps of the layers, and
  /// sets `whyNoLayers`, unless they give what the model gives.
  llvm::Error simulate(uint32_t seed);

  /// One file of C.
  llvm::Expected<std::string> writeSource() const;

  /// The start and the size of the regions from 1 on. All but the fast scratch
  /// lie in one arena.
  std::vector<std::pair<int64_t, int64_t>> getRegions() const;

  std::vector<Step> steps;
  int64_t layers = 0;
  /// Tells the logs of this test from those of others.
  uint32_t identity = 0;
  uint32_t firstNoise = 1;
  std::string whyNoLayers;
};

} // namespace carina::board

#endif // CARINA_BOARD_SELFTEST_H
