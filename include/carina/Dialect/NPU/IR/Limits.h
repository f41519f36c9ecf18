//===- Limits.h - What the NPU cannot go beyond -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The checks and the table in the manual both come from here.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_LIMITS_H
#define CARINA_DIALECT_NPU_IR_LIMITS_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/FormatVariadic.h"

#include <array>
#include <optional>
#include <string>

namespace carina::npu {

struct Limit {
  /// Continues "its".
  llvm::StringLiteral quantity;
  int64_t most;
  /// The operations that it holds for.
  llvm::StringLiteral scope;

  /// Says how `value` breaks the limit, if it does.
  std::optional<std::string> check(int64_t value) const {
    if (value <= most)
      return std::nullopt;
    return llvm::formatv("its {0} is {1}, but the NPU allows at most {2}",
                         quantity, value, most);
  }
};

namespace limits {
constexpr Limit kDimension{"largest dimension", 65536,
                           "Operations that cannot be given another shape"};
constexpr Limit kConvHeight{"kernel height", 64, "Convolutions"};
constexpr Limit kConvArea{"kernel area", 4096, "Convolutions"};
constexpr Limit kWeightSum{"largest sum of one channel's weights",
                           int64_t(127) * 65536, "Convolutions"};
constexpr Limit kBias{"largest bias", (int64_t(1) << 39) - 1, "Convolutions"};
constexpr Limit kPoolHeight{"kernel height", 256, "Pools"};
constexpr Limit kPoolArea{"kernel area", 65536,
                          "Pools and 8-bit or 16-bit reductions"};
constexpr Limit kArgMaxAxis{"axis's length", 32768, "Argmax"};
constexpr Limit kElements{"largest intermediate's element count", INT32_MAX / 8,
                          "Operations that are cut up"};
constexpr Limit kBilinearWeight{
    "largest interpolation weight", 255,
    "Bilinear resizing: on each axis for 8 bits, and their product for 16"};
constexpr Limit kPieces{"number of hardware operations", 4096,
                        "Operations that are cut up: data movement, resizing, "
                        "batches, and strides above 3"};

/// What a model must keep to.
constexpr std::array kAll{kDimension, kConvHeight,     kConvArea, kWeightSum,
                          kBias,      kPoolHeight,     kPoolArea, kArgMaxAxis,
                          kElements,  kBilinearWeight, kPieces};

// One hardware operation also keeps to these, which conversion works around.
constexpr Limit kPaddedAverage{"padded kernel's size", 8, "Average pools"};
constexpr Limit kPadding{"padding", 127, "Convolutions and pools"};
constexpr Limit kStride{"stride", 3, "Convolutions and pools"};
constexpr Limit kConvDilation{"dilation", 2, "Convolutions"};
constexpr Limit kPoolDilation{"dilation", 1, "Pools"};
} // namespace limits

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_LIMITS_H
