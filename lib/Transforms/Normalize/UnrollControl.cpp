//===- UnrollControl.cpp - Decides what data does not ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The trip count of a loop is found by running its control on the interpreter,
// step by step. If that meets data, the copies are taken back.
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Interpreter/Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace carina {
#define GEN_PASS_DEF_UNROLLTOSACONTROLPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

using interpreter::Array;

/// Control is followed through tensors of up to this many elements.
constexpr int64_t kMaxElements = 256;
/// For all loops of a function, whether they end up unrolled or not.
constexpr int64_t kMaxCopiedOperations = 200'000;

namespace {
class Unroller {
public:
  LogicalResult visit(Block &block) {
    return visit(block.begin(), Block::iterator(block.back()));
  }

private:
  LogicalResult visit(Block::iterator first, Block::iterator end);
  LogicalResult visit(Operation *op);
  LogicalResult keep(Operation *op);
  void evaluate(Operation *op);
  std::optional<bool> findTruth(Value condition) const;
  std::optional<int64_t> findFirstRow(Operation *op) const;
  FailureOr<SmallVector<Value>> expand(Region &region, ValueRange arguments,
                                       Operation *before);
  LogicalResult unroll(tosa::WhileOp loop);

  DenseMap<Value, Array> known;
  int64_t copied = 0;
};
} // namespace

static LogicalResult replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
  return success();
}

static Block::iterator getPosition(Block *block, Operation *previous) {
  return previous ? std::next(Block::iterator(previous)) : block->begin();
}

void Unroller::evaluate(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumRegions())
    return;
  if (auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
      type && (!type.hasStaticShape() || type.getNumElements() == 0 ||
               type.getNumElements() > kMaxElements))
    return;
  SmallVector<const Array *> operands;
  for (Value operand : op->getOperands()) {
    auto found = known.find(operand);
    if (found == known.end())
      return;
    operands.push_back(&found->second);
  }
  ErrorCatcher silence(op->getContext());
  if (FailureOr<Array> result = interpreter::evaluate(op, operands);
      succeeded(result))
    known[op->getResult(0)] = std::move(*result);
}

std::optional<bool> Unroller::findTruth(Value condition) const {
  auto found = known.find(condition);
  if (found == known.end())
    return std::nullopt;
  return found->second.elements.front() != 0;
}

/// Where the rows of a gather or scatter start, if they follow each other.
std::optional<int64_t> Unroller::findFirstRow(Operation *op) const {
  auto found = isa<tosa::GatherOp, tosa::ScatterOp>(op)
                   ? known.find(op->getOperand(1))
                   : known.end();
  if (found == known.end())
    return std::nullopt;
  const Array &rows = found->second;
  int64_t first = rows.elements.front(), count = rows.shape.back();
  if (first < 0 || first > getShape(op->getOperand(0))[1] - count)
    return std::nullopt;
  for (auto [index, row] : llvm::enumerate(rows.elements))
    if (row != first + int64_t(index) % count)
      return std::nullopt;
  return first;
}

/// A loop picks and stores its step by its counter. With that known, slices do
/// the same, which an NPU can run.
static Value moveBySlices(Operation *op, int64_t first) {
  TosaBuilder builder(op->getLoc(), op);
  Value all = op->getOperand(0);
  int64_t end = first + getShape(op->getOperand(1))[1];
  if (isa<tosa::GatherOp>(op))
    return builder.sliceAxis(all, 1, first, end - first);
  SmallVector<Value> parts;
  if (first > 0)
    parts.push_back(builder.sliceAxis(all, 1, 0, first));
  parts.push_back(op->getOperand(2));
  if (int64_t rest = getShape(all)[1] - end)
    parts.push_back(builder.sliceAxis(all, 1, end, rest));
  return builder.concatenate(parts, 1);
}

/// A copy of `region` before an operation, and what it yields.
FailureOr<SmallVector<Value>>
Unroller::expand(Region &region, ValueRange arguments, Operation *before) {
  Operation *previous = before->getPrevNode(), *yield = nullptr;
  OpBuilder builder(before);
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front()) {
    yield = builder.clone(op, mapping);
    yield->walk([&](Operation *) { ++copied; });
  }
  LogicalResult result =
      visit(getPosition(before->getBlock(), previous), Block::iterator(yield));
  SmallVector<Value> yielded(yield->getOperands());
  yield->erase();
  if (failed(result))
    return failure();
  return yielded;
}

LogicalResult Unroller::unroll(tosa::WhileOp loop) {
  Operation *previous = loop->getPrevNode();
  SmallVector<Value> carried(loop.getInputList());
  while (copied <= kMaxCopiedOperations) {
    auto condition = expand(loop.getCondGraph(), carried, loop);
    if (failed(condition))
      return failure();
    std::optional<bool> goesOn = findTruth(condition->front());
    if (!goesOn)
      break;
    if (!*goesOn)
      return replace(loop, carried);
    auto next = expand(loop.getBodyGraph(), carried, loop);
    if (failed(next))
      return failure();
    carried = *next;
  }
  while (loop->getPrevNode() != previous) {
    Operation *copy = loop->getPrevNode();
    copy->walk([&](Operation *op) {
      for (Value result : op->getResults())
        known.erase(result);
    });
    copy->erase();
  }
  return keep(loop);
}

/// Shapes are folded along the way, since control may depend on them, and they
/// may differ from step to step.
LogicalResult Unroller::keep(Operation *op) {
  // These change element types, which a later pass strips.
  if (isa<UnrealizedConversionCastOp, quant::StorageCastOp>(op) &&
      op->getNumOperands() == 1 && op->getNumResults() == 1) {
    auto from = dyn_cast<TensorType>(op->getOperand(0).getType());
    auto to = dyn_cast<TensorType>(op->getResult(0).getType());
    if (from && to && succeeded(verifyCompatibleShape(from, to)))
      op->getResult(0).setType(from.clone(to.getElementType()));
    return success();
  }
  Block *block = op->getBlock();
  Operation *previous = op->getPrevNode(), *next = op->getNextNode();
  if (failed(foldShapes(op, [&](Block &inner) { return visit(inner); })))
    return failure();
  for (Operation &made :
       llvm::make_range(getPosition(block, previous), Block::iterator(next)))
    evaluate(&made);
  return success();
}

LogicalResult Unroller::visit(Operation *op) {
  if (auto loop = dyn_cast<tosa::WhileOp>(op))
    return unroll(loop);
  if (auto branch = dyn_cast<tosa::IfOp>(op))
    if (std::optional<bool> truth = findTruth(branch.getCondition())) {
      auto results =
          expand(*truth ? branch.getThenGraph() : branch.getElseGraph(),
                 branch.getInputList(), op);
      return failed(results) ? failure() : replace(op, *results);
    }
  if (std::optional<int64_t> first = findFirstRow(op);
      first && !known.contains(op->getOperand(0)))
    return replace(op, moveBySlices(op, *first));
  return keep(op);
}

LogicalResult Unroller::visit(Block::iterator first, Block::iterator end) {
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(first, end)))
    if (failed(visit(&op)))
      return failure();
  return success();
}

static LogicalResult unrollControl(func::FuncOp function) {
  if (llvm::none_of(function.getOps(),
                    llvm::IsaPred<tosa::IfOp, tosa::WhileOp>))
    return success();
  Unroller unroller;
  if (failed(unroller.visit(function.front())))
    return failure();
  eraseUnused(function.front());
  updateSignature(function);
  // The steps share their constants, and what they compute from those. Regions
  // that stay are not to read from outside what they had a copy of.
  if (llvm::none_of(function.getOps(),
                    llvm::IsaPred<tosa::IfOp, tosa::WhileOp>)) {
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }
  return success();
}

namespace {
struct UnrollTosaControlPass
    : FunctionStep<
          carina::impl::UnrollTosaControlPassBase<UnrollTosaControlPass>,
          unrollControl> {};
} // namespace
