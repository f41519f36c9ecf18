//===- Tensor.h - A dense array of numbers ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSOR_H
#define CARINA_SUPPORT_TENSOR_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <vector>

namespace carina {

enum class ElementType {
  Bool,
  Int8,
  UInt8,
  Int16,
  Int32,
  Int64,
  Float32,
  Float16
};

int64_t getElementBytes(ElementType type);

inline bool isFloat(ElementType type) {
  return type == ElementType::Float32 || type == ElementType::Float16;
}

/// The name that NumPy uses, such as "int8".
llvm::StringRef getElementTypeName(ElementType type);

/// An input or output of a model: row-major and little-endian.
struct Tensor {
  ElementType type = ElementType::Int8;
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;

  bool operator==(const Tensor &) const = default;
};

} // namespace carina

#endif // CARINA_SUPPORT_TENSOR_H
