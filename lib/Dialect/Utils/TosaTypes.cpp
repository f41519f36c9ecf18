//===- TosaTypes.cpp - What TOSA's verifiers let pass ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TosaTypes.h"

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

static bool isConvolution(Operation *op) {
  using namespace tosa;
  return isa<Conv2DOp, Conv3DOp, DepthwiseConv2DOp, TransposeConv2DOp>(op);
}

static LogicalResult verifyElementTypes(Operation *op) {
  auto getType = [&](unsigned index) {
    return getElementTypeOrSelf(op->getOperand(index));
  };
  if (isConvolution(op) && getType(0).isFloat() != getType(2).isFloat())
    return op->emitOpError() << "mixes integers and floats";
  if (isa<tosa::TableOp, tosa::ResizeOp>(op) && getType(0).isInteger() &&
      !getType(0).isInteger(8) && !getType(0).isInteger(16))
    return op->emitOpError() << "requires an input of 8 or 16 bits";
  if (isa<tosa::TableOp>(op) && getType(0) != getType(1))
    return op->emitOpError() << "requires entries of its input's type";
  return success();
}

static LogicalResult verifyOperandShapes(Operation *op) {
  using namespace tosa;
  if (isConvolution(op))
    return verifySize(op, isa<DepthwiseConv2DOp>(op) ? -2 : -1,
                      getSize(op->getOperand(0), -1),
                      "input channels in its weights");
  if (auto product = dyn_cast<MatMulOp>(op))
    return failure(failed(verifySize(op, 0, getSize(product.getA(), 0),
                                     "matrices on the right")) ||
                   failed(verifySize(op, 1, getSize(product.getA(), 2),
                                     "rows on the right")));
  if (auto table = dyn_cast<TableOp>(op))
    return verifySize(
        op, 0, getElementTypeOrSelf(table.getInput1()).isInteger(8) ? 256 : 513,
        "entries");
  return success();
}

LogicalResult carina::verifyTosaTypes(Operation *root) {
  WalkResult walk = root->walk([](InferShapedTypeOpInterface op) -> WalkResult {
    return failure(failed(verifyElementTypes(op)) ||
                   failed(verifyOperandShapes(op)) ||
                   failed(verifyResultShapes(op)));
  });
  return failure(walk.wasInterrupted());
}
