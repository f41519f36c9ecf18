//===- SourceOperators.h - Putting TFLite operators back --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_SOURCEOPERATORS_H
#define CARINA_IMPORT_SOURCEOPERATORS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina {

/// Edits an imported function in terms of the TFLite operators that it came
/// from, as its `carina.fallback` records them.
class SourceOperators {
public:
  /// Null if the function has no such record, or has changed since.
  static std::unique_ptr<SourceOperators> open(mlir::func::FuncOp function);
  virtual ~SourceOperators() = default;

  /// The operator that `op` helps to compute, if the CPU could take it over.
  virtual std::optional<int64_t> findOperator(mlir::Operation *op) const = 0;

  /// Replaces that operator's operations with a CPU operator. Any operator
  /// that the importer has merged into it goes along.
  virtual mlir::LogicalResult leaveToCpu(int64_t index,
                                         llvm::StringRef reason) = 0;

  /// The same for the resource variables that are no integers of up to 32 bits,
  /// with all the operators on them.
  virtual mlir::LogicalResult leaveVariablesToCpu(llvm::StringRef reason) = 0;

  /// Erases what is no longer used, and rewrites `carina.source`.
  virtual mlir::LogicalResult finish() = 0;
};

} // namespace carina

#endif // CARINA_IMPORT_SOURCEOPERATORS_H
