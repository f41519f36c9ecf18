//===- Resources.cpp - Large constants ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Resources.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Operation.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

using namespace mlir;

static DialectResourceBlobManager &getManager(MLIRContext *context) {
  return DenseResourceElementsHandle::getManagerInterface(context)
      .getBlobManager();
}

DenseResourceElementsAttr
carina::createResource(ShapedType type, StringRef name, AsmResourceBlob blob) {
  // MLIR would try each number from 1 on, which takes quadratic time.
  std::string unique(name);
  getManager(type.getContext()).getBlobMap([&](const auto &blobs) {
    if (blobs.contains(name))
      unique += "_" + std::to_string(blobs.size());
  });
  return DenseResourceElementsAttr::get(type, unique, std::move(blob));
}

DenseResourceElementsAttr
carina::createResource(ShapedType type, StringRef name, ArrayRef<char> bytes) {
  return createResource(
      type, name,
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(int64_t),
                                                    /*dataIsMutable=*/false));
}

ElementsAttr carina::createElements(ShapedType type, StringRef name,
                                    ArrayRef<char> bytes) {
  if (type.getNumElements() <= kMaxInlineElements)
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  return createResource(type, name, bytes);
}

size_t carina::countResources(MLIRContext *context) {
  size_t count = 0;
  getManager(context).getBlobMap(
      [&](const auto &blobs) { count = blobs.size(); });
  return count;
}

void carina::releaseUnusedResources(Operation *root) {
  DenseSet<const void *> used;
  AttrTypeWalker walker;
  walker.addWalk([&](DenseResourceElementsAttr resource) {
    used.insert(resource.getRawHandle().getResource());
  });
  root->walk([&](Operation *op) {
    for (NamedAttribute attr : op->getAttrDictionary())
      walker.walk(attr.getValue());
  });
  DialectResourceBlobManager &manager = getManager(root->getContext());
  SmallVector<StringRef> unused;
  manager.getBlobMap([&](const auto &blobs) {
    for (const auto &[name, entry] : blobs)
      if (entry.getBlob() && !entry.getBlob()->getData().empty() &&
          !used.contains(&entry))
        unused.push_back(name);
  });
  for (StringRef name : unused)
    manager.update(name, {});
#ifdef __GLIBC__
  // It would keep for small blocks what the next large one cannot use.
  if (!unused.empty())
    malloc_trim(0);
#endif
}
