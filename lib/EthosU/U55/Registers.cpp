//===- Registers.cpp - Commands and registers -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/U55/Registers.h"

#include "../Common/RegisterWriter.h"
#include "Npu.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ErrorHandling.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u55;

llvm::StringRef u55::getOpcodeName(Opcode opcode) {
  switch (opcode) {
#define CARINA_COMMAND(id, name, code)                                         \
  case Opcode::id:                                                             \
    return name;
#include "carina/EthosU/U55/Registers.def"
  }
  llvm_unreachable("unknown opcode");
}

std::optional<Opcode> u55::lookUpOpcode(llvm::StringRef name) {
  return llvm::StringSwitch<std::optional<Opcode>>(name)
#define CARINA_COMMAND(id, name, code) .Case(name, Opcode::id)
#include "carina/EthosU/U55/Registers.def"
      .Default(std::nullopt);
}

std::optional<Opcode> u55::lookUpOpcode(uint16_t code) {
  switch (code) {
#define CARINA_COMMAND(id, name, code) case (code):
#include "carina/EthosU/U55/Registers.def"
    return static_cast<Opcode>(code);
  default:
    return std::nullopt;
  }
}

llvm::StringRef Npu::getCommandName(uint16_t code) const {
  std::optional<Opcode> opcode = lookUpOpcode(code);
  return opcode ? getOpcodeName(*opcode) : "";
}

std::optional<uint16_t> Npu::getCommandCode(llvm::StringRef name) const {
  if (std::optional<Opcode> opcode = lookUpOpcode(name))
    return llvm::to_underlying(*opcode);
  return std::nullopt;
}

bool Npu::startsKernel(Command command) const {
  using enum Opcode;
  return llvm::is_contained({Conv, Depthwise, Pool, Elementwise},
                            Opcode{command.code});
}

std::optional<std::pair<Kernel, Shape>>
Npu::readConvolution(Command start,
                     const std::map<uint16_t, uint16_t> &parameters) const {
  return readPlainConvolution(start, parameters);
}
