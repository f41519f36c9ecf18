//===- EthosU.h - From the command level to a compiled file -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TARGET_ETHOSU_H
#define CARINA_TARGET_ETHOSU_H

#include "carina/Formats/CompiledFile.h"

#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// Collects the entry function of a module at the command level.
mlir::FailureOr<CompiledFile> translateToEthosU(mlir::ModuleOp module);

/// The same for every entry, and then for the functions that those run.
mlir::FailureOr<std::vector<CompiledFile>>
translateToEthosUGraphs(mlir::ModuleOp module);

/// Registers `--emit-ethosu`.
void registerEmitEthosUTranslation();

} // namespace carina

#endif // CARINA_TARGET_ETHOSU_H
