//===- CpuOperator.cpp - A TFLite operator inside TOSA --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/CpuOperator.h"

#include "mlir/IR/Builders.h"

using namespace carina;
using namespace mlir;

void CpuOperator::attachTo(Operation *op) const {
  Builder builder(op);
  op->setAttr(kOperatorAttrName, builder.getI64IntegerAttr(index));
  op->setAttr(kInputsAttrName, builder.getDenseI32ArrayAttr(inputs));
  op->setAttr(kOutputsAttrName, builder.getDenseI32ArrayAttr(outputs));
  op->setAttr(kReasonAttrName, builder.getStringAttr(reason));
  if (isOrdered)
    op->setAttr(kOrderedAttrName, builder.getUnitAttr());
}

std::optional<CpuOperator> CpuOperator::read(DictionaryAttr attrs) {
  auto index = attrs.getAs<IntegerAttr>(kOperatorAttrName);
  auto inputs = attrs.getAs<DenseI32ArrayAttr>(kInputsAttrName);
  auto outputs = attrs.getAs<DenseI32ArrayAttr>(kOutputsAttrName);
  auto reason = attrs.getAs<StringAttr>(kReasonAttrName);
  if (!index || !index.getType().isSignlessInteger(64) || !inputs || !outputs ||
      !reason)
    return std::nullopt;
  return CpuOperator{index.getInt(), llvm::to_vector(inputs.asArrayRef()),
                     llvm::to_vector(outputs.asArrayRef()),
                     attrs.contains(kOrderedAttrName), reason.str()};
}

LogicalResult CpuOperator::verify(Operation *op, DictionaryAttr attrs) {
  std::optional<CpuOperator> cpu = read(attrs);
  if (!cpu)
    return op->emitOpError()
           << "needs all of '" << kOperatorAttrName << "', '" << kInputsAttrName
           << "', '" << kOutputsAttrName << "' and '" << kReasonAttrName << "'";
  if (cpu->inputs.size() != op->getNumOperands() ||
      cpu->outputs.size() != op->getNumResults())
    return op->emitOpError() << "must have an entry in '" << kInputsAttrName
                             << "' for each operand, and in '"
                             << kOutputsAttrName << "' for each result";
  return success();
}
