//===- TosaTypes.h - What TOSA's verifiers let pass -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_UTILS_TOSATYPES_H
#define CARINA_LIB_DIALECT_UTILS_TOSATYPES_H

#include "mlir/IR/Operation.h"

namespace carina {

/// Emits an error at the first operation within `root` whose types disagree.
mlir::LogicalResult verifyTosaTypes(mlir::Operation *root);

} // namespace carina

#endif // CARINA_LIB_DIALECT_UTILS_TOSATYPES_H
