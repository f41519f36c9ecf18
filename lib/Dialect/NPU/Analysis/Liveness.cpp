//===- Liveness.cpp - When buffers are alive ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Analysis/Liveness.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

/// The tensor as which the CPU sees a buffer, if it does.
static Value getTensor(PlacedOpInterface op) {
  if (auto input = dyn_cast<InputOp>(*op))
    return input.getTensor();
  for (Operation *user : op.getBuffer().getUsers())
    if (isa<OutputOp>(user))
      return user->getResult(0);
  return nullptr;
}

npu::Liveness::Liveness(func::FuncOp function) {
  DenseMap<Operation *, int64_t> times;
  for (Operation &op : function.getOps()) {
    times[&op] = std::ssize(steps) - (isa<ComputeOp>(op) && !isStep(&op));
    if (isStep(&op))
      steps.push_back(&op);
  }
  auto extendToUses = [&](Request &request, Value value) {
    // A ring holds nothing after its last band.
    bool isSent = llvm::any_of(value.getUsers(), llvm::IsaPred<SendOp>);
    SmallVector<Value> aliases{value};
    while (!aliases.empty()) {
      for (Operation *user : aliases.pop_back_val().getUsers()) {
        if (isSent && isa<OutputOp>(user))
          continue;
        if (isa<ViewOp, ReinterpretOp, OutputOp>(user))
          aliases.push_back(user->getResult(0));
        else if (!isa<InputOp, AllocOp>(user))
          request.last = std::max(request.last, times.at(user));
      }
    }
  };

  DenseSet<Value> separateTensors = getSeparateTensors(function);
  DenseMap<Value, int> positions;
  for (auto op : function.getOps<PlacedOpInterface>()) {
    BufferType type = op.getBuffer().getType();
    auto input = dyn_cast<InputOp>(*op);
    // An argument has no defining operation, and so gets step 0.
    int64_t first =
        times.lookup(input ? input.getTensor().getDefiningOp() : op);
    // A ring holds nothing before its first band.
    if (input && type.getRollingRows()) {
      first = std::ssize(steps);
      for (Operation *user : input->getUsers())
        first = isa<ReceiveOp>(user) ? std::min(first, times.at(user)) : first;
    }
    Request request{type.getStorageBytes(), first, first};
    extendToUses(request, op.getBuffer());
    if (input)
      extendToUses(request, input.getTensor());
    if (type.getSpace() == MemorySpace::Tables)
      request.alignment = llvm::PowerOf2Ceil(
          std::max(request.size, findAccelerator(function)->tables.slotBytes));

    request.isApart = getStateFill(function) && holdsState(op.getBuffer());

    Value tensor = getTensor(op);
    if (tensor)
      request.alignment = getTensorAlignment(function);
    if (separateTensors.contains(tensor)) {
      separate.ops.push_back(op);
      separate.requests.push_back(
          {request.size, 0, std::ssize(steps), request.alignment});
      continue;
    }

    LiveBuffers &buffers = spaces[llvm::to_underlying(type.getSpace())];
    if (auto alloc = dyn_cast<AllocOp>(*op);
        alloc && positions.contains(alloc.getDonor())) {
      request.donor = positions.at(alloc.getDonor());
      request.overlap = *alloc.getOverlap();
    }
    positions[op.getBuffer()] = int(buffers.ops.size());
    buffers.ops.push_back(op);
    buffers.requests.push_back(request);
  }
}
