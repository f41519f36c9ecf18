//===- Tensor.cpp - A dense array of numbers ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Tensor.h"

#include "llvm/Support/ErrorHandling.h"

using namespace carina;

int64_t carina::getElementBytes(ElementType type) {
  switch (type) {
  case ElementType::Bool:
  case ElementType::Int8:
  case ElementType::UInt8:
    return 1;
  case ElementType::Int16:
  case ElementType::Float16:
    return 2;
  case ElementType::Int32:
  case ElementType::Float32:
    return 4;
  case ElementType::Int64:
    return 8;
  }
  llvm_unreachable("unknown element type");
}

llvm::StringRef carina::getElementTypeName(ElementType type) {
  static constexpr llvm::StringLiteral names[] = {
      "bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float16"};
  return names[static_cast<int>(type)];
}
