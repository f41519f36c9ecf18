//===- TensorInfo.h - What a caller knows of a tensor -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORINFO_H
#define CARINA_SUPPORT_TENSORINFO_H

#include "carina/Support/Tensor.h"

#include <string>

namespace carina {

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

} // namespace carina

#endif // CARINA_SUPPORT_TENSORINFO_H
