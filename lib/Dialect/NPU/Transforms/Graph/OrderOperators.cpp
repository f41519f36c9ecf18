//===- OrderOperators.cpp - Orders the work -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The two processors take turns. Running each operation in the first turn that
// it can gives the fewest turns, for a given processor to begin. Within those
// turns, the order is then chosen for memory.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "Attention.h"
#include "Steps.h"
#include "WorkGraph.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/NPU/IR/Ordered.h"

#include "mlir/IR/Matchers.h"

namespace carina::npu {
#define GEN_PASS_DEF_ORDEROPERATORSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::npu;

using Turns = SmallVector<SmallVector<Operation *>>;

static Turns assignTurns(Block &body, bool cpuBegins) {
  Turns turns;
  DenseMap<Operation *, size_t> turnOf;
  size_t lastOrdered = 0;
  for (Operation &op : body.without_terminator()) {
    if (op.hasTrait<OpTrait::ConstantLike>())
      continue;
    auto host = dyn_cast<HostOp>(op);
    auto described = host ? CpuOperator::read(host.getPayload()) : std::nullopt;
    bool isOrdered = host && (!described || described->isOrdered);
    size_t turn = isOrdered ? lastOrdered : 0;
    for (Value operand : op.getOperands())
      turn = std::max(turn, turnOf.lookup(operand.getDefiningOp()));
    turn += (turn % 2 == 0) != (bool(host) == cpuBegins);
    if (isOrdered)
      lastOrdered = turn;
    turnOf[&op] = turn;
    turns.resize(std::max(turns.size(), turn + 1));
    turns[turn].push_back(&op);
  }
  llvm::erase_if(turns, [](auto &turn) { return turn.empty(); });
  return turns;
}

static void takeFewestTurns(Block &body) {
  if (body.getOps<HostOp>().empty())
    return;
  Turns turns = assignTurns(body, /*cpuBegins=*/true);
  if (Turns others = assignTurns(body, false); others.size() < turns.size())
    turns = std::move(others);
  for (ArrayRef<Operation *> turn : turns)
    for (Operation *op : turn)
      op->moveBefore(body.getTerminator());
}

static void eraseUnread(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

/// A piece that something else reads too is copied. As an operation, the copy
/// can be made while the piece is alive anyway.
static void copySharedPieces(RewriterBase &rewriter, Block &body) {
  for (AssembleOp assembly : body.getOps<AssembleOp>()) {
    rewriter.setInsertionPoint(assembly);
    for (OpOperand &piece : assembly->getOpOperands())
      if (Value value = piece.get(); !value.hasOneUse() &&
                                     hasNativeElements(value.getType()) &&
                                     !matchPattern(value, m_Constant()))
        piece.set(createUnitRescale(rewriter, value.getLoc(), value,
                                    getElementBits(value)));
  }
}

/// The part of a dedicated SRAM that the projections of steps may take.
static int64_t getSpareBytes(func::FuncOp function) {
  TargetAttr target = findTarget(function);
  if (!target || !target.getSystem().hasDedicatedSram())
    return 0;
  return target.getSystem().arenaCacheBytes.value_or(0) / 8;
}

namespace {
struct OrderOperatorsPass
    : npu::impl::OrderOperatorsPassBase<OrderOperatorsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyLevel(function, Level::Graph)))
      return signalPassFailure();
    if (function->hasAttr(kInOrderAttrName))
      return;
    function->setAttr(kInOrderAttrName, UnitAttr::get(&getContext()));
    Block &body = function.front();
    IRRewriter rewriter(&getContext());
    int64_t spareBytes = getSpareBytes(function);

    splitProjections(rewriter, body);
    eraseUnread(body);
    // Stacked layers can now take turns, and need no sequence between them.
    if (!spareBytes) {
      readPieces(rewriter, body);
      eraseUnread(body);
    }
    copySharedPieces(rewriter, body);

    takeFewestTurns(body);
    WorkGraph graph(function);
    graph.apply(findLeanOrder(graph));
    clearAttentions(body);

    batchProjections(rewriter, function, spareBytes);
    eraseUnread(body);
    shareScales(rewriter, body);
    eraseUnread(body);
  }
};
} // namespace
