//===- Program.h - A command stream, decoded --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each operation carries the values that its registers held when it was
// issued, so nothing after decoding knows about registers.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_PROGRAM_H
#define CARINA_LIB_SIMULATOR_PROGRAM_H

#include "FeatureMap.h"
#include "carina/EthosU/Registers.h"
#include "carina/Formats/CompiledFile.h"

#include <variant>

namespace carina::sim {

using ethosu::Accelerator;
using ethosu::KernelKind;
using ethosu::Opcode;
using ethosu::Rounding;

/// One or two words of the stream.
struct Command {
  int64_t index = 0;
  /// The position of the word that follows it.
  int64_t endWord = 0;
  uint16_t code = 0;
  uint16_t parameter = 0;
  /// Missing in a short command, and in a long one that is cut off.
  std::optional<uint32_t> data;

  /// "CONV", or the code in hexadecimal if it means nothing.
  std::string getName() const;
  /// "command 12 (CONV)", for messages.
  std::string describe() const;
  /// Puts `describe()` in front of an error.
  llvm::Error blame(llvm::Error error) const;
  /// The value of an address or a stride register.
  int64_t getWide(const Accelerator &accelerator, bool isSigned) const;
};

std::vector<Command> splitCommands(llvm::ArrayRef<uint32_t> words);

struct Scale {
  uint32_t multiplier = 1;
  int64_t shift = 0;

  bool isUnit() const { return shift < 32 && multiplier == 1u << shift; }
};

/// How the window moves along one axis of the upscaled IFM.
struct Window : ethosu::Axis {
  int64_t padBefore = 0;
  int64_t padAfter = 0;

  /// The positions that `outputs` windows cover, with and without padding.
  int64_t getPaddedSize(int64_t outputs) const {
    return (outputs - 1) * stride + getExtent();
  }
  int64_t getInnerSize(int64_t outputs) const {
    return getPaddedSize(outputs) - padBefore - padAfter;
  }
};

/// The weights or the scales of an operation, with a range for each core.
struct Streams {
  Space space = Space::Constants;
  llvm::SmallVector<Range, 2> cores;

  int64_t countBytes() const {
    return llvm::sum_of(llvm::map_range(cores, std::mem_fn(&Range::size)));
  }
  Footprint getFootprint() const {
    return {space, {cores.begin(), cores.end()}};
  }
};

struct Activation {
  enum class Function { None, Tanh, Sigmoid, Table };

  Function function = Function::None;
  /// The type that is clamped to, and that indexes the table.
  IntegerType type;
  int64_t min = 0;
  int64_t max = 0;
  /// Where the table is in SHRAM.
  Range table;
};

/// The boundaries of an operation's buffers in SHRAM, in banks.
struct Partition {
  int64_t ifmEnd = 0;
  int64_t ifm2Start = 0;
  int64_t accumulatorStart = 0;
};

struct KernelOp {
  KernelKind kind = KernelKind::Conv;
  FeatureMap ifm, ofm;
  /// IFM2, unless it is a scalar or the operation is not binary.
  std::optional<FeatureMap> ifm2;
  IntegerType ifm2Type;
  /// With the zero point subtracted.
  int64_t scalar = 0;
  bool swapsOperands = false;

  Window y, x;
  ethosu::Upscale upscale = ethosu::Upscale::None;
  ethosu::Traversal traversal = ethosu::Traversal::DepthFirst;
  Streams weights, scales;

  Scale ofmScale, operandScaleA, operandScaleB;
  int64_t operandScaleMode = 0;
  Rounding rounding = Rounding::Double;
  Rounding operandRounding = Rounding::Double;
  Activation activation;

  Shape block;
  Partition partition;
  int64_t accumulatorBits = 32;
  int64_t blockDependency = 0;

  int64_t getUpscaleFactor() const {
    return upscale == ethosu::Upscale::None ? 1 : 2;
  }
  bool isPadded() const {
    return y.padBefore || y.padAfter || x.padBefore || x.padAfter;
  }
  bool usesTable() const {
    return activation.function == Activation::Function::Table;
  }
  bool usesBuiltinActivation() const {
    return activation.function != Activation::Function::None && !usesTable();
  }
  /// The channels of the IFM that SHRAM holds at a time.
  int64_t getIfmBlockDepth() const;
  /// IFM and IFM2 where they are in memory, each with its name.
  llvm::SmallVector<std::pair<llvm::StringRef, const FeatureMap *>, 2>
  getInputs() const;
};

struct DmaOp {
  /// One end of a transfer.
  struct Side {
    Space space = Space::Constants;
    int64_t address = 0;
    int64_t rowPitch = 0;
  };

  Side source, destination;
  int64_t rows = 1;
  int64_t rowBytes = 0;

  Range getBounds(const Side &side) const {
    return {side.address, side.address + (rows - 1) * side.rowPitch + rowBytes};
  }
  Footprint getFootprint(const Side &side) const;
};

/// KERNEL_WAIT or DMA_WAIT.
struct Wait {
  bool isForDma = false;
  int64_t unfinished = 0;
};

struct Stop {};

struct Step {
  Command command;
  std::variant<KernelOp, DmaOp, Wait, Stop> action;
};

/// The name of a kind as in the hardware's documents, such as "MAX_POOL".
llvm::StringRef getName(KernelKind kind);

/// An operation in one line.
std::string summarise(const KernelOp &op);
std::string summarise(const DmaOp &op);

/// Appends the steps of the stream to `steps`, up to the first command that is
/// malformed or reads a register that is unset or out of range.
llvm::Error decode(const NpuProgram &program, std::vector<Step> &steps);

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_PROGRAM_H
