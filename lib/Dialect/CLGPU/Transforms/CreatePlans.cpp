//===- CreatePlans.cpp - clgpu-create-plans -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/IR/Version.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelDialect.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_CREATEPLANSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

llvm::cl::ValuesClass clgpu::getDeviceClassesValues() {
  return llvm::cl::values(
      clEnumValN(DeviceClasses::Auto, "auto", "A schedule for each class"),
      clEnumValN(DeviceClasses::CPU, "cpu", "Wide tiles for few threads"),
      clEnumValN(DeviceClasses::GPU, "gpu", "Small tiles for many threads"));
}

llvm::cl::ValuesClass clgpu::getTiersValues() {
  return llvm::cl::values(
      clEnumValN(Tiers::Both, "both", "Start at once, then run at full speed"),
      clEnumValN(Tiers::Generic, "generic", "Kernels that all models share"),
      clEnumValN(Tiers::Specialised, "specialised",
                 "Kernels made for the model's layers"));
}

/// Moves the body of `conv` to a map, and leaves it to store its sums.
static void splitBody(ConvOp conv) {
  if (storesBareSums(conv))
    return;
  LayerBuilder builder(conv);
  RankedTensorType type = conv.getType();
  Value sums =
      builder.conv(type.clone(conv.getSumType()), ConvGeometry::get(conv),
                   conv.getInput(), conv.getWeights());
  conv.replaceAllUsesWith(builder.map(type, [&](const Coordinates &at) {
    return builder.inlineRegion(conv.getBody(), at, builder.read(sums, at));
  }));
  conv.erase();
}

static void addPlan(func::FuncOp model, DeviceClass deviceClass, Tier tier,
                    bool half = false, bool dot = false) {
  func::FuncOp plan = model.clone();
  OpBuilder(model).insert(plan);
  plan.setName((model.getName() + "_" + stringifyEnum(deviceClass) + "_" +
                stringifyEnum(tier) + (half ? "_half" : "") +
                (dot ? "_dot" : ""))
                   .str());
  plan->setAttr(kPlanAttrName, PlanAttr::get(model.getContext(), deviceClass,
                                             tier, half, dot));
  if (tier == Tier::Generic)
    for (ConvOp conv : llvm::to_vector(plan.getOps<ConvOp>()))
      splitBody(conv);
}

namespace {
struct CreatePlansPass : clgpu::impl::CreatePlansPassBase<CreatePlansPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyLevel(module, Level::Layers)))
      return signalPassFailure();
    setIrVersion(module);
    SmallVector<func::FuncOp> functions = getEntries(module);
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isPublic())
        functions.push_back(function);
    for (func::FuncOp function : functions) {
      // The plans keep the order of the entries, and say what they compute.
      if (functions.size() > 1) {
        function->moveBefore(module.getBody(), module.getBody()->end());
        function->setAttr(
            kSignatureAttrName,
            StringAttr::get(&getContext(), function.isPublic()
                                               ? getEntryName(function)
                                               : function.getName().str()));
      }
      addPlans(function);
    }
    // Not before, or to `PassVerifier` a plan could pass for an erased model.
    for (func::FuncOp function : functions)
      function.erase();
  }

  void addPlans(func::FuncOp model) const {
    model->removeAttr(kVersionAttrName);
    SmallVector<DeviceClass> classes;
    // A device of neither class is more like a GPU, and takes the first.
    if (deviceClasses != DeviceClasses::CPU)
      classes.push_back(DeviceClass::GPU);
    if (deviceClasses != DeviceClasses::GPU)
      classes.push_back(DeviceClass::CPU);
    for (DeviceClass deviceClass : classes) {
      if (tiers != Tiers::Specialised)
        addPlan(model, deviceClass, Tier::Generic);
      if (tiers == Tiers::Generic)
        continue;
      if (half && llvm::any_of(model.getOps<ConvOp>(), canMultiplyHalves))
        addPlan(model, deviceClass, Tier::Specialised, /*half=*/true);
      if (deviceClass == DeviceClass::GPU &&
          llvm::any_of(model.getOps<ConvOp>(), canUseDotProducts))
        addPlan(model, deviceClass, Tier::Specialised, /*half=*/false,
                /*dot=*/true);
      addPlan(model, deviceClass, Tier::Specialised);
    }
  }
};
} // namespace
