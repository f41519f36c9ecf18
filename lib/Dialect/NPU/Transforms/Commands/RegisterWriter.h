//===- RegisterWriter.h - Operations as register writes ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_COMMANDS_REGISTERWRITER_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_COMMANDS_REGISTERWRITER_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "llvm/ADT/DenseSet.h"

namespace carina::npu {

/// Spells out allocated operations, in the order of one stream.
class RegisterWriter {
public:
  RegisterWriter(const ethosu::Accelerator &accelerator,
                 ethosu::ArenaRegions regions);

  /// The commands that perform `op`; none if it only names a buffer.
  llvm::SmallVector<Command> getCommands(mlir::Operation *op);

private:
  struct MapRegisters;

  void set(ethosu::Opcode opcode, int64_t parameter);
  void setLong(ethosu::Opcode opcode, int64_t data, int64_t parameter = 0);
  /// Gives a register whose value does not matter one, if it has none.
  void define(ethosu::Opcode opcode);

  void setMap(const MapRegisters &registers, mlir::TypedValue<BufferType> map,
              int64_t zeroPoint, uint32_t precision);
  void setInputs(ComputeOp op);
  void setOutput(ComputeOp op);
  void setWindow(ComputeOp op);
  void setStreams(ComputeOp op);
  void setBlock(ComputeOp op);
  void start(ComputeOp op);
  void start(DmaOp op);

  const ethosu::Accelerator &accelerator;
  ethosu::ArenaRegions regions;
  llvm::SmallVector<Command> commands;
  llvm::DenseSet<ethosu::Opcode> defined;
};

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_COMMANDS_REGISTERWRITER_H
