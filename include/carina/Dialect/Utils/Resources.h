//===- Resources.h - Large constants ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_RESOURCES_H
#define CARINA_DIALECT_UTILS_RESOURCES_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace carina {

/// A copy of `bytes` as a resource, which printed IR keeps at its end. If
/// `name` is taken, a number is put behind it.
mlir::DenseResourceElementsAttr createResource(mlir::ShapedType type,
                                               llvm::StringRef name,
                                               llvm::ArrayRef<char> bytes);

/// The same without a copy.
mlir::DenseResourceElementsAttr createResource(mlir::ShapedType type,
                                               llvm::StringRef name,
                                               mlir::AsmResourceBlob blob);

/// How many resources have been made in `context`.
size_t countResources(mlir::MLIRContext *context);

/// Frees the data of the context's resources that nothing within `root` holds
/// any more. No other IR may be left that does.
void releaseUnusedResources(mlir::Operation *root);

/// Larger constants become resources, which keeps the printed IR readable.
constexpr int64_t kMaxInlineElements = 256;

/// A dense attribute if it is small, and otherwise a resource.
mlir::ElementsAttr createElements(mlir::ShapedType type, llvm::StringRef name,
                                  llvm::ArrayRef<char> bytes);

} // namespace carina

#endif // CARINA_DIALECT_UTILS_RESOURCES_H
