//===- Dialects.cpp - Which dialects some IR is in ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Utils/Dialects.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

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

static WalkResult verifyResultShapes(InferShapedTypeOpInterface op) {
  SmallVector<ShapedTypeComponents> inferred;
  if (failed(op.inferReturnTypeComponents(
          op->getContext(), std::nullopt, op->getOperands(),
          op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
          op->getRegions(), inferred)))
    return success();
  for (auto [type, shape] : llvm::zip(op->getResultTypes(), inferred))
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        tensor && shape.hasRank() &&
        failed(verifyCompatibleShape(tensor.getShape(), shape.getDims())))
      return op->emitOpError() << "has a result of type " << type
                               << ", but its operands call for the shape ["
                               << shape.getDims() << "]";
  return success();
}

LogicalResult carina::verifyUnconverted(Operation *root) {
  return failure(failed(refuseDialects(root, {"clgpu", "npu"}, "TOSA")) ||
                 root->walk(verifyResultShapes).wasInterrupted());
}
