//===- OpenCL.cpp - From TOSA to OpenCL launches --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/OpenCL.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Target/OpenCL.h"
#include "carina/Transforms/Passes.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

llvm::cl::ValuesClass carina::getPrecisionValues() {
  return llvm::cl::values(
      clEnumValN(Precision::FP32, "fp32", "Keep the model's types"),
      clEnumValN(Precision::FP16, "fp16", "Half floats, with wide sums"));
}

llvm::cl::ValuesClass carina::getWinogradValues() {
  return llvm::cl::values(
      clEnumValN(Winograd::Auto, "auto", "If the package is only for GPUs"),
      clEnumValN(Winograd::On, "on", "Fewer products, but more memory"),
      clEnumValN(Winograd::Off, "off", "Convolve directly"));
}

static void addPlanningPasses(OpPassManager &passes,
                              const OpenCLOptions &options) {
  OpPassManager &model = passes.nest<func::FuncOp>();
  buildSimplifyTosaPipeline(model);
  model.addPass(createConvertTosaToCLGPUPass());
  model.addPass(createFusePass());
  if (options.winograd == Winograd::On ||
      (options.winograd == Winograd::Auto &&
       options.deviceClasses == DeviceClasses::GPU))
    model.addPass(createWinogradPass());
  model.addPass(createSelectMethodsPass({options.transposed}));
  bool isHalf = options.precision == Precision::FP16;
  if (isHalf)
    model.addPass(createNarrowStoragePass());
  model.addPass(createPackWeightsPass());
  passes.addPass(
      createCreatePlansPass({options.deviceClasses, options.tiers, isHalf}));
  passes.addNestedPass<func::FuncOp>(createTilePass({options.family}));
}

static void addKernelPasses(OpPassManager &passes) {
  passes.addPass(createOutlineKernelsPass());
  passes.addPass(createShareKernelsPass());
  passes.addPass(createDedupKernelsPass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createExpandKernelsPass());
  functions.addPass(createAllocatePass());
}

void carina::buildTosaToOpenCLPipeline(OpPassManager &passes,
                                       const OpenCLOptions &options) {
  addPlanningPasses(passes, options);
  addKernelPasses(passes);
}

LogicalResult carina::planForOpenCL(ModuleOp module,
                                    const OpenCLOptions &options,
                                    PassVerifier *verifier) {
  FailureOr<func::FuncOp> entry = getEntryFunction(module);
  if (failed(entry))
    return failure();
  // A call from the entry function is refused, so nothing needs the others.
  for (auto other : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (other != *entry)
      other.erase();

  PassManager passes(module.getContext(), ModuleOp::getOperationName());
  addPlanningPasses(passes, options);
  if (verifier)
    verifier->attachTo(passes);
  return passes.run(module);
}

FailureOr<Package> carina::packagePlans(ModuleOp module,
                                        PassVerifier *verifier) {
  PassManager passes(module.getContext(), ModuleOp::getOperationName());
  addKernelPasses(passes);
  if (verifier)
    verifier->attachTo(passes);
  if (failed(passes.run(module)))
    return failure();
  return translateToPackage(module);
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  using desc = llvm::cl::desc; // NOLINT(readability-identifier-naming)

  Option<Precision> precision{*this, "precision", desc("How to store floats"),
                              llvm::cl::init(Precision::FP32),
                              getPrecisionValues()};
  Option<DeviceClasses> deviceClasses{
      *this, "device-class", desc("The devices to plan for"),
      llvm::cl::init(DeviceClasses::Auto), getDeviceClassesValues()};
  Option<TransposedMethod> transposed{
      *this, "transposed-method",
      desc("The method for transposed convolutions"),
      llvm::cl::init(TransposedMethod::Auto), getTransposedMethodValues()};
  Option<Tiers> tiers{*this, "tiers", desc("The tiers to plan"),
                      llvm::cl::init(Tiers::Both), getTiersValues()};
  Option<GPUFamily> family{*this, "gpu", desc("The GPUs to tile for"),
                           llvm::cl::init(GPUFamily::Auto),
                           getGPUFamilyValues()};
  Option<Winograd> winograd{*this, "winograd", desc("For large 3x3 layers"),
                            llvm::cl::init(Winograd::Auto),
                            getWinogradValues()};
};
} // namespace

void carina::registerOpenCLPipeline() {
  PassPipelineRegistration<PipelineOptions>(
      "tosa-to-opencl-pipeline", "Compiles TOSA to OpenCL kernels and launches",
      [](OpPassManager &passes, const PipelineOptions &options) {
        buildTosaToOpenCLPipeline(passes,
                                  {options.precision, options.deviceClasses,
                                   options.transposed, options.tiers,
                                   options.family, options.winograd});
      });
}
