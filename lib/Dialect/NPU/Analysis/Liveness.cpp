//===- Liveness.cpp - When buffers are alive ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/Liveness.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

npu::Liveness::Liveness(func::FuncOp function) {
  llvm::append_range(steps, function.getOps<ComputeOp>());
  // For each buffer and view, the index of its request in its space.
  DenseMap<Value, size_t> indices;
  int64_t step = 0;
  for (Operation &op : function.getOps()) {
    if (auto placed = dyn_cast<PlacedOpInterface>(op)) {
      BufferType type = placed.getBuffer().getType();
      LiveBuffers &buffers = spaces[llvm::to_underlying(type.getSpace())];
      indices[placed.getBuffer()] = buffers.ops.size();
      buffers.ops.push_back(placed);
      int64_t first = isa<InputOp>(op) ? 0 : step;
      Request &request = buffers.requests.emplace_back(
          Request{type.getStorageBytes(), first, first});
      if (type.getSpace() == MemorySpace::Shram)
        request.alignment =
            llvm::PowerOf2Ceil(std::max(request.size, ethosu::kTableSlotBytes));
      continue;
    }
    if (isa<ViewOp, ReinterpretOp>(op)) {
      indices.insert({op.getResult(0), indices.at(op.getOperand(0))});
      continue;
    }
    for (Value operand : op.getOperands()) {
      auto type = dyn_cast<BufferType>(operand.getType());
      if (!type)
        continue;
      Request &request = spaces[llvm::to_underlying(type.getSpace())]
                             .requests[indices.at(operand)];
      request.last = std::max<int64_t>(request.last,
                                       isa<OutputOp>(op) ? steps.size() : step);
    }
    step += isa<ComputeOp>(op);
  }
}
