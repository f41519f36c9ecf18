//===- Aliasing.h - Values with fixed places --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Results, state and the pieces of an assembly must be made in a particular
// buffer. That takes a pass whose result has no other place to be.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_ANALYSIS_ALIASING_H
#define CARINA_DIALECT_NPU_ANALYSIS_ALIASING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::npu {

/// Emits an error unless the arguments and results that are state pair up in
/// order. Each pair shares a buffer.
mlir::LogicalResult verifyState(mlir::func::FuncOp function);

/// For each new value of a piece of state, its argument.
llvm::DenseMap<mlir::Value, mlir::Value>
getStateUpdates(mlir::func::FuncOp function);

/// Whether `buffer` is that of a piece of state.
bool holdsState(mlir::Value buffer);

/// The arguments and results that have regions of their own: none, or all but
/// the state.
llvm::DenseSet<mlir::Value> getSeparateTensors(mlir::func::FuncOp function);

/// The uses in a packed function whose value cannot be made where it is needed.
/// Copying them may reveal more.
llvm::SmallVector<mlir::OpOperand *>
findUsesThatNeedCopies(mlir::func::FuncOp function);

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_ANALYSIS_ALIASING_H
