//===- InsertWaits.cpp - Orders the two queues ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Computations and transfers run side by side, and the NPU detects no
// dependencies between them.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Placement.h"

namespace carina::npu {
#define GEN_PASS_DEF_INSERTWAITSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
struct Accesses {
  SmallVector<ByteRange> reads, writes;

  bool conflictsWith(const Accesses &other) const {
    return overlap(writes, other.reads) || overlap(writes, other.writes) ||
           overlap(reads, other.writes);
  }
};

/// The operations of one kind that may be unfinished, oldest first.
class Unfinished {
public:
  explicit Unfinished(int64_t depth) : depth(depth) {}

  /// Issuing into a full queue waits for its oldest entry.
  void issue(Accesses accesses) {
    unfinished.push_back(std::move(accesses));
    wait(depth);
  }

  void wait(size_t allowed) {
    if (unfinished.size() > allowed)
      unfinished.erase(unfinished.begin(), unfinished.end() - allowed);
  }

  /// Puts a wait before `op` if it conflicts with anything unfinished.
  template <typename WaitOp>
  void guard(Operation *op, const Accesses &accesses) {
    for (auto [later, entry] : llvm::enumerate(llvm::reverse(unfinished))) {
      if (!accesses.conflictsWith(entry))
        continue;
      OpBuilder builder(op);
      WaitOp::create(builder, op->getLoc(), later);
      return wait(later);
    }
  }

private:
  int64_t depth;
  SmallVector<Accesses, 3> unfinished;
};

struct InsertWaitsPass : npu::impl::InsertWaitsPassBase<InsertWaitsPass> {
  void runOnOperation() override;
};
} // namespace

/// Both kinds of operation write their last operand and read the others.
static void addAccesses(Operation *op, Accesses &accesses) {
  for (OpOperand &operand : op->getOpOperands())
    if (!operand.get().getDefiningOp<ChainBufferOp>())
      llvm::append_range(&operand == &op->getOpOperands().back()
                             ? accesses.writes
                             : accesses.reads,
                         Placement(operand.get()).getRanges());
}

void InsertWaitsPass::runOnOperation() {
  func::FuncOp function = getOperation();
  if (failed(verifyLevel(function, Level::Allocated)))
    return signalPassFailure();
  const Accelerator &accelerator = lookUpTarget(function)->getHardware();

  Unfinished kernels(accelerator.kernelQueue.depth);
  Unfinished transfers(accelerator.transferQueue.depth);
  for (Operation &op : function.getOps()) {
    if (auto wait = dyn_cast<KernelWaitOp>(op)) {
      kernels.wait(wait.getUnfinished());
    } else if (auto wait = dyn_cast<DmaWaitOp>(op)) {
      transfers.wait(wait.getUnfinished());
    } else if (isa<HostOp>(op)) {
      // The stream before it has ended.
      kernels.wait(0);
      transfers.wait(0);
    } else if (isa<DmaOp>(op)) {
      Accesses accesses;
      addAccesses(&op, accesses);
      // A map is transferred with the padding behind it.
      Span &written = accesses.writes.front().bytes;
      written.end = int64_t(llvm::alignTo(written.end, kAlignment));
      kernels.guard<KernelWaitOp>(&op, accesses);
      transfers.guard<DmaWaitOp>(&op, accesses);
      transfers.issue(std::move(accesses));
    } else if (auto compute = dyn_cast<ComputeOp>(op);
               compute && !compute.continuesChain()) {
      Accesses accesses;
      for (ComputeOp member : compute.getChain())
        addAccesses(member, accesses);
      if (accelerator.tables.isShared && !compute.getTable())
        accesses.writes.push_back(
            {MemorySpace::Tables, {0, accelerator.tables.bytes}});
      if (isTransfer(compute.getKind()))
        kernels.guard<KernelWaitOp>(&op, accesses);
      transfers.guard<DmaWaitOp>(&op, accesses);
      (isTransfer(compute.getKind()) ? transfers : kernels)
          .issue(std::move(accesses));
    }
  }
}
