//===- Rules.h - What makes a stream legal ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_RULES_H
#define CARINA_LIB_SIMULATOR_RULES_H

#include "Program.h"

#include "llvm/ADT/BitVector.h"

namespace carina::sim {

/// Decodes the stream and checks each operation by itself: its types, its
/// block, its alignment, and that it stays inside the regions.
llvm::Expected<std::vector<Step>> decodeLegal(const NpuProgram &program);

/// Checks that the block is legal, and that its buffers fit the partition.
llvm::Error checkBlock(const Accelerator &accelerator, const KernelOp &op);

/// Checks that legal operations see the data that they would see if each ran
/// alone and in one instant, and that somebody wrote that data. `arena` has a
/// bit for each byte that holds a value before the stream, and then after it.
llvm::Error checkDataFlow(const NpuProgram &program, llvm::ArrayRef<Step> steps,
                          llvm::BitVector &arena);

/// Checks the operators of a file in turn: each reads only bytes of the arena
/// that hold values, and no CPU operator writes over its own tensors. Returns
/// each one's steps, of which a CPU operator has none.
llvm::Expected<std::vector<std::vector<Step>>>
checkOperators(const CompiledFile &file);

/// Puts the operator's number and name in front of an error, unless the file
/// has no other.
llvm::Error blame(const CompiledFile &file, size_t index, llvm::Error error);

/// The size of a space in bytes.
int64_t getSize(const NpuProgram &program, Space space);

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_RULES_H
