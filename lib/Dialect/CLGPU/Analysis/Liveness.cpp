//===- Liveness.cpp - When a plan's buffers are needed --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Liveness.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static Request getRequest(Value buffer, int64_t step) {
  auto type = cast<ShapedType>(buffer.getType());
  int64_t bytes = type.getNumElements() * getStorageBytes(type);
  return {kMarginBytes +
              llvm::divideCeilSigned(bytes, kMarginBytes) * kMarginBytes,
          step, step, kMarginBytes};
}

FailureOr<LiveBuffers> clgpu::findLiveBuffers(func::FuncOp plan) {
  LiveBuffers ranges;
  for (BlockArgument input : plan.getArguments()) {
    if (!isStorable(input.getType()))
      return plan.emitError() << "cannot place " << input.getType();
    ranges[input] = getRequest(input, 0);
  }
  int64_t step = 0;
  for (Operation &op : plan.getOps()) {
    if (auto alloc = dyn_cast<AllocOp>(op))
      ranges[alloc] = getRequest(alloc, step);
    for (Value operand : op.getOperands())
      if (auto *range = ranges.find(operand); range != ranges.end())
        range->second.last = step;
    step += isa<LaunchOp>(op);
  }
  return ranges;
}

LogicalResult clgpu::verifyOffsets(func::FuncOp plan, int64_t arenaBytes) {
  FailureOr<LiveBuffers> buffers = findLiveBuffers(plan);
  if (failed(buffers))
    return failure();
  SmallVector<int64_t> starts;
  for (auto [buffer, request] : *buffers) {
    auto input = dyn_cast<BlockArgument>(buffer);
    IntegerAttr offset =
        input ? plan.getArgAttrOfType<IntegerAttr>(input.getArgNumber(),
                                                   kOffsetAttrName)
              : buffer.getDefiningOp<AllocOp>().getOffsetAttr();
    if (!offset)
      return emitError(buffer.getLoc(),
                       "the buffer has no offset (see clgpu-allocate)");
    if (offset.getInt() < kMarginBytes || offset.getInt() % kMarginBytes ||
        offset.getInt() > arenaBytes - request.size)
      return emitError(buffer.getLoc())
             << "the buffer must lie at a multiple of " << kMarginBytes
             << " bytes, and as far from the arena's ends (see clgpu-allocate)";
    starts.push_back(offset.getInt() - kMarginBytes);
  }
  auto collision = findCollision(llvm::to_vector(buffers->values()), starts);
  if (!collision)
    return success();
  InFlightDiagnostic error =
      emitError(buffers->begin()[collision->second].first.getLoc(),
                "the buffer overlaps another that is alive at the same time "
                "(see clgpu-allocate)");
  error.attachNote(buffers->begin()[collision->first].first.getLoc())
      << "the other buffer";
  return error;
}
