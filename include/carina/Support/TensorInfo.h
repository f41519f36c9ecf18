//===- TensorInfo.h - What a caller knows of a tensor -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TENSORINFO_H
#define CARINA_SUPPORT_TENSORINFO_H

#include "carina/Support/Tensor.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <random>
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

/// "int8[1, 12]", for messages.
std::string formatType(ElementType type, llvm::ArrayRef<int64_t> shape);

/// Fails unless `tensor` can be given as the input that `info` describes.
llvm::Error checkMatches(const Tensor &tensor, const TensorInfo &info);

/// Fails if one is impossible. The message calls the tensor `label`.
llvm::Error checkScalesAndZeroPoints(const TensorInfo &info,
                                     llvm::StringRef label);

/// What state holds before the first inference: its zero point, or zeros.
Tensor makeInitialState(const TensorInfo &info);

/// Uniform noise. Integers lie around the zero point, in their type's range
/// halved `narrowing` times, which may be 0 to 7. Unless it is 0, the
/// range of a wider type counts as that of int16.
Tensor makeRandomTensor(const TensorInfo &info, int narrowing,
                        std::mt19937_64 &random);

} // namespace carina

#endif // CARINA_SUPPORT_TENSORINFO_H
