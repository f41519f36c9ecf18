//===- Levels.h - The borders between levels --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_ANALYSIS_LEVELS_H
#define CARINA_DIALECT_CLGPU_ANALYSIS_LEVELS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina::clgpu {

/// How far a function has been lowered.
enum class Level {
  /// Layers, views, concatenations and constants.
  Layers,
  /// The same, in a function with a `clgpu.plan`.
  Planned,
  /// A plan of launches, or a kernel.
  Launches,
};

/// Emits an error unless `function` has one block, all of it at `level`. Passes
/// call this first, and then rely on it.
mlir::LogicalResult verifyLevel(mlir::func::FuncOp function, Level level);

/// The same for each function, of which there must be one.
mlir::LogicalResult verifyLevel(mlir::ModuleOp module, Level level);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_ANALYSIS_LEVELS_H
