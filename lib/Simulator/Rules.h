//===- Rules.h - What makes a file legal ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_RULES_H
#define CARINA_LIB_SIMULATOR_RULES_H

#include "Stream.h"

namespace carina::sim {

/// For each operator of a file. That of a CPU operator is null.
using DecodedStreams = std::vector<std::unique_ptr<Stream>>;

/// Checks the operators of a file in turn: each reads only bytes of the arena
/// that hold values, and no CPU operator writes over its own tensors.
llvm::Expected<DecodedStreams> checkOperators(const CompiledFile &file);

/// Puts the operator's number and name in front of an error, unless the file
/// has no other.
llvm::Error blame(const CompiledFile &file, size_t index, llvm::Error error);

} // namespace carina::sim

#endif // CARINA_LIB_SIMULATOR_RULES_H
