//===- Tensor.h - A dense array of numbers ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSOR_H
#define CARINA_SUPPORT_TENSOR_H

#include "carina/Support/Result.h"

#include <cstdint>
#include <random>
#include <span>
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
const char *getElementTypeName(ElementType type);

/// An input or output of a model: row-major and little-endian.
struct Tensor {
  ElementType type = ElementType::Int8;
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;

  bool operator==(const Tensor &) const = default;
};

/// Describes an input or output of a model to the application that calls it.
struct TensorInfo {
  std::string name;
  ElementType type = ElementType::Int8;
  std::vector<int64_t> shape;
  /// Empty if not quantised; else one entry, or one per index of
  /// `quantizedDimension`.
  std::vector<float> scales;
  std::vector<int64_t> zeroPoints;
  int64_t quantizedDimension = 0;
  /// The tensor's name in the model's signature, if it has one.
  std::string signatureName;

  bool operator==(const TensorInfo &) const = default;
};

inline int64_t getByteSize(const TensorInfo &info) {
  int64_t bytes = getElementBytes(info.type);
  for (int64_t size : info.shape)
    bytes *= size;
  return bytes;
}

/// "int8[1, 12]", for messages.
std::string formatType(ElementType type, std::span<const int64_t> shape);

/// Why `tensor` cannot be given as the input that `info` describes.
MaybeFailure findMismatch(const Tensor &tensor, const TensorInfo &info);

/// Uniform noise. Integers lie around the zero point, in their type's range
/// halved `narrowing` times, which may be 0 to 7. Unless it is 0, the
/// range of a wider type counts as that of int16.
Tensor makeRandomTensor(const TensorInfo &info, int narrowing,
                        std::mt19937_64 &random);

} // namespace carina

#endif // CARINA_SUPPORT_TENSOR_H
