//===- Rewrites.h - The parts of simplify-tosa ------------------*- C++ -*-===//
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

void foldConstants(mlir::Block &body);
void pruneChannels(mlir::Block &body);
void sinkTransposes(mlir::Block &body);
void tabulateFunctions(mlir::Block &body);

/// The data of a constant, seen through reshapes; null if there is none.
mlir::ElementsAttr findConstant(mlir::Value tensor);

/// The operands of an elementwise operation that are broadcast to its result.
/// Empty for other operations, and for a rescale by channel.
mlir::OperandRange getElementwiseOperands(mlir::Operation *op);

/// Runs what `build` makes on the interpreter. Nothing if that fails.
std::optional<Tensor>
evaluate(mlir::Location loc,
         llvm::function_ref<mlir::Value(TosaBuilder &)> build);

} // namespace carina

#endif // CARINA_LIB_TRANSFORMS_REWRITES_H
