//===- RegisterFields.h - Fields of registers -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_REGISTERFIELDS_H
#define CARINA_ETHOSU_REGISTERFIELDS_H

#include <cstdint>

namespace carina::ethosu {

/// Some bits of a parameter.
struct Field {
  unsigned position;
  unsigned width;

  constexpr uint32_t get(uint32_t parameter) const {
    return parameter >> position & ((1u << width) - 1);
  }
  template <typename T>
  constexpr uint32_t put(T value) const {
    return (static_cast<uint32_t>(value) & ((1u << width) - 1)) << position;
  }
};

/// The fields that all families have alike.
namespace common {
// IFM_PRECISION, IFM2_PRECISION and OFM_PRECISION.
constexpr Field kSigned{0, 1}, kIfmSizeLog2{2, 2}, kOfmSizeLog2{1, 2},
    kLayout{6, 2}, kGlobalScale{8, 1};
// KERNEL_STRIDE, whose strides are stored minus one.
constexpr Field kStrideXLow{0, 1}, kStrideYLow{1, 1}, kTraversal{2, 1},
    kDilationX{3, 1}, kDilationY{4, 1}, kStrideXHigh{6, 1}, kStrideYHigh{9, 1};
// ACTIVATION.
constexpr Field kActivationFunction{0, 5};
// The BROADCAST registers.
constexpr Field kBroadcastHeight{0, 1}, kBroadcastWidth{1, 1},
    kBroadcastDepth{2, 1};
// DMA0_SRC_REGION and DMA0_DST_REGION.
constexpr Field kDmaRegion{0, 3}, kDmaMode{9, 2};
/// The parameter of STOP.
constexpr uint16_t kStopMask = 0xFFFF;
} // namespace common

} // namespace carina::ethosu

#endif // CARINA_ETHOSU_REGISTERFIELDS_H
