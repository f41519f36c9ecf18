//===- FoldConstants.cpp - Computes what is constant ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"
#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace carina;

/// A broadcast is cheaper to run than to store.
constexpr int64_t kMaxGrowth = 4;
/// Each fold may grow the result of the last. So all together get only this
/// many elements, and a multiple of those that the model stores.
constexpr int64_t kSpareElements = 1 << 24, kMaxRewrites = 8;

static int64_t countStoredElements(Block &body) {
  int64_t elements = 0;
  for (Operation &op : body)
    if (ElementsAttr values;
        matchPattern(&op, m_Constant(&values)) && !values.isSplat())
      elements += values.getNumElements();
  return elements;
}

/// A reciprocal is folded only together with its product.
static Value skipFused(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return isFusedWithUsers(op) ? op->getOperand(0) : tensor;
}

/// If it is, this takes its cost out of `budget`.
static bool isWorthFolding(Operation *op, int64_t &budget) {
  if (!isa<tosa::TosaOp>(op) || op->getNumResults() != 1 ||
      op->getNumOperands() == 0 || isa<tosa::ReshapeOp, tosa::CustomOp>(op) ||
      isFusedWithUsers(op))
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || type.getElementTypeBitWidth() % 8)
    return false;
  int64_t elements = 0;
  for (Value operand : op->getOperands()) {
    if (operand.getDefiningOp<tosa::ConstShapeOp>())
      continue;
    if (!isa<TensorType>(operand.getType()) ||
        !findConstant(skipFused(operand)))
      return false;
    elements += llvm::product_of(getShape(operand));
  }
  int64_t cost = std::max(elements, type.getNumElements());
  if (cost > std::min(kMaxGrowth * elements, budget))
    return false;
  budget -= cost;
  return true;
}

static Value copyConstant(TosaBuilder &trial, Value value) {
  if (ElementsAttr values =
          isa<TensorType>(value.getType()) ? findConstant(value) : nullptr)
    return trial.constant(values);
  Operation *op = value.getDefiningOp();
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, copyConstant(trial, operand));
  return trial.clone(*op, operands)->getResult(0);
}

void carina::foldConstants(Block &body) {
  int64_t budget = kSpareElements + kMaxRewrites * countStoredElements(body);
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isWorthFolding(&op, budget))
      continue;
    std::optional<Tensor> result =
        evaluate(op.getLoc(), [&](TosaBuilder &trial) {
          return copyConstant(trial, op.getResult(0));
        });
    if (!result)
      continue;
    TosaBuilder builder(op.getLoc(), &op);
    op.replaceAllUsesWith(ValueRange(builder.constant(
        cast<ShapedType>(op.getResult(0).getType()), result->bytes)));
    op.erase();
  }
}
