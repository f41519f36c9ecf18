//===- SetTarget.cpp - Describes the hardware on the module ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/EthosU/SystemChoice.h"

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
  LogicalResult describeInterface(func::FuncOp function);

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(refuseDialects(module, {"clgpu"}, "TOSA or the npu dialect")) ||
        failed(setTarget(module)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      if (failed(describeInterface(function)))
        return signalPassFailure();
    module->setAttr(kVersionAttrName,
                    Builder(module).getI64IntegerAttr(kIrVersion));
  }
};
} // namespace

/// Blocks, encodings and commands are right only for the target that they were
/// made for.
static bool isScheduled(Operation *root) {
  WalkResult walk = root->walk([](Operation *op) {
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
  auto old = module->getAttrOfType<TargetAttr>(kTargetAttrName);
  if (accelerator.empty() && !old)
    return refuse("the 'accelerator' option is needed, such as ethos-u55-128");
  const Accelerator *hardware = accelerator.empty()
                                    ? &old.getHardware()
                                    : Accelerator::fromName(accelerator);
  if (!hardware)
    return refuse("unknown accelerator '" + accelerator + "'");

  std::optional<System> recorded;
  if (old && &old.getHardware() == hardware)
    recorded = old.getSystem();
  std::vector<std::string> warnings;
  llvm::Expected<System> system =
      SystemChoice{*configs, systemConfig, memoryMode}.resolve(
          *hardware, recorded, &warnings);
  for (const std::string &warning : warnings)
    emitWarning(module.getLoc(), warning);
  if (!system)
    return refuse(toString(system.takeError()));
  // The sizes below only guide the plan.
  if (old && isScheduled(module)) {
    if (recorded && (arenaCacheSize >= 0 || sramLimit >= 0))
      system->arenaCacheBytes = recorded->arenaCacheBytes;
    return recorded == *system
               ? success()
               : refuse("the module is scheduled for another target");
  }

  if (arenaCacheSize >= 0)
    system->arenaCacheBytes = arenaCacheSize;
  // The file records how much fast memory the driver has.
  if (system->hasDedicatedSram() && system->arenaCacheBytes)
    system->arenaCacheBytes =
        std::max<int64_t>(*system->arenaCacheBytes, sramLimit);

  if (recorded != *system)
    module->setAttr(kTargetAttrName,
                    TargetAttr::get(&getContext(), *hardware, *system));
  return success();
}

LogicalResult SetTargetPass::describeInterface(func::FuncOp function) {
  Builder builder(function);
  NamedAttrList changes;
  if (tensorAlignment && tensorAlignment != getTensorAlignment(function))
    changes.set(kTensorAlignmentAttrName,
                builder.getI64IntegerAttr(tensorAlignment));
  if (separateIo && !function->hasAttr(kSeparateIoAttrName))
    changes.set(kSeparateIoAttrName, builder.getDenseI64ArrayAttr({}));
  // A variable tensor belongs to one subgraph.
  if ((resourceVariables || sharesState(function)) &&
      !function->hasAttr(kResourceVariablesAttrName))
    changes.set(kResourceVariablesAttrName, builder.getUnitAttr());

  for (NamedAttribute change : changes) {
    if (isScheduled(function))
      return emitError(function.getLoc())
             << "the function is scheduled already, so '"
             << change.getName().strref() << "' cannot change";
    function->setAttr(change.getName(), change.getValue());
  }
  return success();
}
