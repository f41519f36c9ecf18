//===- Evaluation.h - One operation being run -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_EVALUATION_H
#define CARINA_LIB_INTERPRETER_EVALUATION_H

#include "Array.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace carina::interpreter {

/// An operation with the values of its operands. The result starts as zeros in
/// its declared shape. It is checked for overflow afterwards, so a kernel
/// leaves values that are out of range as they are.
struct Evaluation {
  mlir::Operation *op;
  llvm::ArrayRef<const Array *> operands;
  Array &result;

  const Array &operator[](size_t index) const { return *operands[index]; }

  /// The only element of an operand, such as a zero point.
  int64_t getScalar(size_t index) const { return operands[index]->elements[0]; }

  /// Emits an error unless `actual` is `expected`. Verifiers leave some shapes
  /// unchecked, above all those that depend on a value.
  mlir::LogicalResult checkShape(llvm::StringRef what,
                                 llvm::ArrayRef<int64_t> actual,
                                 llvm::ArrayRef<int64_t> expected) const;
  mlir::LogicalResult checkResultShape(llvm::ArrayRef<int64_t> expected) const {
    return checkShape("result", result.shape, expected);
  }

  /// Emits an error unless all `values` lie between `min` and `max`.
  mlir::LogicalResult checkRange(llvm::StringRef what,
                                 llvm::ArrayRef<int64_t> values, int64_t min,
                                 int64_t max) const;
};

/// Nothing if the operation belongs to another group.
using Outcome = std::optional<mlir::LogicalResult>;

Outcome evaluateDataMovement(const Evaluation &eval);
Outcome evaluateElementwise(const Evaluation &eval);
Outcome evaluateKernel(const Evaluation &eval);
Outcome evaluateReduction(const Evaluation &eval);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_EVALUATION_H
