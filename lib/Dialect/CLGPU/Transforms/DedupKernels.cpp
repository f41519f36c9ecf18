//===- DedupKernels.cpp - clgpu-dedup-kernels -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/xxhash.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_DEDUPKERNELSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

/// Renames a kernel to the first word of its name, and prints it.
static std::string getText(func::FuncOp kernel) {
  kernel.setName(kernel.getName().split('_').first);
  std::string text;
  llvm::raw_string_ostream stream(text);
  kernel.print(
      stream,
      OpPrintingFlags().useLocalScope().assumeVerified().enableDebugInfo(
          false));
  return text;
}

namespace {
struct DedupKernelsPass
    : carina::clgpu::impl::DedupKernelsPassBase<DedupKernelsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    ModuleOp module = getOperation();
    llvm::StringMap<SmallVector<LaunchOp>> launches;
    for (auto function : module.getOps<func::FuncOp>())
      for (LaunchOp launch : function.getOps<LaunchOp>())
        launches[launch.getKernel()].push_back(launch);

    llvm::StringMap<StringAttr> names;
    for (auto kernel :
         llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
      if (!kernel->hasAttr(kKernelAttrName))
        continue;
      SmallVector<LaunchOp> users = launches.lookup(kernel.getName());
      if (users.empty()) {
        kernel.erase();
        continue;
      }
      auto [entry, isNew] = names.try_emplace(getText(kernel));
      if (isNew) {
        kernel.setName((kernel.getName() + "_" +
                        llvm::utohexstr(llvm::xxh3_64bits(entry->first()),
                                        /*LowerCase=*/true, /*Width=*/16))
                           .str());
        entry->second = kernel.getNameAttr();
      } else {
        kernel.erase();
      }
      for (LaunchOp launch : users)
        launch.setKernel(entry->second);
    }
  }
};
} // namespace
