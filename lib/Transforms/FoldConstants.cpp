//===- FoldConstants.cpp - Computes what is constant ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace carina;

/// A broadcast is cheaper to run than to store.
constexpr int64_t kMaxGrowth = 4;

static bool isWorthFolding(Operation *op) {
  if (!isa<tosa::TosaOp>(op) || op->getNumResults() != 1 ||
      op->getNumOperands() == 0 || isa<tosa::ReshapeOp, tosa::CustomOp>(op))
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || type.getElementTypeBitWidth() % 8)
    return false;
  int64_t elements = 0;
  for (Value operand : op->getOperands()) {
    if (operand.getDefiningOp<tosa::ConstShapeOp>())
      continue;
    if (!isa<TensorType>(operand.getType()) || !findConstant(operand))
      return false;
    elements += llvm::product_of(getShape(operand));
  }
  return type.getNumElements() <= kMaxGrowth * elements;
}

void carina::foldConstants(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isWorthFolding(&op))
      continue;
    std::optional<Tensor> result =
        evaluate(op.getLoc(), [&](TosaBuilder &trial) {
          IRMapping operands;
          for (Value operand : op.getOperands())
            operands.map(
                operand,
                isa<TensorType>(operand.getType())
                    ? trial.constant(findConstant(operand))
                    : trial.clone(*operand.getDefiningOp())->getResult(0));
          return trial.clone(op, operands)->getResult(0);
        });
    if (!result)
      continue;
    TosaBuilder builder(op.getLoc(), &op);
    op.replaceAllUsesWith(ValueRange(builder.constant(
        cast<ShapedType>(op.getResult(0).getType()), result->bytes)));
    op.erase();
  }
}
