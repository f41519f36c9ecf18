//===- Constants.h - The bytes of constants ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_CONSTANTS_H
#define CARINA_DIALECT_UTILS_CONSTANTS_H

#include "mlir/IR/BuiltinAttributes.h"

namespace carina {

/// Whether `attr` is dense, or a resource that has all its data.
bool hasData(mlir::ElementsAttr attr);

/// The little-endian bytes of an attribute that `hasData`. They stay where they
/// are as long as the context lives, unless `attr` is a splat: that is expanded
/// into `storage`.
llvm::ArrayRef<uint8_t> getBytes(mlir::ElementsAttr attr,
                                 std::vector<uint8_t> &storage);

/// The elements of an attribute that `hasData`, of the integer type `T`.
template <typename T>
std::vector<T> getElements(mlir::ElementsAttr attr) {
  std::vector<uint8_t> storage;
  llvm::ArrayRef<uint8_t> bytes = getBytes(attr, storage);
  std::vector<T> elements(bytes.size() / sizeof(T));
  llvm::copy(bytes, reinterpret_cast<uint8_t *>(elements.data()));
  return elements;
}

/// The same bytes under a type of the same size. Resources are shared.
mlir::ElementsAttr reshapeElements(mlir::ElementsAttr attr,
                                   llvm::ArrayRef<int64_t> shape);

/// A copy of `bytes` as a resource, which printed IR keeps at its end.
mlir::ElementsAttr getBlobAttr(mlir::MLIRContext *context, llvm::StringRef name,
                               llvm::ArrayRef<uint8_t> bytes);

} // namespace carina

#endif // CARINA_DIALECT_UTILS_CONSTANTS_H
