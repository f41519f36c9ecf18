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

/// What job `job` of `op` reads of an input. A job is one OFM block's work on
/// `jobDepth` input channels. Nothing if there are fewer jobs.
static std::optional<Box> getJobInputs(ComputeOp op, Shape input, int64_t job,
                                       int64_t jobDepth) {
  bool readsAll = readsAllChannels(op.getKind());
  int64_t jobsPerBlock = readsAll ? llvm::divideCeil(input.depth, jobDepth) : 1;
  BlockGrid blocks(op);
  if (job / jobsPerBlock >= blocks.size())
    return std::nullopt;

  Box box = blocks[job / jobsPerBlock];
  for (auto [axis, size] :
       llvm::enumerate(std::array{input.height, input.width, input.depth})) {
    if (size == 1)
      box[axis] = {0, 1};
    else if (axis < 2)
      box[axis] = op.getWindow().getReach(axis, size).getInputs(box[axis]);
  }
  if (readsAll) {
    int64_t begin = job % jobsPerBlock * jobDepth;
    box[2] = {begin, std::min(begin + jobDepth, input.depth)};
  }
  return box;
}

/// The largest d such that job i of `op` reads nothing that the j-th block from
/// the end of `previous` writes, whenever i + j < d.
static int64_t getSafeOverlap(const Accelerator &accelerator,
                              ComputeOp previous, ComputeOp op) {
  if (accelerator.tables.isShared && previous.getTable() && !op.getTable())
    return 0;

  Kernel kernel = op.getKernel();
  auto jobDepths =
      accelerator.getJobDepths(kernel, op.getBlocking().getShape());
  Placement written(previous.getOfm());
  // When the hardware reads a broadcast operand is not known.
  if (op.getIfm2() && kernel.ifm2 != kernel.ofm &&
      overlap(Placement(op.getIfm2()).getRanges(), written.getRanges()))
    return 0;
  BlockGrid blocks(previous);
  int64_t safe = accelerator.maxBlockDependency;
  for (Value input : {op.getIfm(), op.getIfm2()}) {
    if (!input)
      continue;
    Placement read(input);
    for (int64_t jobDepth : jobDepths) {
      for (int64_t i = 0; i < safe; ++i) {
        std::optional<Box> box = getJobInputs(op, read.getShape(), i, jobDepth);
        for (int64_t j = 0; box && i + j < safe && j < blocks.size(); ++j)
          if (read.overlaps(*box, written, blocks[blocks.size() - 1 - j]))
            safe = i + j;
      }
    }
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
      if (compute)
        compute.setBlockdep(
            previous ? getSafeOverlap(accelerator, previous, compute) : 0);
      previous = compute;
    }
  }
};
} // namespace
