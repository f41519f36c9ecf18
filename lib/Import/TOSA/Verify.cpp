//===- Verify.cpp - Runs upstream's verifiers on any input ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TOSA's verifiers crash on some IR that parses. That is found before they run.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Dialect/Tosa/TosaRules.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Verifier.h"

using namespace carina;
using namespace mlir;

/// The verifiers ask element types for a width that some do not have.
static bool hasWidth(Operation *op, Type type) {
  if (isa<quant::UniformQuantizedPerAxisType>(type))
    return !isa<tosa::ClampOp>(op);
  return type.isIntOrIndexOrFloat() || isa<quant::UniformQuantizedType>(type);
}

static LogicalResult checkElementTypes(Operation *op) {
  if (!isa_and_present<tosa::TosaDialect>(op->getDialect()))
    return success();
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (auto tensor = dyn_cast<ShapedType>(value.getType());
        tensor && !hasWidth(op, tensor.getElementType()))
      return op->emitOpError()
             << "has the unsupported element type " << tensor.getElementType();
  return success();
}

/// Null if the resource does not hold one element of its type.
static Attribute readScalar(DenseResourceElementsAttr resource) {
  ShapedType type = resource.getType();
  ArrayRef<char> data = resource.getData();
  if (type.getElementType().isInteger(1) && data.size() == 1)
    return DenseElementsAttr::get(type, data.front() != 0);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type.getElementType());
      quantized && quantized.getStorageType())
    type = type.clone(quantized.getStorageType());
  if (!hasData(DenseResourceElementsAttr::get(type, resource.getRawHandle())))
    return nullptr;
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

/// They read zero points and shifts, but cannot read resources.
static LogicalResult inlineScalar(Operation *op) {
  if (!isa<arith::ConstantOp, tosa::ConstOp>(op))
    return success();
  StringRef name = isa<tosa::ConstOp>(op) ? "values" : "value";
  auto resource = op->getAttrOfType<DenseResourceElementsAttr>(name);
  if (!resource)
    return success();
  ShapedType type = resource.getType();
  auto hasItsShape = [&](Type other) {
    auto tensor = dyn_cast<ShapedType>(other);
    return tensor && tensor.hasStaticShape() &&
           tensor.getShape() == type.getShape();
  };
  if (!type.hasStaticShape() ||
      !llvm::all_of(op->getResultTypes(), hasItsShape))
    return op->emitOpError() << "and its resource must have one static shape";
  if (type.getNumElements() != 1)
    return success();
  Attribute scalar = readScalar(resource);
  if (!scalar)
    return op->emitOpError() << "cannot read a " << type << " from resource '"
                             << resource.getRawHandle().getKey() << "'";
  op->setAttr(name, scalar);
  return success();
}

/// They divide by the sizes of a reshape.
static LogicalResult checkReshape(Operation *op) {
  auto shape = isa<tosa::ReshapeOp>(op) && op->getNumOperands() == 2
                   ? op->getOperand(1).getDefiningOp<tosa::ConstShapeOp>()
                   : nullptr;
  return failure(shape &&
                 (failed(verify(shape)) || failed(verifyTosaValues(op))));
}

LogicalResult carina::verifyForeign(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    return failure(failed(checkElementTypes(op)) || failed(inlineScalar(op)) ||
                   failed(checkReshape(op)));
  });
  return failure(walk.wasInterrupted() || failed(verify(module)));
}
