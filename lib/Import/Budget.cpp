//===- Budget.cpp - Bounds what a model's file turns into -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Budget.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace carina;
using namespace mlir;
using llvm::Error;

/// Dynamic and empty sizes count as 1. Anything too large is just above the
/// limit.
static int64_t countBytes(ShapedType type) {
  Type element = type.getElementType();
  uint64_t bytes = element.isIntOrFloat()
                       ? llvm::divideCeil(element.getIntOrFloatBitWidth(), 8)
                       : 1;
  for (int64_t size : type.getShape())
    bytes =
        llvm::SaturatingMultiply<uint64_t>(bytes, std::max<int64_t>(size, 1));
  return std::min<uint64_t>(bytes, kMaxTensorBytes + 1);
}

Error carina::checkOperationCount(int64_t count) {
  if (count > kMaxTosaOperations)
    return makeError("the model needs more than {0:N} TOSA operations",
                     kMaxTosaOperations);
  return Error::success();
}

void Budget::add(Operation *op) {
  ++operations;
  ElementsAttr values;
  if (auto constant = dyn_cast<tosa::ConstOp>(op))
    values = constant.getValues();
  else if (auto other = dyn_cast<arith::ConstantOp>(op))
    values = dyn_cast<ElementsAttr>(other.getValue());
  if (!values)
    return;
  auto resource = dyn_cast<DenseResourceElementsAttr>(values);
  const void *identity = resource ? resource.getRawHandle().getResource()
                                  : values.getAsOpaquePointer();
  if (constants.insert(identity).second)
    constantBytes += countBytes(values.getShapedType());
}

Error Budget::check() const {
  if (Error error = checkOperationCount(operations))
    return error;
  return checkExpansion(constantBytes, fileBytes);
}

static LogicalResult checkTensors(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  for (Type type : function ? TypeRange(function.getArgumentTypes())
                            : TypeRange(op->getResultTypes())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    StringRef role = function ? "an input" : "a result";
    if (tensor && tensor.getRank() > kMaxTensorRank)
      return op->emitOpError()
             << "has " << role << " of " << tensor.getRank()
             << " dimensions, but at most " << kMaxTensorRank << " are allowed";
    if (tensor && countBytes(tensor) > kMaxTensorBytes)
      return op->emitOpError() << "has " << role << " of type " << type
                               << ", which takes 2 GiB or more";
  }
  return success();
}

LogicalResult carina::checkLimits(Operation *module, size_t fileBytes) {
  Budget budget(fileBytes);
  auto visit = [&](Operation *op) -> WalkResult {
    if (failed(checkTensors(op)))
      return failure();
    budget.add(op);
    if (Error error = budget.check())
      return emitError(op->getLoc()) << toString(std::move(error));
    return success();
  };
  return failure(module->walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}
