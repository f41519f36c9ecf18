//===- Blocks.h - Block sizes and the SHRAM partition -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_U55_BLOCKS_H
#define CARINA_LIB_ETHOSU_U55_BLOCKS_H

#include "carina/EthosU/U55/Variant.h"

#include <optional>

namespace carina::ethosu::u55 {

/// The values of IFM_IB_END, IFM2_IB_START and AB_START, in banks.
struct ShramPartition {
  int64_t ifmEnd = 0;
  int64_t ifm2Start = 0;
  int64_t accumulatorStart = 0;
};

/// The part of the input that SHRAM holds while `block` is computed.
Shape getIfmBlock(const Variant &variant, const Kernel &kernel, Shape block);

/// Divides SHRAM for `block`. Nothing if the block is illegal or too large.
std::optional<ShramPartition> partitionShram(const Variant &variant,
                                             const Kernel &kernel, Shape block);

} // namespace carina::ethosu::u55

#endif // CARINA_LIB_ETHOSU_U55_BLOCKS_H
