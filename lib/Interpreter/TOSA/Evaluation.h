//===- Evaluation.h - One operation being run -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_TOSA_EVALUATION_H
#define CARINA_LIB_INTERPRETER_TOSA_EVALUATION_H

#include "carina/Dialect/Tosa/TosaRules.h"
#include "carina/Interpreter/Array.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace carina::interpreter {

/// An operation with the values of its operands, which keep TOSA's rules. The
/// result starts as zeros in its declared shape. It is checked for overflow
/// afterwards, so a kernel leaves values that are out of range as they are.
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
                                 int64_t max) const {
    return verifyRange(op, what, values, min, max);
  }

  /// The elements of the first `count` operands, in the result's shape.
  mlir::FailureOr<llvm::SmallVector<std::vector<int64_t>, 3>>
  broadcast(size_t count) const;

  bool involvesFloats() const {
    return result.isFloat || llvm::any_of(operands, [](const Array *operand) {
             return operand->isFloat;
           });
  }
};

template <typename Function>
mlir::LogicalResult mapUnary(const Evaluation &eval, Function function) {
  if (failed(eval.checkResultShape(eval[0].shape)))
    return mlir::failure();
  llvm::transform(eval[0].elements, eval.result.elements.begin(), function);
  return mlir::success();
}

template <typename Function>
mlir::LogicalResult mapBinary(const Evaluation &eval, Function function) {
  auto operands = eval.broadcast(2);
  if (failed(operands))
    return mlir::failure();
  std::ranges::transform((*operands)[0], (*operands)[1],
                         eval.result.elements.begin(), function);
  return mlir::success();
}

/// The larger or smaller of two numbers, as an operation's `nan_mode` has it.
template <bool isMaximum>
double getExtremum(double lhs, double rhs,
                   mlir::tosa::NanPropagationMode mode) {
  if (std::isnan(lhs) || std::isnan(rhs))
    return mode == mlir::tosa::NanPropagationMode::PROPAGATE ? NAN
           : std::isnan(lhs)                                 ? rhs
                                                             : lhs;
  return isMaximum ? std::max(lhs, rhs) : std::min(lhs, rhs);
}

/// Nothing if the operation belongs to another group.
using Outcome = std::optional<mlir::LogicalResult>;

Outcome evaluateDataMovement(const Evaluation &eval);
Outcome evaluateFloatElementwise(const Evaluation &eval);
Outcome evaluateIntegerElementwise(const Evaluation &eval);
Outcome evaluatePooling(const Evaluation &eval);
Outcome evaluateProduct(const Evaluation &eval);
Outcome evaluateReduction(const Evaluation &eval);
Outcome evaluateResize(const Evaluation &eval);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_TOSA_EVALUATION_H
