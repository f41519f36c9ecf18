//===- Registers.cpp - Commands and registers of the U85 ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/U85/Registers.h"

#include "../Common/RegisterWriter.h"
#include "Npu.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace carina::ethosu;
using namespace carina::ethosu::u85;

llvm::StringRef u85::getOpcodeName(Opcode opcode) {
  switch (opcode) {
#define CARINA_COMMAND(id, name, code)                                         \
  case Opcode::id:                                                             \
    return name;
#include "carina/EthosU/U85/Registers.def"
  }
  return "";
}

llvm::StringRef Npu::getCommandName(uint16_t code) const {
  // Nothing shows what sets the condition of a branch.
  return Opcode{code} == Opcode::Branch ? "" : getOpcodeName(Opcode{code});
}

std::optional<uint16_t> Npu::getCommandCode(llvm::StringRef name) const {
  return llvm::StringSwitch<std::optional<uint16_t>>(name)
#define CARINA_COMMAND(id, name, code) .Case(name, code)
#include "carina/EthosU/U85/Registers.def"
      .Default(std::nullopt);
}

bool Npu::startsKernel(Command command) const {
  using enum Opcode;
  return llvm::is_contained({Conv, Depthwise, Pool, Elementwise, Resize},
                            Opcode{command.code});
}

llvm::ArrayRef<uint16_t>
Npu::getSpoiledRegisters(llvm::ArrayRef<Command> commands) const {
  static const std::vector<uint16_t> spoiled = [] {
    std::vector<uint16_t> codes{MapRegisters::ofm.precision.code};
    for (const MapRegisters &map : {MapRegisters::ifm, MapRegisters::ifm2})
      for (Register name :
           {map.precision, map.region, map.zeroPoint, map.bases[0],
            map.bases[1], map.bases[2], map.bases[3], map.width0, map.height0,
            map.height1, map.strideX, map.strideY, map.strideC})
        codes.push_back(name.code);
    return codes;
  }();
  bool feedsChain = llvm::any_of(commands, [](Command command) {
    return Opcode{command.code} == Opcode::OfmPrecision &&
           Storage{fields::kStorage.get(command.parameter)} == Storage::Chain;
  });
  return llvm::ArrayRef(spoiled).take_front(feedsChain ? spoiled.size() : 0);
}

std::optional<std::pair<Kernel, Shape>>
Npu::readConvolution(Command start,
                     const std::map<uint16_t, uint16_t> &parameters) const {
  using namespace fields;
  // With a parameter, it is a matrix product.
  auto conv =
      start.parameter ? std::nullopt : readPlainConvolution(start, parameters);
  if (auto format = parameters.find(llvm::to_underlying(Opcode::WeightFormat));
      conv && format != parameters.end())
    conv->first.traversal = makeTraversal(isPartKernel(conv->first.traversal),
                                          kFastDecoder.get(format->second),
                                          kSparse.get(format->second));
  return conv;
}
