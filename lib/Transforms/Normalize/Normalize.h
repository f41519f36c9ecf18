//===- Normalize.h - What the passes of normalize-tosa share ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H
#define CARINA_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H

#include "carina/Dialect/Tosa/Dialects.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// Whether `function` is one block that returns, and may be changed. What was
/// imported from TFLite is normal, and a change would cost it its fallback.
bool needsNormalizing(mlir::func::FuncOp function);

/// Makes the type of `function` that of its arguments and returned values.
void updateSignature(mlir::func::FuncOp function);

/// Erases what has no effect and no reader, within regions too.
void eraseUnused(mlir::Block &block);

using VisitBlock = llvm::function_ref<mlir::LogicalResult(mlir::Block &)>;

/// Gives the results of `op` static shapes, once its operands have them. What
/// only computes a shape is replaced, and so `op` may be gone afterwards.
/// `visit` must do the same for the blocks of control flow.
mlir::LogicalResult foldShapes(mlir::Operation *op, VisitBlock visit);

inline mlir::LogicalResult checkIsTosa(mlir::Operation *root) {
  return refuseDialects(root, {"clgpu", "npu"}, "TOSA");
}

/// A pass that takes one step on each function that `needsNormalizing`.
template <typename Base, mlir::LogicalResult (&Step)(mlir::func::FuncOp)>
struct FunctionStep : Base {
  void runOnOperation() final {
    mlir::func::FuncOp function = this->getOperation();
    if (failed(checkIsTosa(function)) ||
        (needsNormalizing(function) && failed(Step(function))))
      this->signalPassFailure();
  }
};

template <typename Base, mlir::LogicalResult (&Step)(mlir::ModuleOp)>
struct ModuleStep : Base {
  void runOnOperation() final {
    if (failed(checkIsTosa(this->getOperation())) ||
        failed(Step(this->getOperation())))
      this->signalPassFailure();
  }
};

} // namespace carina

#endif // CARINA_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H
