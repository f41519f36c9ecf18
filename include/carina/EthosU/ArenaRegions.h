//===- ArenaRegions.h - Regions beside the scratch --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_ARENAREGIONS_H
#define CARINA_ETHOSU_ARENAREGIONS_H

#include <cstdint>
#include <optional>
#include <utility>

namespace carina::ethosu {

/// State, and on request the inputs and the outputs, have buffers of their own,
/// which the driver gives the NPU as further regions. Carina lays them out as
/// if they followed the scratch in one arena, in this order.
struct ArenaRegions {
  static constexpr int64_t kScratch = 1, kInputs = 3, kOutputs = 4;

  /// Where each starts in that arena. The last two are set together.
  std::optional<int64_t> state, inputs, outputs;

  /// The first that is free, which TFLite Micro takes from the first operand.
  int64_t getStateRegion() const { return inputs ? kOutputs + 1 : kInputs; }

  int64_t getScratchBytes(int64_t arenaBytes) const {
    return state.value_or(inputs.value_or(arenaBytes));
  }
  int64_t getStateBytes(int64_t arenaBytes) const {
    return inputs.value_or(arenaBytes) - getScratchBytes(arenaBytes);
  }

  /// The region of an arena offset, and the offset within that.
  std::pair<int64_t, int64_t> locate(int64_t offset) const {
    if (outputs && offset >= *outputs)
      return {kOutputs, offset - *outputs};
    if (inputs && offset >= *inputs)
      return {kInputs, offset - *inputs};
    if (state && offset >= *state)
      return {getStateRegion(), offset - *state};
    return {kScratch, offset};
  }
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_ARENAREGIONS_H
