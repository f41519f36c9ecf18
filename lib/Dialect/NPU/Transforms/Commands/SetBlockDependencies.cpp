//===- SetBlockDependencies.cpp - Overlaps computations -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Consecutive computations overlap in the pipeline. Results are written in
// order, so only reads of the previous operation's last blocks need care.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Liveness.h"
#include "carina/Dialect/NPU/Analysis/Placement.h"

namespace carina::npu {
#define GEN_PASS_DEF_SETBLOCKDEPENDENCIESPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// The OFM blocks of an operation, in the order in which it computes them.
class BlockGrid {
public:
  explicit BlockGrid(ComputeOp op)
      : extent(op.getOfm().getType().getShape()),
        block(op.getBlocking().getBlock()) {}

  int64_t size() const { return count(0) * count(1) * count(2); }

  Box operator[](int64_t index) const {
    Box box;
    for (int axis : {2, 1, 0}) {
      int64_t begin = index % count(axis) * block[axis];
      box[axis] = {begin, std::min(begin + block[axis], extent[axis])};
      index /= count(axis);
    }
    return box;
  }

private:
  int64_t count(int axis) const {
    return llvm::divideCeil(extent[axis], block[axis]);
  }

  ArrayRef<int64_t> extent, block;
};
} // namespace

/// What one block of `op` reads of an input, on the channels `job` if it reads
/// them all.
static Box getBlockInputs(ComputeOp op, Shape input, Box box, Span job) {
  KernelKind kind = op.getKind();
  bool mixesRow = kind == KernelKind::Transpose || kind == KernelKind::Reverse;
  for (auto [axis, size] :
       llvm::enumerate(std::array{input.height, input.width, input.depth})) {
    if (size == 1 || (axis > 0 && mixesRow))
      box[axis] = {0, size};
    else if (axis < 2)
      box[axis] = op.getWindow().getReach(axis, size).getInputs(box[axis]);
  }
  if (readsAllChannels(kind))
    box[2] = {job.begin, std::min(job.end, input.depth)};
  return box;
}

/// The largest d such that job i of the chain from `head` reads nothing that
/// the j-th block from the end of `previous` writes, whenever i + j < d. A job
/// is one block's work on some input channels.
static int64_t getSafeOverlap(const Accelerator &accelerator,
                              ComputeOp previous, ComputeOp head) {
  if (accelerator.tables.isShared && previous.getTable() && !head.getTable())
    return 0;
  Kernel kernel = head.getKernel();
  auto jobDepths =
      accelerator.getJobDepths(kernel, head.getBlocking().getShape());
  Placement written(previous.getOfm());
  BlockGrid before(previous), blocks(head);
  // In which order a transposed or reversed result is written is not known.
  bool isReversed =
      previous.getKind() == KernelKind::Reverse ||
      (accelerator.findOperation(KernelKind::Reverse) &&
       std::min(written.getRowStride(), written.getColumnStride()) < 0);
  bool isInOrder = previous.getKind() != KernelKind::Transpose && !isReversed;
  int64_t safe = accelerator.maxBlockDependency;
  auto restrict = [&](ComputeOp op, Value input, bool isReadByBlocks) {
    if (!input || input.getDefiningOp<ChainBufferOp>())
      return;
    Placement read(input);
    if (!overlap(read.getRanges(), written.getRanges()))
      return;
    if (!isReadByBlocks || !isInOrder)
      safe = 0;
    for (int64_t jobDepth : jobDepths) {
      int64_t jobs = readsAllChannels(kernel.kind)
                         ? llvm::divideCeilSigned(kernel.ifmDepth, jobDepth)
                         : 1;
      for (int64_t i = 0; i < safe && i / jobs < blocks.size(); ++i) {
        Box box =
            getBlockInputs(op, read.getShape(), blocks[i / jobs],
                           {i % jobs * jobDepth, (i % jobs + 1) * jobDepth});
        for (int64_t j = 0; i + j < safe && j < before.size(); ++j)
          if (read.overlaps(box, written, before[before.size() - 1 - j]))
            safe = i + j;
      }
    }
  };
  for (ComputeOp op : head.getChain()) {
    restrict(op, op.getIfm(), true);
    // When the hardware reads a broadcast operand or a matrix is not known.
    restrict(op, op.getIfm2(),
             op.getIfm2() && isElementwise(op.getKind()) &&
                 op.getIfm2().getType().getMapShape() == kernel.ofm);
  }
  return safe;
}

namespace {
struct SetBlockDependenciesPass
    : npu::impl::SetBlockDependenciesPassBase<SetBlockDependenciesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyLevel(function, Level::Allocated)))
      return signalPassFailure();
    const Accelerator &accelerator = lookUpTarget(function)->getHardware();
    ComputeOp previous;
    for (Operation &op : function.getOps()) {
      if (!isStep(&op))
        continue;
      auto compute = dyn_cast<ComputeOp>(op);
      if (!compute) {
        previous = nullptr;
      } else if (!isTransfer(compute.getKind())) {
        int64_t safe =
            previous ? getSafeOverlap(accelerator, previous, compute) : 0;
        for (ComputeOp member : compute.getChain()) {
          member.setBlockdep(safe);
          previous = member;
        }
      }
    }
  }
};
} // namespace
