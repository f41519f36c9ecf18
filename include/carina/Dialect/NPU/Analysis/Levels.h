//===- Levels.h - The borders between levels --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_ANALYSIS_LEVELS_H
#define CARINA_DIALECT_NPU_ANALYSIS_LEVELS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::npu {

/// How far a function has been lowered.
enum class Level {
  /// Graph operations, passes without schedules, and constants.
  Graph,
  /// Passes and constants only, and a pass of its own for each result.
  Packed,
  /// Passes with legal schedules, and perhaps cascades.
  Scheduled,
  /// Operations on buffers.
  Buffers,
  /// The same, with offsets at which no two live buffers overlap.
  Allocated,
  /// Programs and CPU operators.
  Commands,
};

/// Emits an error unless `function` has one block, all of it at `level`. Passes
/// call this first, and then rely on it.
mlir::LogicalResult verifyLevel(mlir::func::FuncOp function, Level level);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_ANALYSIS_LEVELS_H
