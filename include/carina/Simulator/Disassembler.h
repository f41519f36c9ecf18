//===- Disassembler.h - Command streams as text -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_DISASSEMBLER_H
#define CARINA_SIMULATOR_DISASSEMBLER_H

#include "carina/Formats/CompiledFile.h"

namespace carina {

/// Prints one line for each command, and sums up each operation. Prints all of
/// a faulty stream too, and then returns the first fault in its encoding.
llvm::Error disassemble(const NpuProgram &program, llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_SIMULATOR_DISASSEMBLER_H
