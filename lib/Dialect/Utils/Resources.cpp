//===- Resources.cpp - Large constants ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Resources.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

DenseResourceElementsAttr
carina::createResource(ShapedType type, StringRef name, ArrayRef<char> bytes) {
  // MLIR would try each number from 1 on, which takes quadratic time.
  std::string unique(name);
  DenseResourceElementsHandle::getManagerInterface(type.getContext())
      .getBlobManager()
      .getBlobMap([&](const auto &blobs) {
        if (blobs.contains(name))
          unique += "_" + std::to_string(blobs.size());
      });
  return DenseResourceElementsAttr::get(
      type, unique,
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(int64_t),
                                                    /*dataIsMutable=*/false));
}

ElementsAttr carina::createElements(ShapedType type, StringRef name,
                                    ArrayRef<char> bytes) {
  if (type.getNumElements() <= kMaxInlineElements)
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  return createResource(type, name, bytes);
}
