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
#include "Chains.h"
#include "Layers.h"
#include "Reversals.h"
#include "WidePools.h"
#include "ZeroPoints.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/NPU/IR/Ordered.h"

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
  return isa<PassOp, AssembleOp, HostOp, arith::ConstantOp>(op);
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

/// If `op` exchanges the rows and columns of a result, lets its writer do that.
static bool transposeOnOutput(RewriterBase &rewriter, ExtractOp op) {
  Value map = op.getInput();
  while (map.hasOneUse() && map.getDefiningOp<ReshapeOp>())
    map = map.getDefiningOp<ReshapeOp>().getInput();
  Operation *writer = map.getDefiningOp();
  if (!map.hasOneUse() || !isStage(writer) ||
      !hasNativeElements(map.getType()) ||
      !getAcceleratorOrDefault(op).findOperation(KernelKind::Transpose))
    return false;
  auto [height, width, depth] = getMapShape(map);
  Access read = op.getAccess();
  if (read.shape != Shape{width, height, depth} || read.offset ||
      read.rowStride != depth || read.columnStride != width * depth)
    return false;
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<AssembleOp>(
      op, op.getType(), map,
      rewriter.getArrayAttr(
          AccessAttr::get(op.getContext(),
                          Access{getMapShape(map), 0, depth, height * depth})));
  return true;
}

/// Takes one step towards packing `last`, all of whose readers are packed.
static LogicalResult pack(RewriterBase &rewriter, Operation *last) {
  // An assembly that stands in for a pad can take any shape itself.
  if (auto reshape = dyn_cast<ReshapeOp>(last)) {
    PatternRewriter patterns(reshape.getContext());
    patterns.setInsertionPoint(reshape);
    if (succeeded(ReshapeOp::canonicalize(reshape, patterns)))
      return success();
  }

  // The operations that lead only to `last`, back to a core if there is one.
  SmallVector<Operation *> chain{last};
  while (!isCore(chain.back()) && !isa<PadOp, ExtractOp>(chain.back())) {
    Operation *producer = chain.back()->getOperand(0).getDefiningOp();
    if (!producer || isPacked(producer) || !producer->hasOneUse())
      break;
    chain.push_back(producer);
  }

  if (isCore(chain.back())) {
    const Accelerator &accelerator = getAcceleratorOrDefault(last);
    Fusion fusion = fuse(chain.back(), &accelerator);
    if (getElementBits(fusion.getResult()) > 32)
      return emitError(fusion.core->getLoc())
             << "the NPU cannot store 48-bit values: they must go straight "
                "into one rescale";
    if (isa<PoolOp>(fusion.core) && getElementBits(fusion.getResult()) == 32 &&
        !accelerator.fusion.poolsWriteWideElements) {
      replaceWidePool(rewriter, fusion);
      return success();
    }
    if (fusion.getResult() == last->getResult(0)) {
      outline(rewriter, fusion);
      return success();
    }
    chain.pop_back_n(1 + fusion.outputOps.size());
  }
  if (auto extract = dyn_cast<ExtractOp>(chain.back());
      extract &&
      llvm::all_of(llvm::drop_end(chain), llvm::IsaPred<ReshapeOp>) &&
      transposeOnOutput(rewriter, extract))
    return success();
  // Any core takes in what only changes the way of reading.
  while (chain.size() > 1 &&
         isa<ReshapeOp, ExtractOp, FlipSignOp>(chain.back()))
    chain.pop_back();
  return addCarrier(rewriter, chain.back());
}

static LogicalResult packAll(RewriterBase &rewriter, Block &body) {
  Operation *packed = body.getTerminator();
  while (Operation *op = packed->getPrevNode()) {
    if (isOpTriviallyDead(op))
      rewriter.eraseOp(op);
    else if (isPacked(op))
      packed = op;
    else if (failed(pack(rewriter, op)))
      return failure();
  }
  return success();
}

/// Where the CPU reads a map under another shape and the NPU reads it too, no
/// pass could end in the reshape. So the CPU gets the map for now, and this
/// returns the types that it expects.
static SmallVector<std::pair<OpOperand *, Type>>
skipReshapesForCpu(func::FuncOp function) {
  SmallVector<std::pair<OpOperand *, Type>> skipped;
  // In a dedicated SRAM, the NPU is better off with its own copy.
  TargetAttr target = findTarget(function);
  if (!target || target.getSystem().hasDedicatedSram())
    return skipped;
  auto isEnd = llvm::IsaPred<AssembleOp, HostOp, func::ReturnOp>;
  for (ReshapeOp op : function.getOps<ReshapeOp>()) {
    Value map = op.getInput();
    auto needsItsOwn = [&](Operation *user) {
      return user != op &&
             (isEnd(user) ||
              (isa<ReshapeOp>(user) && llvm::any_of(user->getUsers(), isEnd)));
    };
    if (!op->hasOneUse() || map.hasOneUse() ||
        !isa_and_present<RescaleOp, ClampOp, TableOp, PoolOp>(
            map.getDefiningOp()) ||
        llvm::any_of(map.getUsers(), needsItsOwn))
      continue;
    OpOperand &use = *op->use_begin();
    if (isa<HostOp>(use.getOwner()) ||
        (isa<func::ReturnOp>(use.getOwner()) &&
         !function.getResultAttr(use.getOperandNumber(), kStateAttrName))) {
      skipped.emplace_back(&use, op.getType());
      use.set(map);
    }
  }
  return skipped;
}

/// Gives the result of a pass or an assembly another shape, which the passes
/// that read it undo.
static void reshapeResult(RewriterBase &rewriter, Value result, Type type) {
  for (OpOperand &use : result.getUses()) {
    auto reader = dyn_cast<PassOp>(use.getOwner());
    if (!reader)
      continue;
    Value argument = reader.getBody()->getArgument(use.getOperandNumber());
    argument.setType(type);
    rewriter.setInsertionPointToStart(reader.getBody());
    auto back = ReshapeOp::create(rewriter, reader.getLoc(), result.getType(),
                                  argument);
    rewriter.replaceAllUsesExcept(argument, back, back);
  }
  result.setType(type);
  if (auto pass = result.getDefiningOp<PassOp>()) {
    Operation *yield = pass.getBody()->getTerminator();
    rewriter.setInsertionPoint(yield);
    yield->setOperand(0, ReshapeOp::create(rewriter, pass.getLoc(), type,
                                           yield->getOperand(0)));
  }
}

static LogicalResult packFunction(func::FuncOp function) {
  if (failed(verifyLevel(function, Level::Graph)))
    return failure();
  IRRewriter rewriter(function.getContext());
  const Accelerator &accelerator = getAcceleratorOrDefault(function);
  if (!accelerator.fusion.takesZeroPoints16)
    expandZeroPoints16(rewriter, function.front());
  if (accelerator.findOperation(KernelKind::Reverse))
    isolateReversals(rewriter, function.front());
  auto skipped = skipReshapesForCpu(function);
  while (succeeded(packAll(rewriter, function.front()))) {
    SmallVector<OpOperand *> uses = findUsesThatNeedCopies(function);
    if (uses.empty()) {
      for (auto [use, type] : skipped)
        reshapeResult(rewriter, use->get(), type);
      if (accelerator.hasChains)
        formChains(rewriter, function.front());
      return success();
    }
    for (OpOperand *use : uses) {
      rewriter.setInsertionPoint(use->getOwner());
      FailureOr<Value> copy =
          createCopy(rewriter, use->get().getLoc(), use->get());
      if (failed(copy))
        return failure();
      use->set(*copy);
    }
  }
  return failure();
}

namespace {
struct PackPassesPass : npu::impl::PackPassesPassBase<PackPassesPass> {
  void runOnOperation() override {
    getOperation()->removeAttr(kInOrderAttrName);
    if (failed(packFunction(getOperation())))
      signalPassFailure();
  }
};
} // namespace
