//===- Interpreter.h - Reference execution of TOSA --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_INTERPRETER_INTERPRETER_H
#define CARINA_INTERPRETER_INTERPRETER_H

#include "carina/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina {

/// Runs a function of TOSA operations as the specification defines them. Emits
/// a diagnostic if the inputs do not match, an operation is not supported, or
/// a value breaks one of the specification's requirements.
mlir::FailureOr<std::vector<Tensor>> interpret(mlir::func::FuncOp function,
                                               llvm::ArrayRef<Tensor> inputs);

} // namespace carina

#endif // CARINA_INTERPRETER_INTERPRETER_H
