//===- Dialects.cpp - Which dialects some IR is in ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/Dialects.h"

#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

static constexpr StringRef kBackEnds[] = {"clgpu", "npu"};

static Operation *findFirst(Operation *root, ArrayRef<StringRef> dialects) {
  Operation *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::is_contained(dialects, op->getName().getDialectNamespace()))
      found = op;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

LogicalResult carina::refuseDialects(Operation *root,
                                     ArrayRef<StringRef> dialects,
                                     StringRef expected) {
  if (Operation *op = findFirst(root, dialects))
    return emitError(op->getLoc()) << "expected " << expected << ", but found '"
                                   << op->getName() << "'";
  return success();
}

Operation *carina::findLoweredOperation(Operation *root) {
  Operation *found = findFirst(root, kBackEnds);
  if (auto module = dyn_cast<ModuleOp>(root); module && !found)
    for (auto nested : module.getOps<ModuleOp>())
      if (nested->hasAttr(kHostModuleAttrName))
        return nested;
  return found;
}

LogicalResult carina::verifyUnconverted(Operation *root) {
  if (failed(refuseDialects(root, kBackEnds, "TOSA")))
    return failure();
  WalkResult walk = root->walk([](Operation *op) -> WalkResult {
    return failure(failed(verifyTosaValues(op)) || failed(verifyTosaTypes(op)));
  });
  return failure(walk.wasInterrupted());
}
