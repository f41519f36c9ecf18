//===- Constants.cpp - The bytes of constants -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Constants.h"

#include "carina/Dialect/Utils/Resources.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace carina;

static ArrayRef<uint8_t> asBytes(ArrayRef<char> data) {
  return {reinterpret_cast<const uint8_t *>(data.data()), data.size()};
}

bool carina::hasData(ElementsAttr attr) {
  Type type = attr.getElementType();
  if (!type.isIntOrFloat() || type.isInteger(0) ||
      type.getIntOrFloatBitWidth() % 8)
    return false;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr))
    return int64_t(resource.getData().size()) ==
           attr.getNumElements() * (type.getIntOrFloatBitWidth() / 8);
  return isa<DenseIntOrFPElementsAttr>(attr);
}

ArrayRef<uint8_t> carina::getBytes(ElementsAttr attr,
                                   std::vector<uint8_t> &storage) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr))
    return asBytes(resource.getData());
  auto dense = cast<DenseElementsAttr>(attr);
  ArrayRef<uint8_t> bytes = asBytes(dense.getRawData());
  if (!dense.isSplat())
    return bytes;
  storage.clear();
  for (int64_t i = 0, count = dense.size(); i < count; ++i)
    llvm::append_range(storage, bytes);
  return storage;
}

ElementsAttr carina::reshapeElements(ElementsAttr attr,
                                     ArrayRef<int64_t> shape) {
  ShapedType type = attr.getShapedType().clone(shape);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attr))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  return cast<DenseElementsAttr>(attr).reshape(type);
}

ElementsAttr carina::getBlobAttr(MLIRContext *context, StringRef name,
                                 ArrayRef<uint8_t> bytes) {
  auto type = RankedTensorType::get(int64_t(bytes.size()),
                                    IntegerType::get(context, 8));
  if (bytes.empty())
    return DenseElementsAttr::get(type, ArrayRef<int8_t>());
  return createResource(
      type, name, {reinterpret_cast<const char *>(bytes.data()), bytes.size()});
}
