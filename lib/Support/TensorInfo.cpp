//===- TensorInfo.cpp - What a caller knows of a tensor -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/TensorInfo.h"

#include "carina/Support/Error.h"
#include "carina/Support/Lift.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace carina;

llvm::Error carina::checkMatches(const Tensor &tensor, const TensorInfo &info) {
  return lift(findMismatch(tensor, info));
}

llvm::Error carina::checkScalesAndZeroPoints(const TensorInfo &info,
                                             llvm::StringRef label) {
  for (float scale : info.scales)
    if (!std::isfinite(scale) || scale < 0)
      return makeError(
          "tensor {0} has the scale {1}, expected a positive number", label,
          scale);
  unsigned bits = 8 * getElementBytes(info.type);
  for (int64_t zeroPoint : info.zeroPoints)
    if (info.type == ElementType::UInt8 ? !llvm::isUIntN(bits, zeroPoint)
                                        : !llvm::isIntN(bits, zeroPoint))
      return makeError("tensor {0} has the zero point {1}, which is outside "
                       "the range of {2}",
                       label, zeroPoint, getElementTypeName(info.type));
  return llvm::Error::success();
}

Tensor carina::makeInitialState(const TensorInfo &info) {
  uint64_t element =
      isFloat(info.type) || info.zeroPoints.empty() ? 0 : info.zeroPoints[0];
  Tensor tensor = {info.type, info.shape,
                   std::vector<uint8_t>(getByteSize(info))};
  int64_t elementBytes = getElementBytes(info.type);
  for (auto [index, byte] : llvm::enumerate(tensor.bytes))
    byte = element >> 8 * (index % elementBytes);
  return tensor;
}
