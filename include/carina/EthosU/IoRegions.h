//===- IoRegions.h - Inputs and outputs outside the scratch -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_IOREGIONS_H
#define CARINA_ETHOSU_IOREGIONS_H

#include <cstdint>
#include <utility>

namespace carina::ethosu {

/// An application may give the driver buffers of their own for the inputs and
/// for the outputs. Carina lays these out as if they followed the scratch in
/// one arena, and addresses them as regions 3 and 4.
struct IoRegions {
  static constexpr int64_t kArena = 1, kInputs = 3, kOutputs = 4;

  /// Where each starts in that arena.
  int64_t inputs = 0;
  int64_t outputs = 0;

  /// The region of an arena offset, and the offset within that.
  std::pair<int64_t, int64_t> locate(int64_t offset) const {
    if (offset >= outputs)
      return {kOutputs, offset - outputs};
    if (offset >= inputs)
      return {kInputs, offset - inputs};
    return {kArena, offset};
  }
};

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_IOREGIONS_H
