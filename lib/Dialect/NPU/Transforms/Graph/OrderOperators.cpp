//===- OrderOperators.cpp - Groups the NPU's work -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The two processors take turns. Running each operation in the first turn that
// it can gives the fewest turns, for a given processor to begin.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/NPU.h"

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

namespace {
struct OrderOperatorsPass
    : npu::impl::OrderOperatorsPassBase<OrderOperatorsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Graph)))
      return signalPassFailure();
    Block &body = getOperation().front();
    if (body.getOps<HostOp>().empty())
      return markAllAnalysesPreserved();
    Turns turns = assignTurns(body, /*cpuBegins=*/true);
    if (Turns others = assignTurns(body, false); others.size() < turns.size())
      turns = std::move(others);
    for (ArrayRef<Operation *> turn : turns)
      for (Operation *op : turn)
        op->moveBefore(body.getTerminator());
  }
};
} // namespace
