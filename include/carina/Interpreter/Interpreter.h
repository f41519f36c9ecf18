//===- Interpreter.h - Reference execution of TOSA --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_INTERPRETER_INTERPRETER_H
#define CARINA_INTERPRETER_INTERPRETER_H

#include "carina/Interpreter/Array.h"
#include "carina/Support/ControlFlow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina {

/// Sees the elements of each operation's result. Floats are the bits of
/// doubles.
using ResultObserver =
    llvm::function_ref<void(mlir::Operation *, llvm::ArrayRef<int64_t>)>;

/// Runs a function of TOSA operations as the specification defines them. Emits
/// a diagnostic if the inputs do not match, an operation is not supported, or
/// a value breaks one of the specification's requirements. Each function that
/// is entered is added to `visited`.
mlir::FailureOr<std::vector<Tensor>>
interpret(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs,
          ResultObserver observe = nullptr,
          int64_t maxLoopTurns = kMaxLoopTurns,
          llvm::DenseSet<mlir::Operation *> *visited = nullptr);

namespace interpreter {
/// Runs one TOSA operation, with the diagnostics of `interpret`.
mlir::FailureOr<Array> evaluate(mlir::Operation *op,
                                llvm::ArrayRef<const Array *> operands);
} // namespace interpreter

} // namespace carina

#endif // CARINA_INTERPRETER_INTERPRETER_H
