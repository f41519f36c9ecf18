//===- TosaShapes.cpp - What TOSA's verifiers let pass --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TosaShapes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

static LogicalResult verifyResultShapes(InferShapedTypeOpInterface op) {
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

/// Negative axes count from the end. The size is dynamic if it is unknown.
static int64_t getSize(Value tensor, int64_t axis) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || axis < -type.getRank() || axis >= type.getRank())
    return ShapedType::kDynamic;
  return type.getDimSize(axis < 0 ? axis + type.getRank() : axis);
}

/// Checks an axis of the second operand.
static LogicalResult verifySize(Operation *op, int64_t axis, int64_t expected,
                                StringRef what) {
  int64_t size = getSize(op->getOperand(1), axis);
  if (succeeded(verifyCompatibleDims({size, expected})))
    return success();
  return op->emitOpError() << "has " << size << " " << what
                           << ", but its input calls for " << expected;
}

static LogicalResult verifyOperandShapes(Operation *op) {
  using namespace tosa;
  if (isa<Conv2DOp, Conv3DOp, DepthwiseConv2DOp, TransposeConv2DOp>(op))
    return verifySize(op, isa<DepthwiseConv2DOp>(op) ? -2 : -1,
                      getSize(op->getOperand(0), -1),
                      "input channels in its weights");
  if (auto product = dyn_cast<MatMulOp>(op))
    return failure(failed(verifySize(op, 0, getSize(product.getA(), 0),
                                     "matrices on the right")) ||
                   failed(verifySize(op, 1, getSize(product.getA(), 2),
                                     "rows on the right")));
  if (isa<TableOp>(op)) {
    Type input = getElementTypeOrSelf(op->getOperand(0));
    if (input.isInteger(8) || input.isInteger(16))
      return verifySize(op, 0, input.isInteger(8) ? 256 : 513, "entries");
  }
  return success();
}

LogicalResult carina::verifyTosaShapes(Operation *root) {
  WalkResult walk = root->walk([](InferShapedTypeOpInterface op) -> WalkResult {
    return failure(failed(verifyOperandShapes(op)) ||
                   failed(verifyResultShapes(op)));
  });
  return failure(walk.wasInterrupted());
}
