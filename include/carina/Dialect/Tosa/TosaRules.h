//===- TosaRules.h - What TOSA's verifiers let pass -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TOSA's specification forbids more than upstream's verifiers notice. The back
// ends and the interpreter share these rules, and so refuse the same models.
// Each emits an error at an operation that breaks it.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_TOSA_TOSARULES_H
#define CARINA_DIALECT_TOSA_TOSARULES_H

#include "mlir/IR/Operation.h"

namespace carina {

/// The integers of the operand at an index. None if they are unknown.
using OperandReader = llvm::function_ref<llvm::ArrayRef<int64_t>(unsigned)>;

/// The ranges of attributes, and of the operands that `read` knows.
mlir::LogicalResult verifyTosaValues(mlir::Operation *op, OperandReader read);
/// The same for the operands that are constants.
mlir::LogicalResult verifyTosaValues(mlir::Operation *op);

/// Element types and shapes. Values must be verified first, since upstream's
/// shape inference trusts them.
mlir::LogicalResult verifyTosaTypes(mlir::Operation *op);

/// That all `values` lie between `min` and `max`.
mlir::LogicalResult verifyRange(mlir::Operation *op, llvm::StringRef what,
                                llvm::ArrayRef<int64_t> values, int64_t min,
                                int64_t max);

/// TOSA spells `x / y` as `mul(x, reciprocal(y))`, and a square root as
/// `reciprocal(rsqrt(x))`. Whether `op`, which may be null, is the inner
/// operation of such pairs alone. Its result must not be rounded: 1 / 1e-39 is
/// infinite in a float, and 41 * (1 / 41) is below 1.
bool isFusedWithUsers(mlir::Operation *op);

} // namespace carina

#endif // CARINA_DIALECT_TOSA_TOSARULES_H
