//===- Array.h - The interpreter's values -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_INTERPRETER_ARRAY_H
#define CARINA_INTERPRETER_ARRAY_H

#include "carina/Support/Half.h"
#include "carina/Support/Tensor.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"

#include <bit>

namespace carina::interpreter {

using Shape = llvm::SmallVector<int64_t, 4>;

/// A tensor in row-major order. Every element takes 64 bits, so that one kernel
/// serves all types. Integers are sign-extended, which lets an overflow be seen
/// afterwards. Booleans are 0 or 1. Floats are the bits of an equal double.
struct Array {
  Array() = default;
  Array(llvm::ArrayRef<int64_t> shape, unsigned bits, bool isFloat = false);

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

  /// The number that an element of any type stands for.
  double toReal(int64_t element) const {
    return isFloat ? std::bit_cast<double>(element)
                   : static_cast<double>(element);
  }

  /// The element nearest to `value`, or on a tie the even one. Integers
  /// saturate, and take NaN for 0.
  int64_t fromReal(double value) const {
    if (isFloat)
      return std::bit_cast<int64_t>(
          double{bits == 32 ? static_cast<float>(value)
                            : decodeHalf(encodeHalf(value))});
    if (bits == 1)
      return value != 0;
    return std::isnan(value)
               ? 0
               : std::llrint(std::clamp<double>(value, getMin(), getMax()));
  }

  /// Takes the elements of a dense or resource attribute. Fails if it is of
  /// another kind, or its data is missing or of the wrong size.
  llvm::LogicalResult read(mlir::ElementsAttr attr);

  Shape shape;
  unsigned bits = 0;
  bool isFloat = false;
  std::vector<int64_t> elements;
};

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

#endif // CARINA_INTERPRETER_ARRAY_H
