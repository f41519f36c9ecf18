//===- Attention.cpp - Keeps the scores of attention in rows --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// From the product of queries and keys to that with the values, no query needs
// another. With a row for each, it is all one cascade, which stores a few rows
// of the scores.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"

#include "Layers.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// No softmax takes more operations, with their reshapes.
constexpr size_t kMaxOperations = 256;
/// Each stripe repeats the commands, so a cascade is only worth so many scores
/// for each hardware operation.
constexpr int64_t kScoresPerCore = 1024;
/// The most queries that share a pixel, and so a stripe, where each has only
/// one number.
constexpr int64_t kMaxGroup = 16;

/// Whether `op` is a convolution that treats each pixel alone.
static bool mixesChannels(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  return conv && conv.getWindow() == WindowAttr::get(op->getContext(), Axis{});
}

SmallVector<Operation *> npu::findAttention(MatMulOp scores) {
  Shape shape = getMapShape(scores);
  if (shape.depth <= getMapShape(scores.getLhs()).depth)
    return {};
  llvm::SetVector<Operation *> found;
  found.insert(scores);
  MatMulOp last;
  for (size_t index = 0; index < found.size(); ++index) {
    for (OpOperand &use : found[index]->getUses()) {
      Operation *user = use.getOwner();
      auto product = dyn_cast<MatMulOp>(user);
      if (product && !last && use.getOperandNumber() == 0)
        last = product;
      else if (isStage(user) || mixesChannels(user) ||
               isa<ElementwiseOp, ReduceSumOp, PoolOp, ReshapeOp, ExtractOp>(
                   user))
        found.insert(user);
      else
        return {};
    }
    if (found.size() > kMaxOperations)
      return {};
  }
  if (!last ||
      getMapShape(last.getLhs()).getNumElements() != shape.getNumElements() ||
      shape.getNumElements() < kScoresPerCore * llvm::count_if(found, isCore))
    return {};
  SmallVector<Operation *> ops = found.takeVector();
  ops.push_back(last);
  llvm::sort(ops,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

/// Views and pools have a shape of their own already.
static bool followsQueries(Operation *op) {
  return !isa<ReshapeOp, ExtractOp, PoolOp>(op);
}

/// The operations behind the last one that needs the heads as its rows. A head
/// is stored then anyway, so thinner stripes only pay for wide elements.
static ArrayRef<Operation *> findStackable(ArrayRef<Operation *> attention) {
  Shape scores = getMapShape(attention.front()->getResult(0));
  auto hasSides = [&](Value map) {
    Shape own = getMapShape(map);
    return own.height == scores.height && own.width == scores.width;
  };
  auto canFollow = [&](Operation *op) {
    return hasSides(op->getResult(0)) &&
           (isa<MatMulOp>(op) ||
            llvm::all_of(op->getOperands(), [&](Value map) {
              Shape own = getMapShape(map);
              return hasSides(map) || own.height * own.width == 1;
            }));
  };
  ArrayRef<Operation *> ops = attention;
  for (auto [index, op] : llvm::enumerate(attention))
    if (followsQueries(op) && !canFollow(op))
      ops = attention.drop_front(index + 1);
  auto isWideSum = [](Operation *op) {
    return isa<ReduceSumOp>(op) && getElementBits(op->getOperand(0)) == 32;
  };
  return ops.size() == attention.size() || llvm::any_of(ops, isWideSum)
             ? ops
             : ArrayRef<Operation *>();
}

void npu::stackQueries(RewriterBase &rewriter,
                       ArrayRef<Operation *> attention) {
  if (attention.empty())
    return;
  Shape scores = getMapShape(attention.front()->getResult(0));
  int64_t rows = scores.height * scores.width;
  attention = findStackable(attention);
  if (attention.empty() || scores.width <= kMaxGroup || rows > kMaxMapExtent)
    return;
  int64_t group = kMaxGroup;
  while (rows % group)
    --group;
  // The hardware works on many channels at a time. Stages keep the shape of
  // the operation that they belong to.
  auto isGrouped = [&](Operation *op) {
    return isa<ElementwiseOp>(op) && getMapShape(op->getResult(0)).depth == 1 &&
           llvm::all_of(op->getOperands(),
                        [](Value map) { return getElementBits(map) == 32; });
  };
  DenseSet<Operation *> grouped;
  for (Operation *op : attention)
    if (isGrouped(op) ||
        (isStage(op) && grouped.contains(op->getOperand(0).getDefiningOp())))
      grouped.insert(op);
  for (Operation *op : llvm::make_filter_range(attention, followsQueries))
    reshapeOperation(rewriter, op,
                     grouped.contains(op) ? Shape{rows / group, 1, group}
                                          : Shape{rows, 1, 1});
  // The stages of the last product go with it.
  Operation *op = attention.back();
  Value result = (*op->user_begin())->getResult(0);
  while (result.hasOneUse() && isStage(*result.user_begin())) {
    op = *result.user_begin();
    reshapeOperation(rewriter, op, {rows, 1, 1});
    result = (*op->user_begin())->getResult(0);
  }
}

void npu::clearAttentions(Block &body) {
  for (MatMulOp scores : llvm::to_vector(body.getOps<MatMulOp>())) {
    SmallVector<Operation *> ops = findAttention(scores);
    if (ops.empty())
      continue;
    SmallVector<Operation *> others;
    for (Operation *op = scores; op != ops.back(); op = op->getNextNode())
      if (!llvm::is_contained(ops, op))
        others.push_back(op);
    if (llvm::none_of(others, llvm::IsaPred<HostOp>))
      for (Operation *op : others)
        op->moveBefore(scores);
  }
}
