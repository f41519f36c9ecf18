//===- RuntimeRules.h - What runtime and driver demand ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_RUNTIMERULES_H
#define CARINA_SIMULATOR_RUNTIMERULES_H

#include "carina/Formats/CompiledFile.h"

namespace carina {

/// Fails if the streams may be right, but TFLite Micro would not keep the
/// file's state or Arm's driver would refuse its regions.
llvm::Error checkRuntimeRules(const CompiledFile &file);

/// The same for all subgraphs of a file. One that an operator runs must also
/// keep clear of its caller's memory.
llvm::Error checkRuntimeRules(llvm::ArrayRef<CompiledFile> graphs);

} // namespace carina

#endif // CARINA_SIMULATOR_RUNTIMERULES_H
