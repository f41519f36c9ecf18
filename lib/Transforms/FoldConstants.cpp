//===- FoldConstants.cpp - Computes what is constant ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Rewrites.h"
#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace carina {
#define GEN_PASS_DEF_FOLDTOSACONSTANTSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace mlir;
using namespace carina;

constexpr Decline decline{"fold-tosa-constants"};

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

/// A reshape needs no folding, since its readers see through it.
static bool computesOnConstants(Operation *op) {
  return isa<tosa::TosaOp>(op) && op->getNumOperands() && op->getNumResults() &&
         !isa<tosa::ReshapeOp, tosa::CustomOp>(op) &&
         llvm::all_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp<tosa::ConstShapeOp>() ||
                  (isa<TensorType>(operand.getType()) &&
                   findConstant(skipFused(operand)));
         });
}

/// If it is, this takes its cost out of `budget`.
static bool isWorthFolding(Operation *op, int64_t &budget) {
  if (isFusedWithUsers(op))
    return decline(op, "it is rounded only together with its readers");
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (op->getNumResults() != 1 || !type || type.getElementTypeBitWidth() % 8)
    return decline(op, "its result is not one tensor of whole bytes");
  int64_t elements = 0;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()))
      elements += llvm::product_of(getShape(operand));
  int64_t cost = std::max(elements, type.getNumElements());
  if (cost > kMaxGrowth * elements)
    return decline(op, "it would store " + Twine(cost) + " elements for " +
                           Twine(elements));
  if (cost > budget)
    return decline(op, "it takes " + Twine(cost) + " elements, and only " +
                           Twine(budget) +
                           " are left to fold in this function");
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

static void foldConstants(Block &body) {
  int64_t budget = kSpareElements + kMaxRewrites * countStoredElements(body);
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!computesOnConstants(&op) || !isWorthFolding(&op, budget))
      continue;
    std::optional<Tensor> result =
        evaluate(&op, decline, [&](TosaBuilder &trial) {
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

namespace {
struct FoldTosaConstantsPass
    : RewritePass<
          carina::impl::FoldTosaConstantsPassBase<FoldTosaConstantsPass>,
          foldConstants> {};
} // namespace
