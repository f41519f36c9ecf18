//===- EthosU.h - From an npu.program to a compiled model -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TARGET_ETHOSU_H
#define CARINA_TARGET_ETHOSU_H

#include "carina/Formats/EthosUModel.h"

#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// Collects the entry function of a module at the command level, which must be
/// one `npu.program` from its arguments to its results.
mlir::FailureOr<EthosUModel> translateToEthosU(mlir::ModuleOp module);

/// Registers `--emit-ethosu`.
void registerEmitEthosUTranslation();

} // namespace carina

#endif // CARINA_TARGET_ETHOSU_H
