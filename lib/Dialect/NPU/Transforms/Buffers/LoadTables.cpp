//===- LoadTables.cpp - Loads tables ahead of their use -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "LoadTables.h"

#include "carina/Dialect/NPU/Analysis/Liveness.h"
#include "carina/Dialect/NPU/Planning/Plan.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

void npu::moveToFront(Value constant) {
  Operation *op = constant.getDefiningOp();
  op->moveBefore(&op->getBlock()->front());
  if (auto view = dyn_cast<ViewOp>(op))
    moveToFront(view.getSource());
}

/// The transfer from the constants that fills a slot at once, or null.
static DmaOp findLoad(Operation *slot) {
  auto load = dyn_cast_if_present<DmaOp>(slot->getNextNode());
  return load && load.getDestination() == slot->getResult(0) &&
                 load.getSource().getDefiningOp<ConstantOp>()
             ? load
             : nullptr;
}

void npu::loadTablesEarly(func::FuncOp function, const TableMemory &memory) {
  npu::Liveness liveness(function);
  ArrayRef<Operation *> steps = liveness.getSteps();
  const LiveBuffers &tables = liveness.getBuffers(MemorySpace::Tables);
  std::vector<int64_t> liveBytes = countLiveBytes(tables.requests);
  auto usesNoTable = [&](int64_t step) {
    auto compute = dyn_cast<ComputeOp>(steps[step]);
    return compute && llvm::none_of(compute.getChain(), [](ComputeOp member) {
             return member.getTable();
           });
  };

  // A slot that is alive during the operation before its load shares no byte
  // with that one's table, so the load need not wait.
  std::vector<Request> apart = tables.requests;
  for (auto [slot, request] : llvm::zip_equal(tables.ops, apart)) {
    DmaOp load = findLoad(slot);
    int64_t use = request.first;
    if (!load || use == 0 || use >= std::ssize(steps) ||
        !isa<ComputeOp>(steps[use - 1]))
      continue;
    // Elementwise operations can be too short to hide it, and read no weights
    // that it would hold up.
    constexpr int64_t kLongestLead = 8;
    int64_t earliest = use;
    for (; earliest > std::max<int64_t>(use - kLongestLead, 0); --earliest) {
      auto before = dyn_cast<ComputeOp>(steps[earliest - 1]);
      if (!before || !ethosu::isElementwise(before.getKind()))
        break;
    }
    earliest = std::clamp<int64_t>(use - kTableLead, 0, earliest);
    while (request.first > earliest && usesNoTable(request.first - 1))
      --request.first;
    if (request.first < use) {
      moveToFront(load.getSource());
      slot->moveAfter(cast<ComputeOp>(steps[request.first]).getChain().back());
      load->moveAfter(slot);
    } else {
      --request.first;
    }
    if (liveBytes[request.first] + request.size > memory.bytes)
      ++request.first;
    for (int64_t step : llvm::seq(request.first, use))
      liveBytes[step] += request.size;
  }
  if (allocate(apart, memory.bytes).size > memory.bytes)
    return;
  for (auto [slot, request] : llvm::zip_equal(tables.ops, apart))
    if (request.first < std::ssize(steps) &&
        steps[request.first]->isBeforeInBlock(slot))
      slot->moveBefore(steps[request.first]);
}
