//===- EthosU.cpp - From TOSA to Ethos-U commands -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/EthosU.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Target/EthosU.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

/// From the graph level to commands.
static void addLoweringPasses(OpPassManager &function,
                              const PlannerOptions &options) {
  function.addPass(createOrderOperatorsPass());
  function.addPass(createReformulatePass());
  function.addPass(createPackPassesPass());
  function.addPass(createPlanPass(
      {options.objective, options.sramLimit.value_or(-1), options.cascade,
       options.doubleBuffer, options.promoteScales, options.overlap}));
  function.addPass(createFormCascadesPass());
  function.addPass(createEncodeWeightsPass());
  function.addPass(createBufferizePass());
  function.addPass(createDoubleBufferPass());
  if (options.promoteScales)
    function.addPass(createPromoteScalesPass());
  if (options.doubleBuffer)
    function.addPass(createPrefetchWeightsPass({options.promoteScales}));
  function.addPass(createAllocatePass());
  function.addPass(createLowerToCommandsPass());
}

void carina::buildTosaToEthosUPipeline(OpPassManager &passes,
                                       const PlannerOptions &options) {
  passes.addPass(createSymbolDCEPass());
  OpPassManager &function = passes.nest<func::FuncOp>();
  buildSimplifyTosaPipeline(function);
  function.addPass(createConvertTosaToNPUPass());
  addLoweringPasses(function, options);
}

LogicalResult carina::refuseFloatModel(Location loc) {
  return emitError(loc)
         << "the model computes with floats, but an Ethos-U has only integers; "
            "quantise the model to int8, its inputs and outputs included, or "
            "compile it with --target opencl";
}

/// Refuses float TOSA as a whole, which says more than refusing each operation.
static LogicalResult checkIsQuantized(func::FuncOp function) {
  auto isFloat = [](Type type) {
    return isa<FloatType>(getElementTypeOrSelf(type));
  };
  for (Operation &op : function.getOps())
    if (isa<tosa::TosaOp>(op) && !isa<tosa::CustomOp>(op) &&
        llvm::any_of(op.getOperandTypes(), isFloat))
      return refuseFloatModel(op.getLoc());
  return success();
}

FailureOr<CompiledFile>
carina::compileToEthosU(ModuleOp module, const ethosu::Accelerator &accelerator,
                        const ethosu::System &system,
                        const PlannerOptions &options, PassVerifier *verifier) {
  FailureOr<func::FuncOp> entry = getEntryFunction(module);
  if (failed(entry))
    return failure();
  // `loadModelForEthosU` converts a TFLite model, to find its CPU operators.
  bool isConverted =
      llvm::any_of(entry->getOps(),
                   [](Operation &op) {
                     return isa_and_present<NPUDialect>(op.getDialect());
                   }) &&
      entry->getOps<tosa::TosaOp>().empty();
  // Floats between 8-bit values may turn out to be a table.
  auto simplify = PassManager::on<func::FuncOp>(module.getContext());
  buildSimplifyTosaPipeline(simplify);
  if (verifier)
    verifier->attachTo(simplify);
  if ((!isConverted && failed(simplify.run(*entry))) ||
      failed(checkIsQuantized(*entry)))
    return failure();
  for (auto other : module.getOps<func::FuncOp>())
    other.setVisibility(other == *entry ? SymbolTable::Visibility::Public
                                        : SymbolTable::Visibility::Private);

  MLIRContext *context = module.getContext();
  context->loadDialect<NPUDialect>();
  module->setAttr(kTargetAttrName,
                  TargetAttr::get(context, accelerator, system));
  PassManager passes(context, ModuleOp::getOperationName());
  if (isConverted)
    addLoweringPasses(passes.nest<func::FuncOp>(), options);
  else
    buildTosaToEthosUPipeline(passes, options);
  if (verifier)
    verifier->attachTo(passes);
  if (failed(passes.run(module)))
    return failure();
  return translateToEthosU(module);
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  using desc = llvm::cl::desc; // NOLINT(readability-identifier-naming)

  Option<std::string> accelerator{
      *this, "accelerator", desc("Needed unless the module has an npu.target")};
  ListOption<std::string> configs{*this, "config", desc(".ini files to read")};
  Option<std::string> systemConfig{*this, "system-config",
                                   desc("The name of a system configuration")};
  Option<std::string> memoryMode{*this, "memory-mode",
                                 desc("The name of a memory mode")};
  Option<Objective> objective{*this, "optimise", desc("What to minimise"),
                              llvm::cl::init(Objective::Performance),
                              getObjectiveValues()};
  Option<int64_t> sramLimit{*this, "sram-limit",
                            desc("The most bytes of SRAM to use"),
                            llvm::cl::init(-1)};
  Option<bool> cascade{*this, "cascade", desc("Allow cascades"),
                       llvm::cl::init(true)};
  Option<bool> doubleBuffer{*this, "double-buffer",
                            desc("Overlap transfers with computation"),
                            llvm::cl::init(true)};
  Option<bool> promoteScales{*this, "promote-scales",
                             desc("Move scales to SRAM where they fit"),
                             llvm::cl::init(true)};
  Option<bool> overlap{*this, "overlap",
                       desc("Let stripes overwrite consumed input"),
                       llvm::cl::init(true)};
};
} // namespace

static void buildFromOptions(OpPassManager &passes,
                             const PipelineOptions &options) {
  passes.addPass(createSetTargetPass(
      {options.accelerator, llvm::to_vector(options.configs),
       options.systemConfig, options.memoryMode}));
  PlannerOptions planner{options.objective,     std::nullopt,
                         options.cascade,       options.doubleBuffer,
                         options.promoteScales, options.overlap};
  if (options.sramLimit >= 0)
    planner.sramLimit = options.sramLimit;
  buildTosaToEthosUPipeline(passes, planner);
}

void carina::registerEthosUPipeline() {
  PassPipelineRegistration<PipelineOptions>(
      "tosa-to-ethosu-pipeline", "Compiles TOSA to Ethos-U command streams",
      buildFromOptions);
}
