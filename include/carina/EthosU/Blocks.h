//===- Blocks.h - Block sizes and the SHRAM partition -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_BLOCKS_H
#define CARINA_ETHOSU_BLOCKS_H

#include "carina/EthosU/Kernel.h"

#include <optional>
#include <vector>

namespace carina::ethosu {

/// The values of IFM_IB_END, IFM2_IB_START and AB_START, in banks.
struct ShramPartition {
  int64_t ifmEnd = 0;
  int64_t ifm2Start = 0;
  int64_t accumulatorStart = 0;
};

/// The part of the input that SHRAM holds while `block` is computed.
Shape getIfmBlock(const Accelerator &accelerator, const Kernel &kernel,
                  Shape block);

/// Divides SHRAM for `block`. Nothing if the block is illegal or too large.
std::optional<ShramPartition> partitionShram(const Accelerator &accelerator,
                                             const Kernel &kernel, Shape block);

/// The legal blocks that can be the fastest for `kernel`. They stay legal for
/// any stripe or depth slice of it.
std::vector<Shape> getCandidateBlocks(const Accelerator &accelerator,
                                      const Kernel &kernel);

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_BLOCKS_H
