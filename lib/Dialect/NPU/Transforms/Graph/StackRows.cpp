//===- StackRows.cpp - Lets a softmax cascade -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The scores of attention are heads x tokens x tokens, and cascades go by rows.
// So the tokens move from the width to the height. The exponentials would still
// have to be kept while some twenty operations invert their sums; looking them
// up a second time parts the two cascades.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Layers.h"
#include "Normalizations.h"

#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/NPU/IR/FormCosts.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Support/FixedPoint.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// A map with more rows is left to cascade as its neighbours do.
constexpr int64_t kMaxHeight = 16;
/// So few 32-bit elements are not worth a cascade.
constexpr int64_t kFewElements = 2048;

/// Lets `sum` read a table of its own in place of shifted entries of another,
/// if that is faster.
static bool repeatLookup(RewriterBase &rewriter, ReduceSumOp sum,
                         const FormCosts &costs) {
  auto shift = sum.getInput().getDefiningOp<ElementwiseOp>();
  if (!shift || shift.getKind() != KernelKind::Shr || !shift->hasOneUse() ||
      shift.getRounding() != Rounding::Natural)
    return false;
  Value amount = shift.getOperand(1);
  if (auto reshape = amount.getDefiningOp<ReshapeOp>())
    amount = reshape.getInput();
  auto table = shift.getOperand(0).getDefiningOp<TableOp>();
  auto index = table ? table.getInput().getDefiningOp<RescaleOp>() : nullptr;
  auto distance =
      index ? index.getInput().getDefiningOp<ElementwiseOp>() : nullptr;
  auto isWidenedByte = [](Value operand) {
    auto widening = operand.getDefiningOp<RescaleOp>();
    return widening && widening.getWholeFactor() == 1 &&
           getElementBits(widening.getInput()) == 8;
  };
  APInt bits;
  if (!distance || distance.getKind() != KernelKind::Sub ||
      !llvm::all_of(distance.getInputs(), isWidenedByte) ||
      index.getWholeFactor() != 1 || getElementBits(index) != 8 ||
      table.getType() != shift.getType() ||
      !matchPattern(amount, m_ConstantInt(&bits)) || bits.uge(32))
    return false;

  Shape shape = getMapShape(table);
  Kernel lookup = describeKernel(KernelKind::Sub, shape, 8, 32);
  lookup.usesTable = true;
  lookup.ifm2.depth = 1;
  Kernel shifting = describeKernel(KernelKind::Shr, shape, 32, 32);
  shifting.ifm2 = {};
  std::vector<int32_t> entries = getElements<int32_t>(table.getEntries());
  double looking = costs.estimate(lookup);
  // The one that feeds the final product can hand its result on in a chain.
  if (const Accelerator *npu = findAccelerator(sum); npu && npu->hasChains) {
    Kernel chain = lookup;
    chain.links[chain.linkCount++] = {KernelKind::Mul, 32, 32};
    // A product of wide elements takes as long as their shift.
    looking =
        std::min(looking, costs.estimate(chain) - costs.estimate(shifting));
  }
  if (looking +
          costs.estimateTable(std::ssize(entries) * int64_t(sizeof(int32_t))) >=
      costs.estimate(shifting))
    return false;

  for (int32_t &entry : entries)
    entry = int32_t(roundingShiftRight(entry, int(bits.getZExtValue())));
  rewriter.setInsertionPoint(shift);
  IRMapping mapping;
  rewriter.clone(*distance, mapping);
  rewriter.clone(*index, mapping);
  rewriter.replaceOpWithNewOp<TableOp>(shift, table.getType(),
                                       mapping.lookup(index.getResult()),
                                       rewriter.getI32TensorAttr(entries));
  return true;
}

/// Whether `op` works on each pixel of maps with the sides of `shape`.
static bool isPixelwise(Operation *op, Shape shape) {
  if (!isa_and_present<ElementwiseOp, RescaleOp, TableOp, ClampOp, ReduceSumOp>(
          op))
    return false;
  auto hasSides = [&](Value map) {
    Shape own = getMapShape(map);
    return own.height == shape.height && own.width == shape.width;
  };
  return hasSides(op->getResult(0)) &&
         llvm::all_of(op->getOperands(), [&](Value map) {
           Shape own = getMapShape(map);
           return hasSides(map) || own.height * own.width == 1;
         });
}

/// Those around `sum`, up to where bytes are stored, in their order.
static SmallVector<Operation *> findPixelwiseOps(ReduceSumOp sum) {
  Shape shape = getMapShape(sum);
  llvm::SetVector<Operation *> found;
  found.insert(sum);
  auto follow = [&](OpOperand &use, Operation *next) {
    if ((getElementBits(use.get()) > 8 || isa<TableOp>(use.getOwner())) &&
        isPixelwise(next, shape))
      found.insert(next);
  };
  for (size_t index = 0; index < found.size(); ++index) {
    for (OpOperand &use : found[index]->getOpOperands())
      follow(use, use.get().getDefiningOp());
    for (OpOperand &use : found[index]->getUses())
      follow(use, use.getOwner());
  }
  SmallVector<Operation *> ops(found.getArrayRef());
  llvm::sort(ops,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

/// Moves each operation on whole rows down to its only reader, so that those of
/// one cascade follow each other.
static void sinkToReaders(RewriterBase &rewriter, ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops))
    if (getMapShape(op->getResult(0)).depth > 1 && op->hasOneUse() &&
        llvm::is_contained(ops, *op->user_begin()))
      rewriter.moveOpBefore(op, *op->user_begin());
}

void npu::stackRows(RewriterBase &rewriter, Block &body) {
  std::optional<FormCosts> costs;
  DenseSet<Operation *> done;
  for (MatMulOp scores : llvm::to_vector(body.getOps<MatMulOp>())) {

    if (!costs)
      costs.emplace(scores);
    for (Operation *op : findAttention(scores))
      if (auto sum = dyn_cast<ReduceSumOp>(op))
        repeatLookup(rewriter, sum, *costs);
    stackQueries(rewriter, findAttention(scores));
  }
  for (ReduceSumOp sum : llvm::to_vector(body.getOps<ReduceSumOp>())) {
    Shape shape = getMapShape(sum.getInput());
    int64_t rows = shape.height * shape.width;
    if (done.contains(sum) || getElementBits(sum.getInput()) != 32 ||
        shape.height > kMaxHeight || shape.width <= shape.height ||
        rows > kMaxMapExtent ||
        !isPixelwise(sum.getInput().getDefiningOp(), shape))
      continue;
    if (!costs)
      costs.emplace(sum);
    bool isParted = repeatLookup(rewriter, sum, *costs);
    SmallVector<Operation *> ops = findPixelwiseOps(sum);
    done.insert_range(ops);
    sinkToReaders(rewriter, ops);

    // The hardware works on two columns at a time, and on many channels.
    bool isSmall = shape.getNumElements() <= kFewElements;
    int64_t width = isSmall ? shape.width : 2 - rows % 2;
    for (Operation *op : ops) {
      bool hasOneChannel = !isa<ReduceSumOp>(op) &&
                           llvm::all_of(op->getOperands(), [](Value map) {
                             return getMapShape(map).depth == 1;
                           });
      reshapeOperation(rewriter, op,
                       hasOneChannel && (isParted || isSmall)
                           ? Shape{1, 1, rows}
                           : Shape{rows / width, width, 1});
    }
  }
}
