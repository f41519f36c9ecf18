//===- OpenCL.cpp - From TOSA to OpenCL kernels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/OpenCL.h"

#include "RegisterPipeline.h"
#include "carina/Conversion/Passes.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Transforms/Passes.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using enum OpenCLStage;

void carina::addOpenCLPlanningPasses(OpPassManager &passes,
                                     const OpenCLOptions &options) {
  bool isHalf = options.precision != Precision::FP32;
  bool usesWinograd = options.winograd == Winograd::Auto
                          ? options.deviceClasses == DeviceClasses::GPU
                          : options.winograd == Winograd::On;
  if (options.from == Tosa) {
    // It comes first, so that a fallback makes no difference to the rest.
    passes.addPass(createPartitionForCLGPUPass());
    buildNormalizeTosaPipeline(passes);
    if (!options.state.empty())
      passes.addPass(createTieTosaStatePass({options.state}));
    passes.addPass(createOutlineHostFunctionsPass());
  }
  if (options.from <= Layers) {
    OpPassManager &model = passes.nest<func::FuncOp>();
    if (options.from == Tosa) {
      buildSimplifyTosaPipeline(model);
      model.addPass(createConvertTosaToCLGPUPass());
    }
    model.addPass(createFusePass());
    if (usesWinograd)
      model.addPass(createWinogradPass({isHalf}));
    model.addPass(createSelectMethodsPass({options.transposed}));
    model.addPass(createCompressWeightsPass());
    if (isHalf)
      model.addPass(createNarrowStoragePass({options.keptFloat32}));
    model.addPass(createPackWeightsPass());
  }
  if (options.from <= Packed)
    passes.addPass(createCreatePlansPass(
        {options.deviceClasses, options.tiers, isHalf,
         options.precision == Precision::FP16Sums, options.family}));
  if (options.from <= Planned) {
    // Plans that were made here have their families.
    passes.addNestedPass<func::FuncOp>(createTilePass(
        {options.from == Planned ? options.family : GPUFamily::Auto}));
    if (!options.tuningPath.empty())
      passes.addPass(createApplyTuningPass({options.tuningPath}));
    passes.addNestedPass<func::FuncOp>(createStageLayersPass());
  }
}

void carina::addOpenCLKernelPasses(OpPassManager &passes,
                                   const OpenCLOptions &options) {
  if (options.from <= Planned)
    passes.addPass(createOutlineKernelsPass());
  if (options.from <= Launches) {
    passes.addPass(createShareKernelsPass());
    passes.addPass(createAlignAccessesPass());
    passes.addPass(createReadImagesPass());
    passes.addPass(createDedupKernelsPass());
  }
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createExpandKernelsPass());
  functions.addPass(createAllocatePass());
}

void carina::buildTosaToOpenCLPipeline(OpPassManager &passes,
                                       const OpenCLOptions &options) {
  addOpenCLPlanningPasses(passes, options);
  addOpenCLKernelPasses(passes, options);
}

/// As `clgpu-dedup-kernels` names kernels. It would name them anew once they
/// are expanded.
static bool isNamedByContent(StringRef kernel) {
  StringRef hash = kernel.rsplit('_').second;
  return hash.size() == 16 && llvm::all_of(hash, llvm::isHexDigit);
}

/// The least stage at which `op` can be as it is.
static OpenCLStage getStage(Operation *op) {
  if (auto launch = dyn_cast<LaunchOp>(op))
    return isNamedByContent(launch.getKernel()) ? Merged : Launches;
  if (op->hasAttr(kPlanAttrName))
    return Planned;
  if (auto conv = dyn_cast<ConvOp>(op); conv && conv.isPacked())
    return Packed;
  return isa_and_present<CLGPUDialect>(op->getDialect()) ? Layers : Tosa;
}

OpenCLStage carina::findOpenCLStage(ModuleOp module) {
  OpenCLStage stage = Tosa;
  module.walk([&](Operation *op) { stage = std::max(stage, getStage(op)); });
  return stage;
}

void OpenCLOptions::declare(OptionList &list) {
  using llvm::cl::values;
  list.setLastStage(Tosa);
  list.add(
      "state", "INPUT=OUTPUT", "Keep an output as this input of the next run",
      [this](StringRef pair) -> llvm::Error {
        if (!pair.contains('='))
          return OptionList::refuse("state", "INPUT=OUTPUT", pair);
        state.push_back(pair.str());
        return llvm::Error::success();
      },
      Option::Kind::List);

  list.setLastStage(Layers);
  list.addChoice("precision", "How to store floats; fp16 keeps wide sums",
                 precision,
                 values(clEnumValN(Precision::FP32, "fp32", ""),
                        clEnumValN(Precision::FP16, "fp16", ""),
                        clEnumValN(Precision::FP16Sums, "fp16-sums", "")));
  list.add(
      "keep-float32", "N",
      "With fp16, keep the results of these operators in float32",
      [this](StringRef numbers) -> llvm::Error {
        for (StringRef number : llvm::split(numbers, ','))
          if (number.trim().getAsInteger(10, keptFloat32.emplace_back()))
            return OptionList::refuse("keep-float32",
                                      "the numbers of operators", numbers);
        return llvm::Error::success();
      },
      Option::Kind::List);
  list.addChoice("transposed-method",
                 "How OpenCL computes transposed convolutions", transposed,
                 getTransposedMethodValues());
  list.addChoice(
      "winograd",
      "For large 3x3 convolutions; auto is on if only GPUs are planned for",
      winograd,
      values(clEnumValN(Winograd::Auto, "auto", ""),
             clEnumValN(Winograd::On, "on", ""),
             clEnumValN(Winograd::Off, "off", "")));

  list.setLastStage(Packed);
  list.addChoice("device-class", "The OpenCL devices to plan for",
                 deviceClasses, getDeviceClassesValues());
  list.addChoice("tiers", "The OpenCL plans to include", tiers,
                 getTiersValues());

  list.setLastStage(Planned);
  list.addChoice("gpu", "The GPUs to plan for", family, getGPUFamilyValues());
  list.addText("tuning", "FILE", "The tiles that 'carina tune' has found",
               tuningPath);

  list.clearLastStage();
  list.addChoice({"from", ""}, "How far the IR has come already", from,
                 values(clEnumValN(Tosa, "tosa", ""),
                        clEnumValN(Layers, "layers", ""),
                        clEnumValN(Packed, "packed", ""),
                        clEnumValN(Planned, "planned", ""),
                        clEnumValN(Launches, "launches", ""),
                        clEnumValN(Merged, "merged", "")));
}

void carina::registerOpenCLPipeline() {
  registerPipeline("tosa-to-opencl-pipeline",
                   "Compiles TOSA to OpenCL kernels and launches",
                   buildTosaToOpenCLPipeline);
}
