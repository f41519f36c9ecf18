//===- TosaTypes.cpp - The element types and shapes of TOSA ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/TosaRules.h"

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

/// The width of an integer element type, and 0 for any other.
static unsigned getBits(Value tensor) {
  auto type = dyn_cast<IntegerType>(getElementTypeOrSelf(tensor));
  return type ? type.getWidth() : 0;
}

static LogicalResult verifyRescaleTypes(tosa::RescaleOp op) {
  if (getBits(op.getInput()) > 32 && op.getScale32())
    return op.emitOpError() << "cannot apply a 32-bit scale to 48-bit values";
  if (!op.getScale32() &&
      op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND)
    return op.emitOpError() << "cannot round twice with a 16-bit scale";
  return success();
}

/// Whether the operation has a meaning for a type of integers or floats.
static bool isDefinedOn(Operation *op, Type type) {
  using namespace tosa;
  if (isa<CeilOp, CosOp, ErfOp, ExpOp, FloorOp, LogOp, PowOp, ReciprocalOp,
          ReduceProductOp, RsqrtOp, SigmoidOp, SinOp, TanhOp>(op))
    return type.isFloat();
  if (isa<ClzOp>(op))
    return type.isInteger(32);
  if (isa<ReduceAllOp, ReduceAnyOp>(op))
    return type.isInteger(1);
  if (type.isFloat())
    return !isa<ArithmeticRightShiftOp, BitwiseAndOp, BitwiseNotOp, BitwiseOrOp,
                BitwiseXorOp, LogicalLeftShiftOp, LogicalRightShiftOp,
                RescaleOp, TableOp>(op);
  if (isa<BitwiseNotOp>(op))
    return !type.isInteger(1);
  return type.getIntOrFloatBitWidth() <= 48 ||
         !(isConvolution(op) ||
           isa<MatMulOp, RescaleOp, ResizeOp, TableOp>(op));
}

static LogicalResult verifyIsDefined(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (Type type = getElementTypeOrSelf(value);
        type.isIntOrFloat() && !isDefinedOn(op, type))
      return op->emitOpError() << "is not defined on " << type;
  return success();
}

static LogicalResult verifyElementTypes(Operation *op) {
  using namespace tosa;
  if (auto rescale = dyn_cast<RescaleOp>(op))
    return verifyRescaleTypes(rescale);
  bool isProduct = isConvolution(op) || isa<MatMulOp>(op);
  if (!isProduct &&
      !isa<AvgPool2dOp, IdentityOp, MaxPool2dOp, ResizeOp, TableOp>(op))
    return success();

  Value input = op->getOperand(0), result = op->getResult(0);
  Type type = getElementTypeOrSelf(input);
  auto isOfOtherKind = [&](Value value) {
    return getElementTypeOrSelf(value).isFloat() != type.isFloat();
  };
  if (isOfOtherKind(result) ||
      (isProduct && llvm::any_of(op->getOperands(), isOfOtherKind)))
    return op->emitOpError() << "mixes integers and floats";
  if (!isa<IdentityOp>(op) &&
      !llvm::is_contained({0U, 8U, 16U}, getBits(input)))
    return op->emitOpError() << "requires an input of 8 or 16 bits";
  if (isProduct && getBits(op->getOperand(1)) > 16)
    return op->emitOpError() << "requires factors of at most 16 bits";
  if (isa<TableOp>(op) && type != getElementTypeOrSelf(op->getOperand(1)))
    return op->emitOpError() << "requires entries of its input's type";

  auto resize = dyn_cast<ResizeOp>(op);
  bool widens = isProduct || (isa<TableOp>(op) && getBits(input) == 16) ||
                (resize && resize.getMode() == ResizeMode::BILINEAR);
  if (widens && getBits(result) != 0 && getBits(result) < 32)
    return op->emitOpError() << "requires a result of at least 32 bits";
  if (!widens && getBits(result) != getBits(input))
    return op->emitOpError() << "requires a result of its input's type";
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

LogicalResult carina::verifyTosaTypes(Operation *op) {
  auto inference = dyn_cast<InferShapedTypeOpInterface>(op);
  return failure(inference && (failed(verifyIsDefined(op)) ||
                               failed(verifyElementTypes(op)) ||
                               failed(verifyOperandShapes(op)) ||
                               failed(verifyResultShapes(inference))));
}
