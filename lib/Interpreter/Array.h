//===- Array.h - The interpreter's values -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_ARRAY_H
#define CARINA_LIB_INTERPRETER_ARRAY_H

#include "carina/Support/Tensor.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"

namespace carina::interpreter {

using Shape = llvm::SmallVector<int64_t, 4>;

/// A tensor of integers in row-major order. Whatever their type, they are held
/// sign-extended to 64 bits, so that one kernel serves all types and an
/// overflow can be seen afterwards. Booleans are 0 or 1.
struct Array {
  Array() = default;
  Array(llvm::ArrayRef<int64_t> shape, unsigned bits);

  static Array fromTensor(const Tensor &tensor);
  Tensor toTensor(ElementType type) const;

  int64_t getRank() const { return std::ssize(shape); }
  int64_t getMin() const { return bits == 1 ? 0 : llvm::minIntN(bits); }
  int64_t getMax() const { return bits == 1 ? 1 : llvm::maxIntN(bits); }

  /// The element that has the low bits of `value`.
  int64_t wrap(uint64_t value) const {
    return bits == 1 ? value & 1 : llvm::SignExtend64(value, bits);
  }

  /// The bits of an element, read as unsigned.
  uint64_t zeroExtend(int64_t value) const {
    return value & llvm::maxUIntN(bits);
  }

  /// Takes the elements of a dense or resource attribute. Fails if it is of
  /// another kind, or its data is missing or of the wrong size.
  llvm::LogicalResult read(mlir::ElementsAttr attr);

  Shape shape;
  unsigned bits = 0;
  std::vector<int64_t> elements;
};

/// The distance between neighbours along each axis of a row-major `shape`.
Shape getStrides(llvm::ArrayRef<int64_t> shape);

/// Calls `visit` with `offset + index . strides` for each index of `shape`, in
/// row-major order.
template <typename Visitor>
void forEachOffset(llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<int64_t> strides, int64_t offset,
                   Visitor &&visit) {
  if (shape.empty())
    return visit(offset);
  for (int64_t index = 0; index < shape[0]; ++index, offset += strides[0]) {
    if (shape.size() == 1)
      visit(offset);
    else
      forEachOffset(shape.drop_front(), strides.drop_front(), offset, visit);
  }
}

/// The elements of `source` at the offsets that `forEachOffset` visits.
std::vector<int64_t> readView(const Array &source,
                              llvm::ArrayRef<int64_t> shape,
                              llvm::ArrayRef<int64_t> strides, int64_t offset);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_ARRAY_H
