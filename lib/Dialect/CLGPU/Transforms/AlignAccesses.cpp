//===- AlignAccesses.cpp - clgpu-align-accesses ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Alignment.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

namespace carina::clgpu {
#define GEN_PASS_DEF_ALIGNACCESSESPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Every buffer and constant begins at a multiple of `kMarginBytes`.
static void alignArguments(func::FuncOp kernel, ArrayRef<LaunchOp> launches) {
  for (unsigned index : llvm::seq(kernel.getNumArguments())) {
    int64_t bytes = kAccessBytes;
    for (LaunchOp launch : launches)
      bytes = std::gcd(
          bytes, launch.getStarts()[index] *
                     getStorageBytes(launch.getBuffers()[index].getType()));
    kernel.setArgAttr(index, kAlignmentAttrName,
                      Builder(kernel).getI64IntegerAttr(bytes));
  }
}

static void markAccesses(func::FuncOp kernel) {
  Alignment alignment(kernel);
  auto isAligned = [&](TypedValue<PointerType> pointer, Value index,
                       Type value) {
    auto vector = dyn_cast<VectorType>(value);
    return vector && !isa<VectorType>(index.getType()) &&
           alignment.get(pointer, index) >=
               vector.getNumElements() *
                   getStorageBytes(pointer.getType().getElementType());
  };
  kernel.walk([&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      load.setAligned(
          isAligned(load.getPointer(), load.getIndex(), load.getType()));
    else if (auto store = dyn_cast<StoreOp>(op))
      store.setAligned(!store.getCount() &&
                       isAligned(store.getPointer(), store.getIndex(),
                                 store.getValue().getType()));
  });
}

namespace {
struct AlignAccessesPass
    : clgpu::impl::AlignAccessesPassBase<AlignAccessesPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    llvm::MapVector<StringAttr, SmallVector<LaunchOp>> launches;
    DenseSet<StringAttr> onGPUs;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (LaunchOp launch : function.getOps<LaunchOp>()) {
        auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
        launches[launch.getKernelAttr().getAttr()].push_back(launch);
        if (plan && findGPU(plan))
          onGPUs.insert(launch.getKernelAttr().getAttr());
      }
    }
    SymbolTable symbols(getOperation());
    for (auto &[name, users] : launches) {
      auto kernel = symbols.lookup<func::FuncOp>(name);
      if (!onGPUs.contains(name) || llvm::any_of(users, [](LaunchOp launch) {
            return launch.getTable() || launch.getLocalBytes();
          }))
        continue;
      alignArguments(kernel, users);
      markAccesses(kernel);
    }
  }
};
} // namespace
