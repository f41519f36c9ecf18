//===- TensorInfo.cpp - What a caller knows of a tensor -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/TensorInfo.h"

#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace carina;

std::string carina::formatType(ElementType type,
                               llvm::ArrayRef<int64_t> shape) {
  return llvm::formatv("{0}[{1}]", getElementTypeName(type),
                       llvm::iterator_range(shape));
}

llvm::Error carina::checkMatches(const Tensor &tensor, const TensorInfo &info) {
  if (tensor.type != info.type || tensor.shape != info.shape)
    return makeError("input '{0}' must be {1}, but is {2}", info.name,
                     formatType(info.type, info.shape),
                     formatType(tensor.type, tensor.shape));
  if (std::ssize(tensor.bytes) != getByteSize(info))
    return makeError("input '{0}' must have {1} bytes, but has {2}", info.name,
                     getByteSize(info), tensor.bytes.size());
  return llvm::Error::success();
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

/// The bits of an element, of which integers lie in `[low, low + span]`.
static uint64_t makeElement(ElementType type, uint64_t low, uint64_t span,
                            uint64_t random) {
  if (type == ElementType::Bool)
    return random & 1;
  if (type == ElementType::Float32)
    return llvm::bit_cast<uint32_t>(static_cast<int16_t>(random) / 32768.0f);
  // Either sign, any fraction, and a magnitude from 1/16 to 1.
  if (type == ElementType::Float16)
    return (random & 0x8fff) + (11 << 10);
  return low + (random & span);
}

Tensor carina::makeRandomTensor(const TensorInfo &info, int narrowing,
                                std::mt19937_64 &random) {
  int64_t elementBytes = getElementBytes(info.type);
  // Wider integers are often accumulators, which only weak noise leaves
  // defined.
  int bits = std::min<int>(8 * elementBytes, 16);
  int64_t min = info.type == ElementType::UInt8 ? 0 : -(1 << (bits - 1));
  int64_t count = int64_t{1} << (bits - narrowing);
  int64_t zero = info.zeroPoints.empty() ? 0 : info.zeroPoints.front();
  int64_t low =
      std::clamp(zero, min + count / 2, min + (1 << bits) - count / 2) -
      count / 2;
  uint64_t span = elementBytes > 2 && narrowing == 0 ? UINT64_MAX : count - 1;

  Tensor tensor = {info.type, info.shape};
  for (int64_t size = getByteSize(info); std::ssize(tensor.bytes) < size;) {
    uint64_t element = makeElement(info.type, low, span, random());
    for (int64_t byte = 0; byte < elementBytes; ++byte)
      tensor.bytes.push_back(element >> 8 * byte);
  }
  return tensor;
}
