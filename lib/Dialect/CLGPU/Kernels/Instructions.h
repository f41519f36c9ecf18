//===- Instructions.h - The evaluator's instructions ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Building a kernel costs a driver about as long as running a whole network.
// So a generic plan runs all its maps and reductions on one kernel: a machine
// with vector registers, whose program is the launch's table. A scalar fills
// all lanes of its register, and true is -1.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_KERNELS_INSTRUCTIONS_H
#define CARINA_LIB_DIALECT_CLGPU_KERNELS_INSTRUCTIONS_H

#include "KernelBuilder.h"

namespace carina::clgpu {

/// So many fit a GPU's 32 KB of local memory, with some to spare.
constexpr int32_t kRegisters = 60;

/// An instruction's words. A place in the table counts from its length word.
enum InstructionField : uint8_t {
  OpcodeField,
  ResultField,
  FirstField,
  SecondField,
  ThirdField,
  ImmediateField,
  InstructionWords
};

/// The instructions that are not `Primitive`s, whose opcodes follow these. The
/// immediate of a load or store is its operand's position times the number of
/// `MemoryType`s, plus its type.
enum class Opcode : uint8_t {
  Stop,
  /// Gives the immediate.
  Constant,
  /// Gives the immediate times the lane's number.
  Steps,
  GlobalId,
  Copy,
  /// Goes to the immediate if `First` is false.
  SkipUnless,
  /// Gives `First + Third`, and goes to the immediate if that is below
  /// `Second`.
  Repeat,
  /// These take their index from `First`.
  LoadOne,
  LoadRun,
  Gather,
  /// Stores the first `Third` lanes of `Second` at the index `First`.
  Store,
  FirstPrimitive
};

/// The types that loads and stores tell apart. An `f32` moves as an `i32`.
llvm::SmallVector<mlir::Type> getMemoryTypes(mlir::Builder &builder);

/// An operation that is one instruction.
struct Primitive {
  llvm::StringLiteral name;
  /// The operands' types and then the result's: integer, float or bool.
  llvm::StringLiteral signature;
  /// Whether it is computed lane by lane, which is much quicker to compile.
  bool isLanewise = false;
  /// A comparison's predicate, or whether a scale rounds twice.
  int64_t variant = 0;
};

llvm::ArrayRef<Primitive> getPrimitives();

/// The work-group of a GPU's evaluator, whose registers are in local memory. A
/// private array that is indexed would lie in DRAM, all of it for each
/// work-item.
constexpr std::array<int64_t, 3> kEvaluatorGroup{8, 4, 1};

/// The kernel that runs tables.
mlir::OwningOpRef<mlir::func::FuncOp>
generateEvaluator(mlir::Location loc, DeviceClass deviceClass);

struct Table {
  llvm::SmallVector<int32_t> words;
  int64_t registers = 0;
};

/// The table that does what `kernel` does, if there is one.
std::optional<Table> assemble(mlir::func::FuncOp kernel, int64_t lanes);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_INSTRUCTIONS_H
