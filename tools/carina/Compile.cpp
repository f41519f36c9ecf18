//===- Compile.cpp - carina compile ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "CompileOpenCL.h"
#include "ShapeOptions.h"

#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Import/LoadModel.h"
#include "carina/Pipelines/Explore.h"
#include "carina/Report/Report.h"
#include "carina/Support/Files.h"

#include "llvm/Support/FileSystem.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command command("compile", "Compile a TFLite or TOSA model", run);
static cl::opt<std::string> modelPath(cl::Positional, cl::Required,
                                      cl::desc("MODEL"), cl::sub(command));
static cl::opt<std::string> outputPath("o", cl::value_desc("FILE"),
                                       cl::desc("Where to write the result"),
                                       cl::sub(command),
                                       cl::cat(getCategory()));
static cl::opt<std::string>
    target("target", cl::Required, cl::value_desc("NAME"),
           cl::desc("opencl, or an accelerator such as ethos-u55-128"),
           cl::sub(command), cl::cat(getCategory()));
static SystemOptions systemOptions(command);
static cl::opt<npu::Objective>
    objective("optimise", cl::desc("What to minimise (default: Performance)"),
              cl::init(npu::Objective::Performance), npu::getObjectiveValues(),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<unsigned long long>
    sramLimit("sram-limit", cl::value_desc("BYTES"),
              cl::desc("Fail rather than use more SRAM than this"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> noCascades("no-cascades",
                                cl::desc("Run every layer as a whole"),
                                cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool>
    noDoubleBuffering("no-double-buffering",
                      cl::desc("Keep one SRAM buffer for a layer's weights"),
                      cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool>
    noScalePromotion("no-scale-promotion",
                     cl::desc("Keep biases and scales among the constants"),
                     cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool>
    noOverlap("no-overlap",
              cl::desc("Keep each layer's result apart from its input"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> explore(
    "explore",
    cl::desc("List the trade-off between SRAM and cycles; -o is then optional"),
    cl::sub(command), cl::cat(getCategory()));
static OpenCLTarget openCL(command);
static ShapeOptions inputShapes(command);

static npu::PlannerOptions getPlannerOptions() {
  npu::PlannerOptions options{objective,         std::nullopt,
                              !noCascades,       !noDoubleBuffering,
                              !noScalePromotion, !noOverlap};
  if (sramLimit.getNumOccurrences())
    options.sramLimit = std::min<uint64_t>(sramLimit, INT64_MAX);
  return options;
}

static llvm::raw_ostream &getTextStream() {
  return outputPath == "-" ? llvm::errs() : llvm::outs();
}

static ExitStatus write(const CompiledFile &file,
                        const ethosu::System &system) {
  llvm::Expected<std::vector<uint8_t>> bytes = writeCompiledFile(file);
  if (!bytes)
    return refuse(modelPath, bytes.takeError());
  llvm::Expected<Report> report = makeReport(file, system, bytes->size());
  if (!report)
    return refuse(modelPath, report.takeError());
  if (llvm::Error error = writeFile(outputPath, *bytes))
    return refuse(std::move(error));
  report->printSummary(getTextStream());
  return ExitStatus::Success;
}

/// Loads the model and hands it to `compile`.
static ExitStatus
withModel(decltype(loadModel) load,
          llvm::function_ref<ExitStatus(mlir::ModuleOp)> compile) {
  llvm::Expected<std::vector<uint8_t>> source = readFile(modelPath);
  if (!source)
    return refuse(source.takeError());
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  mlir::OwningOpRef<mlir::ModuleOp> module =
      load(*source, modelPath, context.get(), inputShapes);
  return module ? compile(*module) : ExitStatus::Refused;
}

/// An option that was given, but is for the other kind of target.
static const cl::Option *findForeignOption(bool isOpenCL) {
  for (const auto &[name, option] : command.OptionsMap)
    if (option->getNumOccurrences() && option != &target &&
        option != &outputPath && name != inputShapes.ArgStr &&
        openCL.owns(*option) != isOpenCL)
      return option;
  return nullptr;
}

static ExitStatus run() {
  bool isOpenCL = target == OpenCLTarget::kName;
  const ethosu::Accelerator *accelerator =
      ethosu::Accelerator::fromName(target);
  if (!accelerator && !isOpenCL) {
    auto names = llvm::map_range(ethosu::Accelerator::all(),
                                 [](auto &known) { return known.name; });
    return refuseUsage("unknown target '" + target + "'; the targets are " +
                       llvm::join(names, ", ") + ", " + OpenCLTarget::kName);
  }
  if (const cl::Option *option = findForeignOption(isOpenCL))
    return refuseUsage("--" + option->ArgStr +
                       " does not apply to the target " + target);
  if (outputPath.empty() && !explore)
    return refuseUsage("say where to write the result, with -o FILE");
  if (llvm::sys::fs::equivalent(modelPath, outputPath))
    return refuseUsage("the result would overwrite the model, " + modelPath);
  if (isOpenCL)
    return withModel(loadModel, [](mlir::ModuleOp module) {
      return openCL.compile(module, modelPath, outputPath);
    });

  llvm::Expected<ethosu::System> system = systemOptions.resolve(*accelerator);
  if (!system)
    return refuse(system.takeError());
  return withModel(loadModelForEthosU, [&](mlir::ModuleOp module) {
    if (explore) {
      auto curve =
          exploreTradeOffs(module, *accelerator, *system, getPlannerOptions());
      if (failed(curve))
        return ExitStatus::Refused;
      printTradeOffs(*curve, getTextStream());
      if (outputPath.empty())
        return ExitStatus::Success;
    }
    mlir::FailureOr<CompiledFile> file =
        compileToEthosU(module, *accelerator, *system, getPlannerOptions());
    return failed(file) ? ExitStatus::Refused : write(*file, *system);
  });
}
