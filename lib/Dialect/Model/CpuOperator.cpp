//===- CpuOperator.cpp - A TFLite operator inside TOSA --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/CpuOperator.h"

#include "mlir/IR/Builders.h"

using namespace carina;
using namespace mlir;

static constexpr StringLiteral kIndex = "carina.operator";
static constexpr StringLiteral kInputs = "carina.inputs";
static constexpr StringLiteral kOutputs = "carina.outputs";
static constexpr StringLiteral kOrdered = "carina.ordered";
static constexpr StringLiteral kReason = "carina.reason";

void CpuOperator::attachTo(Operation *op) const {
  Builder builder(op);
  op->setAttr(kIndex, builder.getI64IntegerAttr(index));
  op->setAttr(kInputs, builder.getDenseI32ArrayAttr(inputs));
  op->setAttr(kOutputs, builder.getDenseI32ArrayAttr(outputs));
  op->setAttr(kReason, builder.getStringAttr(reason));
  if (isOrdered)
    op->setAttr(kOrdered, builder.getUnitAttr());
}

std::optional<CpuOperator> CpuOperator::read(DictionaryAttr attrs) {
  auto index = attrs.getAs<IntegerAttr>(kIndex);
  auto inputs = attrs.getAs<DenseI32ArrayAttr>(kInputs);
  auto outputs = attrs.getAs<DenseI32ArrayAttr>(kOutputs);
  auto reason = attrs.getAs<StringAttr>(kReason);
  if (!index || !index.getType().isSignlessInteger(64) || !inputs || !outputs ||
      !reason)
    return std::nullopt;
  return CpuOperator{index.getInt(), llvm::to_vector(inputs.asArrayRef()),
                     llvm::to_vector(outputs.asArrayRef()),
                     attrs.contains(kOrdered), reason.str()};
}
