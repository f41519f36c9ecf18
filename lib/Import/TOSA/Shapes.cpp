//===- Shapes.cpp - Static shapes for all tensors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringMap.h"

using namespace carina;
using namespace mlir;

static bool isDynamic(Type type) {
  return isa<TensorType>(type) && !cast<TensorType>(type).hasStaticShape();
}

static LogicalResult fixInputs(func::FuncOp function,
                               ArrayRef<InputShape> shapes) {
  Location loc = function->getParentOp()->getLoc();
  llvm::StringMap<ArrayRef<int64_t>> wanted;
  for (auto [index, given] : llvm::enumerate(shapes))
    wanted[given.name.empty() ? "#" + std::to_string(index) : given.name] =
        given.shape;
  SmallVector<std::string> batched;
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    auto given = function.getArgAttrOfType<StringAttr>(index, kNameAttrName);
    std::string name = given ? given.str() : "input_" + std::to_string(index);
    auto type = dyn_cast<TensorType>(argument.getType());
    auto shape = wanted.find(name);
    if (shape == wanted.end())
      shape = wanted.find("#" + std::to_string(index));
    if (type && shape != wanted.end()) {
      if (llvm::any_of(shape->second, [](int64_t size) { return size < 1; }) ||
          failed(verifyCompatibleShape(type, type.clone(shape->second))))
        return emitError(loc)
               << "input '" << name << "' of type " << type
               << " cannot have the shape [" << ArrayRef(shape->second) << "]";
      argument.setType(type.clone(shape->second));
      wanted.erase(shape);
    } else if (isDynamic(argument.getType())) {
      if (!type.hasRank() ||
          ShapedType::isDynamicShape(type.getShape().drop_front()))
        return emitError(loc) << "input '" << name << "' has the dynamic type "
                              << type << "; give its shape with --input-shape";
      SmallVector<int64_t> fixed(type.getShape());
      fixed.front() = 1;
      argument.setType(type.clone(fixed));
      batched.push_back(name);
    }
  }
  if (!wanted.empty())
    return emitError(loc) << "the model has no input '"
                          << wanted.begin()->first() << "'";
  if (!batched.empty())
    emitRemark(loc) << "the dynamic batch of '" << llvm::join(batched, "', '")
                    << "' becomes 1";
  return success();
}

static LogicalResult inferResults(Operation *op) {
  // The runtime places a CPU operator's result of unknown shape.
  if (llvm::none_of(op->getResultTypes(), isDynamic) ||
      op->hasAttr(kOperatorAttrName))
    return success();
  // Inference relies on what verifiers can check only for static operands.
  if (failed(verifyTosaValues(op)) || failed(verify(op)))
    return failure();
  SmallVector<ShapedTypeComponents> inferred;
  if (auto inference = dyn_cast<InferShapedTypeOpInterface>(op);
      inference && failed(inference.inferReturnTypeComponents(
                       op->getContext(), op->getLoc(), op->getOperands(),
                       op->getDiscardableAttrDictionary(),
                       op->getPropertiesStorage(), op->getRegions(), inferred)))
    inferred.clear();

  for (auto [result, shape] : llvm::zip(op->getResults(), inferred)) {
    auto type = cast<TensorType>(result.getType());
    if (!shape.hasRank() ||
        (type.hasRank() && type.getRank() != std::ssize(shape.getDims())))
      continue;
    SmallVector<int64_t> sizes(shape.getDims());
    for (auto [axis, size] : llvm::enumerate(sizes))
      if (type.hasRank() && !type.isDynamicDim(axis))
        size = type.getDimSize(axis);
    if (llvm::all_of(sizes, [](int64_t size) { return size > 0; }))
      result.setType(type.clone(sizes));
  }
  if (llvm::any_of(op->getResultTypes(), isDynamic))
    return op->emitOpError() << "has a result whose shape does not follow from "
                                "the shapes of the model's inputs";
  return success();
}

/// A reshape or a slice may give a size as -1.
static void spellOutSizes(Operation *op) {
  if (!isa<tosa::ReshapeOp, tosa::SliceOp>(op))
    return;
  OpOperand &operand = op->getOpOperands().back();
  SmallVector<int64_t> sizes;
  if (tosa::getConstShapeValues(operand.get().getDefiningOp(), sizes) &&
      llvm::is_contained(sizes, -1))
    operand.set(TosaBuilder(op->getLoc(), op)
                    .shapeConstant(getShape(op->getResult(0))));
}

/// Front ends leave casts that only change what has been converted by now.
static LogicalResult removeCast(Operation *op) {
  if (op->getNumOperands() != 1 || op->getNumResults() != 1 ||
      getElementTypeOrSelf(op->getOperand(0)) !=
          getElementTypeOrSelf(op->getResult(0)) ||
      failed(verifyCompatibleShape(op->getOperand(0).getType(),
                                   op->getResult(0).getType())))
    return op->emitOpError() << "cannot convert " << op->getOperandTypes()
                             << " to " << op->getResultTypes();
  op->replaceAllUsesWith(op->getOperands());
  op->erase();
  return success();
}

LogicalResult carina::fixShapes(func::FuncOp function,
                                ArrayRef<InputShape> shapes) {
  if (failed(fixInputs(function, shapes)))
    return failure();
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (isa<tensor::CastOp, UnrealizedConversionCastOp>(op)) {
      if (failed(removeCast(&op)))
        return failure();
    } else if (succeeded(inferResults(&op))) {
      spellOutSizes(&op);
    } else {
      return failure();
    }
  }
  updateSignature(function);
  return success();
}
