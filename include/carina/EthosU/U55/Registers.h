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

#include "carina/EthosU/RegisterFields.h"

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

namespace fields {
using namespace common;
// IFM_PRECISION, IFM2_PRECISION and OFM_PRECISION.
constexpr Field kOperandScaleMode{8, 2}, kRounding{14, 2};
// ACTIVATION.
constexpr Field kActivationClampType{12, 3};
// IFM2_BROADCAST.
constexpr Field kSwapOperands{6, 1}, kUseScalar{7, 1};
// DMA0_SRC_REGION and DMA0_DST_REGION. For SHRAM the region is a mask of cores.
constexpr Field kDmaShram{8, 1};
} // namespace fields

// Values of `kActivationFunction`. Table n is `kActivationTable + n`.
constexpr uint32_t kActivationTanh = 3, kActivationSigmoid = 4,
                   kActivationTable = 16;
// Values of `kActivationClampType`, where 0 stands for the OFM's type.
constexpr uint32_t kClampToUInt8 = 2, kClampToInt8 = 3, kClampToInt16 = 5;

} // namespace carina::ethosu::u55

#endif // CARINA_ETHOSU_U55_REGISTERS_H
