//===- Registers.h - Commands and registers ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The one part of the hardware's interface that the emitter and the simulator
// have in common.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_ETHOSU_U55_REGISTERS_H
#define CARINA_ETHOSU_U55_REGISTERS_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace carina::ethosu::u55 {

/// The low half of a command's first word. Its high half is the parameter.
enum class Opcode : uint16_t {
#define CARINA_COMMAND(id, name, code) id = (code),
#include "carina/EthosU/U55/Registers.def"
};

/// Whether a data word follows.
constexpr bool isLong(Opcode opcode) {
  return static_cast<uint16_t>(opcode) & 0x4000;
}
/// Whether the command writes a register, as opposed to starting or waiting.
constexpr bool isRegister(Opcode opcode) {
  return static_cast<uint16_t>(opcode) >= 0x100;
}

/// The hardware's name for it, such as "IFM_BASE0".
llvm::StringRef getOpcodeName(Opcode opcode);
std::optional<Opcode> lookUpOpcode(llvm::StringRef name);
std::optional<Opcode> lookUpOpcode(uint16_t code);

/// The parameter of POOL.
enum class PoolMode : uint32_t { Max, Average, ReduceSum };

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

namespace fields {
// IFM_PRECISION, IFM2_PRECISION and OFM_PRECISION.
constexpr Field kSigned{0, 1}, kIfmSizeLog2{2, 2}, kOfmSizeLog2{1, 2},
    kLayout{6, 2}, kOperandScaleMode{8, 2}, kGlobalScale{8, 1},
    kRounding{14, 2};
// KERNEL_STRIDE, whose strides are stored minus one.
constexpr Field kStrideXLow{0, 1}, kStrideYLow{1, 1}, kTraversal{2, 1},
    kDilationX{3, 1}, kDilationY{4, 1}, kStrideXHigh{6, 1}, kStrideYHigh{9, 1};
// ACTIVATION.
constexpr Field kActivationFunction{0, 5}, kActivationClampType{12, 3};
// IFM2_BROADCAST.
constexpr Field kBroadcastHeight{0, 1}, kBroadcastWidth{1, 1},
    kBroadcastDepth{2, 1}, kSwapOperands{6, 1}, kUseScalar{7, 1};
// DMA0_SRC_REGION and DMA0_DST_REGION. For SHRAM the region is a mask of cores.
constexpr Field kDmaRegion{0, 3}, kDmaShram{8, 1}, kDmaMode{9, 2};
} // namespace fields

// Values of `kActivationFunction`. Table n is `kActivationTable + n`.
constexpr uint32_t kActivationTanh = 3, kActivationSigmoid = 4,
                   kActivationTable = 16;
// Values of `kActivationClampType`, where 0 stands for the OFM's type.
constexpr uint32_t kClampToUInt8 = 2, kClampToInt8 = 3, kClampToInt16 = 5;
/// The parameter of STOP.
constexpr uint16_t kStopMask = 0xFFFF;

} // namespace carina::ethosu::u55

#endif // CARINA_ETHOSU_U55_REGISTERS_H
