//===- Program.cpp - A command stream, decoded ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include "carina/Support/Error.h"

#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::sim;

std::string Command::getName() const {
  if (std::optional<Opcode> opcode = ethosu::lookUpOpcode(code))
    return ethosu::getOpcodeName(*opcode).str();
  return llvm::formatv("{0:x4}", code);
}

std::string Command::describe() const {
  return llvm::formatv("command {0} ({1})", index, getName());
}

llvm::Error Command::blame(llvm::Error error) const {
  if (!error)
    return error;
  return makeError("{0}: {1}", describe(), toString(std::move(error)));
}

int64_t Command::getWide(const Accelerator &accelerator, bool isSigned) const {
  unsigned bits = accelerator.product == ethosu::Product::U55 ? 32 : 40;
  uint64_t value = (uint64_t{parameter} << 32 | data.value_or(0)) &
                   llvm::maskTrailingOnes<uint64_t>(bits);
  return isSigned ? llvm::SignExtend64(value, bits) : value;
}

std::vector<Command> sim::splitCommands(llvm::ArrayRef<uint32_t> words) {
  std::vector<Command> commands;
  for (size_t position = 0; position < words.size();) {
    Command command;
    command.index = commands.size();
    command.code = words[position];
    command.parameter = words[position++] >> 16;
    if (ethosu::isLong(Opcode{command.code}) && position < words.size())
      command.data = words[position++];
    command.endWord = position;
    commands.push_back(command);
  }
  return commands;
}

int64_t KernelOp::getIfmBlockDepth() const {
  if (!ethosu::readsAllChannels(kind))
    return block.depth;
  if (ifm.type.bits == 16)
    return llvm::alignTo(std::min<int64_t>(ifm.shape.depth, 16), 4);
  int64_t limit = traversal == ethosu::Traversal::PartKernel ? 16 : 32;
  return llvm::alignTo(std::min(ifm.shape.depth, limit), 8);
}

llvm::SmallVector<std::pair<llvm::StringRef, const FeatureMap *>, 2>
KernelOp::getInputs() const {
  if (ifm2)
    return {{"IFM", &ifm}, {"IFM2", &*ifm2}};
  return {{"IFM", &ifm}};
}

Footprint DmaOp::getFootprint(const Side &side) const {
  std::vector<Range> ranges;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t begin = side.address + row * side.rowPitch;
    ranges.push_back({begin, begin + rowBytes});
  }
  return {side.space, std::move(ranges)};
}

llvm::StringRef sim::getName(KernelKind kind) {
  static constexpr llvm::StringLiteral names[] = {
      "CONV",  "DEPTHWISE", "MAX_POOL", "AVERAGE_POOL", "REDUCE_SUM",
      "MUL",   "ADD",       "SUB",      "MIN",          "MAX",
      "LRELU", "ABS",       "CLZ",      "SHR",          "SHL"};
  return names[static_cast<int>(kind)];
}
