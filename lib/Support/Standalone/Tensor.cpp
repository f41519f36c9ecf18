//===- Tensor.cpp - A dense array of numbers ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Tensor.h"

#include <algorithm>
#include <bit>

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
  return 0;
}

const char *carina::getElementTypeName(ElementType type) {
  static constexpr const char *names[] = {
      "bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float16"};
  return names[static_cast<int>(type)];
}

std::string carina::formatType(ElementType type,
                               std::span<const int64_t> shape) {
  return concatenate(getElementTypeName(type), '[', joinAll(shape), ']');
}

MaybeFailure carina::findMismatch(const Tensor &tensor,
                                  const TensorInfo &info) {
  if (tensor.type != info.type || tensor.shape != info.shape)
    return Failure::because("input '", info.name, "' must be ",
                            formatType(info.type, info.shape), ", but is ",
                            formatType(tensor.type, tensor.shape));
  if (std::ssize(tensor.bytes) != getByteSize(info))
    return Failure::because("input '", info.name, "' must have ",
                            getByteSize(info), " bytes, but has ",
                            tensor.bytes.size());
  return std::nullopt;
}

/// The bits of an element, of which integers lie in `[low, low + span]`.
static uint64_t makeElement(ElementType type, uint64_t low, uint64_t span,
                            uint64_t random) {
  if (type == ElementType::Bool)
    return random & 1;
  if (type == ElementType::Float32)
    return std::bit_cast<uint32_t>(static_cast<int16_t>(random) / 32768.0f);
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
