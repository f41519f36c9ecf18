//===- Limits.h - What no operation can go beyond ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// These hold for every NPU, or come from the way in which Carina cuts
// operations up. Those of one NPU are its `Accelerator::limits`.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_LIMITS_H
#define CARINA_DIALECT_NPU_IR_LIMITS_H

#include "carina/EthosU/Accelerator.h"

namespace carina::npu {

namespace limits {
using ethosu::Limit;
constexpr Limit kDimension{"largest dimension",
                           "Operations that cannot be given another shape",
                           65536};
constexpr Limit kPoolDilation{"dilation", "Pools", 1};
constexpr Limit kArgMaxAxis{"axis's length", "Argmax", 32768};
constexpr Limit kElements{"largest intermediate's element count",
                          "Operations that are cut up", INT32_MAX / 8};
constexpr Limit kBilinearWeight{
    "largest interpolation weight",
    "Bilinear resizing: on each axis for 8 bits, and their product for 16",
    255};
constexpr Limit kPieces{"number of hardware operations",
                        "Operations that are cut up: data movement, resizing, "
                        "batches, and strides above 3",
                        4096};
} // namespace limits

/// What a model must keep to, for the table in the manual.
inline std::vector<ethosu::Limit>
listLimits(const ethosu::Accelerator &accelerator) {
  using namespace limits;
  const ethosu::Limits &own = accelerator.limits;
  return {kDimension, own.convHeight,  own.convArea, own.weightSum,
          own.bias,   own.poolHeight,  own.poolArea, kArgMaxAxis,
          kElements,  kBilinearWeight, kPieces};
}

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_LIMITS_H
