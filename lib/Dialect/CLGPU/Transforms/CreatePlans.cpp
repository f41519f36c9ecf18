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

#include "llvm/ADT/SetVector.h"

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

static void addPlan(func::FuncOp model, PlanAttr attr) {
  func::FuncOp plan = model.clone();
  OpBuilder(model).insert(plan);
  std::string name =
      (model.getName() + "_" + stringifyEnum(attr.getDeviceClass()) + "_" +
       stringifyEnum(attr.getTier()))
          .str();
  for (auto [isPresent, word] :
       {std::pair(!attr.getFamily().empty(), attr.getFamily()),
        {attr.getHalf(), "half"},
        {attr.getDot(), "dot"},
        {attr.getImages(), "images"},
        {attr.getMatrices(), "matrices"},
        {attr.getSubGroups(), "sub_groups"}})
    if (isPresent)
      name += ("_" + word).str();
  plan.setName(name);
  plan->setAttr(kPlanAttrName, attr);
  if (attr.getTier() == Tier::Generic)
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
        addPlan(model,
                getPlain(model.getContext(), deviceClass, Tier::Generic, ""));
      if (tiers != Tiers::Generic)
        for (PlanAttr plan : listSpecialised(model, deviceClass))
          addPlan(model, plan);
    }
  }

  static PlanAttr getPlain(MLIRContext *context, DeviceClass deviceClass,
                           Tier tier, StringRef family) {
    return PlanAttr::get(context, deviceClass, tier, /*half=*/false,
                         /*dot=*/false, /*halfSums=*/false, /*images=*/false,
                         /*matrices=*/false, /*subGroups=*/false, family);
  }

  SmallVector<PlanAttr> listSpecialised(func::FuncOp model,
                                        DeviceClass deviceClass) const {
    auto convs = model.getOps<ConvOp>();
    bool sumsHalves = half && halfSums && llvm::any_of(convs, canSumHalves);
    bool usesHalves =
        sumsHalves || (half && llvm::any_of(convs, canMultiplyHalves));
    bool usesDots = deviceClass == DeviceClass::GPU &&
                    llvm::any_of(convs, canUseDotProducts);
    llvm::SmallSetVector<PlanAttr, 4> plans;
    auto addBest = [&](StringRef name, bool images, bool matrices = false,
                       bool subGroups = false) {
      plans.insert(PlanAttr::get(
          model.getContext(), deviceClass, Tier::Specialised, usesHalves,
          usesDots, sumsHalves, images, matrices, subGroups, name));
    };
    auto addPlain = [&](StringRef name) {
      plans.insert(
          getPlain(model.getContext(), deviceClass, Tier::Specialised, name));
    };
    if (deviceClass == DeviceClass::CPU) {
      if (!convs.empty()) {
        addBest(kNarrowCPUs, /*images=*/false);
        addPlain(kNarrowCPUs);
      }
      addBest("", /*images=*/false);
      addPlain("");
      return plans.takeVector();
    }
    for (GPUFamily other : kGPUFamilies)
      if (const GPUDescription &gpu = getGPUDescription(other);
          family == GPUFamily::Auto && gpu.isMobile)
        addBest(getPlanFamily(other), gpu.readsImages);
    // Only for one family, since each of these plans makes the package larger.
    const GPUDescription &own = getGPUDescription(family);
    bool subGroups = own.hasSubGroups &&
                     llvm::any_of(model.getOps<ReduceOp>(), canUseSubGroups);
    if (own.multipliesMatrices && llvm::any_of(convs, canMultiplyMatrices))
      addBest(getPlanFamily(family), own.readsImages, /*matrices=*/true,
              subGroups);
    addBest(getPlanFamily(family), own.readsImages, /*matrices=*/false,
            subGroups);
    addBest(getPlanFamily(family), own.readsImages);
    addPlain(getPlanFamily(family));
    return plans.takeVector();
  }
};
} // namespace
