//===- Values.h - The tensors of a run --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_VALUES_H
#define CARINA_LIB_INTERPRETER_VALUES_H

#include "carina/Interpreter/Array.h"
#include "carina/Support/Error.h"

#include "mlir/IR/Operation.h"

namespace carina::interpreter {

using Values = llvm::DenseMap<mlir::Value, Array>;

inline llvm::Error refuse(mlir::Operation *op) {
  return makeUnsupported("the interpreter does not know '{0}'",
                         op->getName().getStringRef());
}

/// Zeros of a static tensor type.
inline Array makeArray(mlir::Type type) {
  auto tensor = llvm::cast<mlir::ShapedType>(type);
  return {tensor.getShape(), tensor.getElementTypeBitWidth(),
          llvm::isa<mlir::FloatType>(tensor.getElementType())};
}

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_VALUES_H
