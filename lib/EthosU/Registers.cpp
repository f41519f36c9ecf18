//===- Registers.cpp - Commands and registers -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Registers.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ErrorHandling.h"

using namespace carina;
using namespace carina::ethosu;

llvm::StringRef ethosu::getOpcodeName(Opcode opcode) {
  switch (opcode) {
#define CARINA_COMMAND(id, name, code)                                         \
  case Opcode::id:                                                             \
    return name;
#include "carina/EthosU/Registers.def"
  }
  llvm_unreachable("unknown opcode");
}

std::optional<Opcode> ethosu::lookUpOpcode(llvm::StringRef name) {
  return llvm::StringSwitch<std::optional<Opcode>>(name)
#define CARINA_COMMAND(id, name, code) .Case(name, Opcode::id)
#include "carina/EthosU/Registers.def"
      .Default(std::nullopt);
}

std::optional<Opcode> ethosu::lookUpOpcode(uint16_t code) {
  switch (code) {
#define CARINA_COMMAND(id, name, code) case (code):
#include "carina/EthosU/Registers.def"
    return static_cast<Opcode>(code);
  default:
    return std::nullopt;
  }
}
