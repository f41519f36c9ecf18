//===- ShareKernels.cpp - clgpu-share-kernels -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/Instructions.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_SHAREKERNELSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

/// Nothing optimises a table later, so its loops are emptied here. That takes
/// registers, and a kernel that has none to spare goes without.
static std::optional<Table> getTable(func::FuncOp kernel, int64_t lanes) {
  OwningOpRef<func::FuncOp> hoisted = kernel.clone();
  hoisted->walk([](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
  if (std::optional<Table> table = assemble(*hoisted, lanes))
    return table;
  return assemble(kernel, lanes);
}

namespace {
struct ShareKernelsPass
    : carina::clgpu::impl::ShareKernelsPassBase<ShareKernelsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
      if (!plan || plan.getTier() != Tier::Generic)
        continue;
      int64_t lanes = getWidestLanes(plan.getDeviceClass());
      StringAttr evaluator;
      DenseMap<Attribute, std::optional<Table>> tables;
      for (LaunchOp launch : function.getOps<LaunchOp>()) {
        if (launch.getTable())
          continue;
        auto [entry, isNew] = tables.try_emplace(launch.getKernelAttr());
        std::optional<Table> &table = entry->second;
        if (isNew)
          table =
              getTable(symbols.lookup<func::FuncOp>(launch.getKernel()), lanes);
        if (!table)
          continue;
        if (!evaluator)
          evaluator = symbols.insert(
              generateEvaluator(function.getLoc(), plan.getDeviceClass())
                  .release(),
              Block::iterator(function));
        launch.setKernel(evaluator);
        launch.setTable(table->words);
        if (plan.getDeviceClass() == DeviceClass::CPU)
          continue;
        SmallVector<int64_t> grid(launch.getGrid());
        for (auto [size, multiple] : llvm::zip(grid, kEvaluatorGroup))
          size = llvm::divideCeilSigned(size, multiple) * multiple;
        launch.setGrid(grid);
        launch.setGroup(kEvaluatorGroup);
        launch.setLocalBytes(table->registers * lanes *
                             llvm::product_of(kEvaluatorGroup) *
                             int64_t{sizeof(int32_t)});
      }
    }
  }
};
} // namespace
