//===- Array.cpp - The interpreter's values -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/Array.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

Array::Array(ArrayRef<int64_t> shape, unsigned bits, bool isFloat)
    : shape(shape), bits(bits), isFloat(isFloat),
      elements(llvm::product_of(shape)) {}

/// The element that the bits of the array's own type stand for.
static int64_t decode(const Array &array, uint64_t bits) {
  if (!array.isFloat)
    return array.wrap(bits);
  return std::bit_cast<int64_t>(double{
      array.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                       : decodeHalf(bits)});
}

static uint64_t encode(const Array &array, int64_t element) {
  if (!array.isFloat)
    return element;
  double value = array.toReal(element);
  return array.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                          : encodeHalf(value);
}

/// Reads little-endian elements, each padded to whole bytes.
template <typename Byte>
static LogicalResult readBytes(Array &array, ArrayRef<Byte> bytes) {
  size_t size = llvm::divideCeil(array.bits, 8);
  if (bytes.size() != size * array.elements.size())
    return failure();
  const Byte *next = bytes.data();
  for (int64_t &element : array.elements) {
    uint64_t value = 0;
    for (size_t byte = 0; byte < size; ++byte)
      value |= uint64_t{static_cast<uint8_t>(*next++)} << 8 * byte;
    element = decode(array, value);
  }
  return success();
}

Array Array::fromTensor(const Tensor &tensor) {
  Array array(
      tensor.shape,
      tensor.type == ElementType::Bool ? 1 : 8 * getElementBytes(tensor.type),
      tensor.type == ElementType::Float32 ||
          tensor.type == ElementType::Float16);
  [[maybe_unused]] LogicalResult result =
      readBytes(array, ArrayRef(tensor.bytes));
  assert(succeeded(result) && "the caller checks the size");
  return array;
}

Tensor Array::toTensor(ElementType type) const {
  Tensor tensor{type, {shape.begin(), shape.end()}};
  int64_t size = getElementBytes(type);
  for (int64_t element : elements) {
    uint64_t stored = encode(*this, element);
    for (int64_t byte = 0; byte < size; ++byte)
      tensor.bytes.push_back(static_cast<uint8_t>(stored >> 8 * byte));
  }
  return tensor;
}

LogicalResult Array::read(ElementsAttr attr) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr))
    return readBytes(*this, resource.getData());
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attr);
  if (!dense || dense.size() != std::ssize(elements) ||
      isa<FloatType>(dense.getElementType()) != isFloat)
    return failure();
  if (isFloat)
    llvm::transform(dense.getValues<APFloat>(), elements.begin(),
                    [&](const APFloat &value) {
                      return fromReal(value.convertToDouble());
                    });
  else
    llvm::transform(
        dense.getValues<APInt>(), elements.begin(),
        [&](const APInt &value) { return wrap(value.getZExtValue()); });
  return success();
}

std::vector<int64_t> interpreter::readView(const Array &source,
                                           ArrayRef<int64_t> shape,
                                           ArrayRef<int64_t> strides,
                                           int64_t offset) {
  std::vector<int64_t> elements;
  elements.reserve(llvm::product_of(shape));
  forEachOffset(shape, strides, offset,
                [&](int64_t at) { elements.push_back(source.elements[at]); });
  return elements;
}
