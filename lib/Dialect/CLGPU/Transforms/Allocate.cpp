//===- Allocate.cpp - clgpu-allocate --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Analysis/Liveness.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/Utils/Signature.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_ALLOCATEPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static LogicalResult allocatePlan(func::FuncOp function) {
  FailureOr<LiveBuffers> ranges = findLiveBuffers(function);
  if (failed(ranges))
    return failure();
  auto requests = llvm::to_vector(ranges->values());
  Allocation allocation = allocate(requests);
  if (findCollision(requests, allocation.offsets))
    return function.emitError("internal error: two live buffers overlap");
  int64_t bytes = allocation.size + kMarginBytes;
  if (bytes > INT32_MAX)
    return function.emitError()
           << "the activations need " << bytes
           << " bytes, but kernels can address " << INT32_MAX;

  Builder builder(function);
  function->setAttr(kArenaAttrName, builder.getI64IntegerAttr(bytes));
  auto getOffset = [&](size_t request) {
    return builder.getI64IntegerAttr(allocation.offsets[request] +
                                     kMarginBytes);
  };
  // The arguments are the first requests.
  editArgAttrs(function, [&](unsigned index, NamedAttrList &attrs) {
    attrs.set(kOffsetAttrName, getOffset(index));
  });
  for (auto [index, buffer] : llvm::enumerate(ranges->keys()))
    if (auto alloc = buffer.getDefiningOp<AllocOp>())
      alloc.setOffsetAttr(getOffset(index));
  return success();
}

namespace {
struct AllocatePass : clgpu::impl::AllocatePassBase<AllocatePass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    if (getOperation()->hasAttr(kPlanAttrName) &&
        failed(allocatePlan(getOperation())))
      signalPassFailure();
  }
};
} // namespace
