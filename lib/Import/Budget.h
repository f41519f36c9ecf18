//===- Budget.h - Bounds what a model's file turns into ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_BUDGET_H
#define CARINA_LIB_IMPORT_BUDGET_H

#include "mlir/IR/Builders.h"
#include "llvm/Support/Error.h"

namespace carina {

llvm::Error checkOperationCount(int64_t count);

/// Counts operations and the bytes of their constants. As a builder's listener
/// it counts what that makes.
class Budget : public mlir::OpBuilder::Listener {
public:
  explicit Budget(size_t fileBytes) : fileBytes(fileBytes) {}

  void add(mlir::Operation *op);
  llvm::Error check() const;

  void notifyOperationInserted(mlir::Operation *op,
                               mlir::OpBuilder::InsertPoint) override {
    add(op);
  }

private:
  size_t fileBytes;
  int64_t operations = 0;
  int64_t constantBytes = 0;
  llvm::DenseSet<const void *> constants;
};

/// Emits a diagnostic if the module, or a tensor of static shape in it, is
/// beyond the limits.
llvm::LogicalResult checkLimits(mlir::Operation *module, size_t fileBytes);

} // namespace carina

#endif // CARINA_LIB_IMPORT_BUDGET_H
