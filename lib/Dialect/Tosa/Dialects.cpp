//===- Dialects.cpp - Which dialects some IR is in ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/Dialects.h"

#include "carina/Dialect/Tosa/TosaRules.h"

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
  if (failed(refuseDialects(root, {"clgpu", "npu"}, "TOSA")))
    return failure();
  WalkResult walk = root->walk([](Operation *op) -> WalkResult {
    return failure(failed(verifyTosaValues(op)) || failed(verifyTosaTypes(op)));
  });
  return failure(walk.wasInterrupted());
}
