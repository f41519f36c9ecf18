//===- SetTarget.cpp - Describes the hardware on the module ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Support/Files.h"

namespace carina::npu {
#define GEN_PASS_DEF_SETTARGETPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
struct SetTargetPass : npu::impl::SetTargetPassBase<SetTargetPass> {
  using Base::Base;

  LogicalResult setTarget(ModuleOp module);

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(refuseDialects(module, {"clgpu"}, "TOSA or the npu dialect")) ||
        failed(setTarget(module)))
      return signalPassFailure();
    module->setAttr(kVersionAttrName,
                    Builder(module).getI64IntegerAttr(kIrVersion));
  }
};
} // namespace

/// Blocks, encodings and commands are right only for the target that they were
/// made for.
static bool isScheduled(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) {
    auto pass = dyn_cast<PassOp>(op);
    return isa<ComputeOp, ProgramOp>(op) || (pass && pass.getScheduleAttr())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

LogicalResult SetTargetPass::setTarget(ModuleOp module) {
  auto refuse = [&](const Twine &message) -> LogicalResult {
    return emitError(module.getLoc(), message);
  };
  if (accelerator.empty()) {
    if (module->hasAttr(kTargetAttrName) && configs.empty() &&
        systemConfig.empty() && memoryMode.empty())
      return success();
    return refuse("the 'accelerator' option is needed, such as ethos-u55-128");
  }
  const Accelerator *hardware = Accelerator::fromName(accelerator);
  if (!hardware)
    return refuse("unknown accelerator '" + accelerator + "'");

  std::vector<ConfigFile> files;
  for (const std::string &path : configs) {
    llvm::Expected<std::vector<uint8_t>> text = readFile(path);
    if (!text)
      return refuse(toString(text.takeError()));
    files.push_back({path, {text->begin(), text->end()}});
  }
  std::vector<std::string> warnings;
  llvm::Expected<System> system =
      resolveSystem(*hardware, systemConfig, memoryMode, files, &warnings);
  for (const std::string &warning : warnings)
    emitWarning(module.getLoc(), warning);
  if (!system)
    return refuse(toString(system.takeError()));
  auto target = TargetAttr::get(&getContext(), *hardware, *system);
  if (Attribute old = module->getAttr(kTargetAttrName);
      old && old != target && isScheduled(module))
    return refuse("the module is scheduled for another target");
  module->setAttr(kTargetAttrName, target);
  return success();
}
