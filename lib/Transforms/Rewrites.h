//===- Rewrites.h - What the passes on TOSA share ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_TRANSFORMS_REWRITES_H
#define CARINA_LIB_TRANSFORMS_REWRITES_H

#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina {

/// Says why a pass leaves an operation as it is, as a remark that
/// `--remarks-filter=simplify-tosa` shows. Otherwise no text is built.
struct Decline {
  /// Returns false, for a predicate to pass on.
  bool operator()(mlir::Operation *op, const llvm::Twine &reason) const;

  llvm::StringLiteral pass;
};

/// Calls `rewrite` and erases what it leaves unused. Declines a function with
/// tensors that the interpreter cannot hold, and fails on invalid TOSA.
mlir::LogicalResult
rewriteBody(mlir::func::FuncOp function, const Decline &decline,
            llvm::function_ref<void(mlir::Block &)> rewrite);

/// A pass of Passes.td that is one call of `rewriteBody`.
template <typename Base, void (&Rewrite)(mlir::Block &)>
struct RewritePass : Base {
  void runOnOperation() final {
    if (failed(rewriteBody(this->getOperation(), {Base::getArgumentName()},
                           Rewrite)))
      this->signalPassFailure();
  }
};

/// The data of a constant, seen through reshapes; null if there is none.
mlir::ElementsAttr findConstant(mlir::Value tensor);

/// The operands of an elementwise operation that are broadcast to its result.
/// Empty for other operations, and for a rescale by channel.
mlir::OperandRange getElementwiseOperands(mlir::Operation *op);

/// Runs what `build` makes on the interpreter. If that fails, it declines `op`
/// with the interpreter's reason.
std::optional<Tensor>
evaluate(mlir::Operation *op, const Decline &decline,
         llvm::function_ref<mlir::Value(TosaBuilder &)> build);

} // namespace carina

#endif // CARINA_LIB_TRANSFORMS_REWRITES_H
