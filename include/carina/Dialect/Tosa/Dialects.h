//===- Dialects.h - Which dialects some IR is in ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_TOSA_DIALECTS_H
#define CARINA_DIALECT_TOSA_DIALECTS_H

#include "mlir/IR/Operation.h"

namespace carina {

/// Emits an error at the first operation within `root` that is of one of these
/// dialects. They go by name, so that one back end need not link the other.
mlir::LogicalResult refuseDialects(mlir::Operation *root,
                                   llvm::ArrayRef<llvm::StringRef> dialects,
                                   llvm::StringRef expected);

/// Marks the nested module of the functions that OpenCL's host runs.
constexpr llvm::StringLiteral kHostModuleAttrName = "clgpu.host";

/// The first operation within `root` that only a back end makes, or null.
mlir::Operation *findLoweredOperation(mlir::Operation *root);

/// Emits an error if a back end has converted anything within `root`, or if
/// an operation breaks one of the rules in TosaRules.h.
mlir::LogicalResult verifyUnconverted(mlir::Operation *root);

} // namespace carina

#endif // CARINA_DIALECT_TOSA_DIALECTS_H
