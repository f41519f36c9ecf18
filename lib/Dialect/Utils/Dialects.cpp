//===- Dialects.cpp - Which dialects some IR is in ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Dialects.h"

#include "TosaTypes.h"

using namespace mlir;

LogicalResult carina::refuseDialects(Operation *root,
                                     ArrayRef<StringRef> dialects,
                                     StringRef expected) {
  WalkResult walk =
      root->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (!llvm::is_contained(dialects, op->getName().getDialectNamespace()))
          return success();
        return emitError(op->getLoc())
               << "expected " << expected << ", but found '" << op->getName()
               << "'";
      });
  return failure(walk.wasInterrupted());
}

LogicalResult carina::verifyUnconverted(Operation *root) {
  return failure(failed(refuseDialects(root, {"clgpu", "npu"}, "TOSA")) ||
                 failed(verifyTosaTypes(root)));
}
