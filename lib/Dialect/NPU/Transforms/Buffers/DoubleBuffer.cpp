//===- DoubleBuffer.cpp - Overlaps transfers with computation -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The NPU does not wait for a computation that it has issued. So the transfer
// of slice n + 1 stays behind the computation of slice n, and runs beside it as
// soon as the two share no buffer. Moving the transfer ahead would move its
// wait for slice n - 1 ahead too, and drain the pipeline at every slice.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Liveness.h"

namespace carina::npu {
#define GEN_PASS_DEF_DOUBLEBUFFERPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// Makes a buffer alive during the computation that precedes it.
static void hoistAboveCompute(AllocOp alloc) {
  for (Operation *op = alloc; op; op = op->getPrevNode())
    if (isStep(op))
      return alloc->moveBefore(op);
}

/// The views through which `alloc` is filled, in order. Fails unless each is
/// filled once, read only until the next is made, and starts the buffer.
static FailureOr<SmallVector<ViewOp>> getFills(AllocOp alloc) {
  auto users = llvm::to_vector(alloc->getUsers());
  llvm::sort(users,
             [](auto *lhs, auto *rhs) { return lhs->isBeforeInBlock(rhs); });

  SmallVector<ViewOp> fills;
  for (auto [index, user] : llvm::enumerate(users)) {
    auto view = dyn_cast<ViewOp>(user);
    auto dma = dyn_cast_if_present<DmaOp>(user->getNextNode());
    Operation *next = index + 1 < users.size() ? users[index + 1] : nullptr;
    auto isTimelyUse = [&](Operation *use) {
      return use == dma ||
             (isa<ComputeOp>(use) && (!next || use->isBeforeInBlock(next)));
    };
    if (!view || view.getOrigin().front() || !dma ||
        dma.getDestination() != view ||
        !llvm::all_of(view->getUsers(), isTimelyUse))
      return emitError(user->getLoc())
             << "cannot double-buffer: each use must be a view from offset 0 "
                "that is filled at once and read before the next";
    fills.push_back(view);
  }
  return fills;
}

static LogicalResult split(AllocOp alloc) {
  FailureOr<SmallVector<ViewOp>> fills = getFills(alloc);
  if (failed(fills))
    return failure();
  if (fills->size() < 2)
    return success();

  OpBuilder builder((*fills)[1]);
  std::array buffers{alloc,
                     AllocOp::create(builder, alloc.getLoc(), alloc.getType())};
  hoistAboveCompute(buffers[1]);
  std::array<int64_t, 2> sizes = {};
  for (auto [index, view] : llvm::enumerate(*fills)) {
    view.getSourceMutable().assign(buffers[index % 2]);
    sizes[index % 2] =
        std::max(sizes[index % 2], view.getType().getShape().front());
  }
  for (auto [buffer, size] : llvm::zip_equal(buffers, sizes))
    buffer.getBuffer().setType(buffer.getType().withShape(size));
  return success();
}

namespace {
struct DoubleBufferPass : npu::impl::DoubleBufferPassBase<DoubleBufferPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Buffers)))
      return signalPassFailure();
    for (AllocOp alloc : llvm::to_vector(getOperation().getOps<AllocOp>())) {
      if (alloc.getDoubleBuffered() && failed(split(alloc)))
        return signalPassFailure();
      if (alloc.getPrefetched())
        hoistAboveCompute(alloc);
      alloc.setDoubleBuffered(false);
      alloc.setPrefetched(false);
    }
  }
};
} // namespace
