//===- PackPasses.cpp - Groups operations into passes ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Packing runs from the results backwards. A reader then gets the first pick of
// what lies between two cores, which is right for the rescales that widen the
// operands of an addition.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "Carriers.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SetVector.h"

namespace carina::npu {
#define GEN_PASS_DEF_PACKPASSESPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static bool isPacked(Operation *op) {
  return isa<PassOp, arith::ConstantOp>(op);
}

/// Replaces the fused operations with a pass. Those before the core are cloned,
/// and stay for as long as something else reads them.
static void outline(RewriterBase &rewriter, const Fusion &fusion) {
  Location loc = fusion.core->getLoc();
  Operation *last = fusion.getResult().getDefiningOp();
  auto sources = llvm::map_to_vector(
      fusion.inputs, [](const Fusion::Input &input) { return input.source; });
  rewriter.setInsertionPoint(last);
  auto pass = PassOp::create(rewriter, loc, last->getResultTypes(), sources);
  Block *body = rewriter.createBlock(&pass.getRegion());

  auto cloneChain = [&](Value value, ArrayRef<Operation *> chain) {
    for (Operation *op : chain) {
      Operation *clone = rewriter.clone(*op);
      clone->setOperand(0, value);
      value = clone->getResult(0);
    }
    return value;
  };
  SmallVector<Value> operands;
  for (const Fusion::Input &input : fusion.inputs)
    operands.push_back(
        cloneChain(body->addArgument(input.source.getType(), loc), input.ops));
  Operation *core = rewriter.clone(*fusion.core);
  core->setOperands(operands);
  YieldOp::create(rewriter, loc,
                  cloneChain(core->getResult(0), fusion.outputOps));

  rewriter.replaceAllOpUsesWith(last, pass);
  llvm::SetVector<Operation *> originals;
  for (const Fusion::Input &input : fusion.inputs)
    originals.insert_range(input.ops);
  originals.insert(fusion.core);
  originals.insert_range(fusion.outputOps);
  for (Operation *op : llvm::reverse(originals))
    if (op->use_empty())
      rewriter.eraseOp(op);
}

/// Takes one step towards packing `last`, all of whose readers are packed.
static LogicalResult pack(RewriterBase &rewriter, Operation *last) {
  // The operations that lead only to `last`, back to a core if there is one.
  SmallVector<Operation *> chain{last};
  while (!isCore(chain.back()) && !isa<PadOp>(chain.back())) {
    Operation *producer = chain.back()->getOperand(0).getDefiningOp();
    if (!producer || isPacked(producer) || !producer->hasOneUse())
      break;
    chain.push_back(producer);
  }

  if (isCore(chain.back())) {
    Fusion fusion = fuse(chain.back());
    if (fusion.getResult() == last->getResult(0)) {
      outline(rewriter, fusion);
      return success();
    }
    chain.pop_back_n(1 + fusion.outputOps.size());
  }
  // Any core takes in the reshapes before it.
  while (chain.size() > 1 && isa<ReshapeOp>(chain.back()))
    chain.pop_back();
  return addCarrier(rewriter, chain.back());
}

/// The application expects each result in a buffer of its own.
static LogicalResult copyAliasedResults(RewriterBase &rewriter,
                                        Operation *terminator) {
  rewriter.setInsertionPoint(terminator);
  DenseSet<Value> seen;
  for (OpOperand &result : terminator->getOpOperands()) {
    Operation *producer = result.get().getDefiningOp();
    if (producer && !isa<arith::ConstantOp>(producer) &&
        seen.insert(result.get()).second)
      continue;
    FailureOr<Value> copy =
        createCopy(rewriter, result.get().getLoc(), result.get());
    if (failed(copy))
      return failure();
    result.set(*copy);
  }
  return success();
}

namespace {
struct PackPassesPass : npu::impl::PackPassesPassBase<PackPassesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    if (failed(verifyLevel(getOperation(), Level::Graph)))
      return signalPassFailure();
    Operation *packed = getOperation().front().getTerminator();
    if (failed(copyAliasedResults(rewriter, packed)))
      return signalPassFailure();

    while (Operation *op = packed->getPrevNode()) {
      if (op->use_empty())
        rewriter.eraseOp(op);
      else if (isPacked(op))
        packed = op;
      else if (failed(pack(rewriter, op)))
        return signalPassFailure();
    }
  }
};
} // namespace
