//===- Compile.cpp - From a model's bytes to a compiled file's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "Delegation.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"

#include "carina/Dialect/Model/Fallback.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Resources.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Formats/Firmware.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/TFLite.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Report/PackageReport.h"
#include "carina/Report/Page.h"
#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"
#include "carina/Target/EthosU.h"
#include "carina/Target/OpenCL.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace carina;
using llvm::Error;

/// As the user wrote them, and so not counting constants. Lowered IR has none.
static int64_t countOperators(ArrayRef<uint8_t> model, ModuleOp module,
                              StringRef entry) {
  if (auto source = llvm::expectedToOptional(tflite::readModel(model))) {
    std::vector<tflite::Entry> entries = getEntries(**source);
    if (auto picked = std::ranges::find(
            entries, entry, [](auto &known) { return StringRef(known.name); });
        picked != entries.end() && entries.size() > 1)
      return countOperators(
          cantFail(tflite::extractSubgraph(model, picked->subgraph)), module,
          "");
    return llvm::sum_of(llvm::map_range(
        *(*source)->subgraphs(), [](const tflite::SubGraph *graph) {
          return tflite::getSize(graph->operators());
        }));
  }
  if (findLoweredOperation(module))
    return 0;
  int64_t count = 0;
  module.walk([&](Operation *op) {
    count += op->getNumOperands() && op->getNumResults();
  });
  return count;
}

/// Also replaces several `graphs` by all that the file has.
static Error serialise(Compilation &result, std::vector<CompiledFile> &graphs,
                       const CompileOptions &options) {
  for (CompiledFile &graph : graphs)
    for (FileOperator &op : graph.operators)
      if (op.program)
        op.program->payloadVersion = options.payloadVersion;
  CompiledFile &file = graphs.front();
  if (graphs.size() > 1 && options.getFormat() == OutputFormat::TFLite) {
    if (Error error = writeCompiledGraphs(graphs, options.hasDebugInfo)
                          .moveInto(result.bytes))
      return error;
    return completeGraphs(graphs);
  }
  if (options.getFormat() == OutputFormat::TFLite)
    return writeCompiledFile(file, options.hasDebugInfo).moveInto(result.bytes);
  // The other formats hold only a program.
  file.source.clear();
  if (options.getFormat() == OutputFormat::Raw)
    return writeRawFile(file).moveInto(result.bytes);
  llvm::Expected<CSources> sources = writeCSources(file, options.stem);
  if (!sources)
    return sources.takeError();
  result.bytes = llvm::arrayRefFromStringRef(sources->source);
  result.header = std::move(sources->header);
  return Error::success();
}

static void warnOfLateOptions(ModuleOp module, StringRef name,
                              const CompileOptions &options, int stage) {
  for (const auto &[flag, lastStage] : options.given)
    if (stage > lastStage)
      emitWarning(FileLineColLoc::get(module.getContext(), name, 0, 0))
          << "--" << flag
          << " cannot change what earlier passes have made of this IR";
}

namespace {
/// A context keeps its resources, so each new layout of the weights would add a
/// copy. This frees the old ones, for a module that is its context's only IR.
class ResourceCollector : public PassInstrumentation {
public:
  explicit ResourceCollector(ModuleOp module) : module(module) {}

  void runAfterPass(Pass *, Operation *) override {
    size_t count = countResources(module.getContext());
    if (count != std::exchange(seen, count))
      releaseUnusedResources(module);
  }

private:
  ModuleOp module;
  size_t seen = 0;
};
} // namespace

static LogicalResult runPasses(ModuleOp module, const CompileOptions &options,
                               function_ref<void(OpPassManager &)> build) {
  PassVerifier verifier;
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  build(passes);
  if (options.isOpenCL)
    passes.addInstrumentation(std::make_unique<ResourceCollector>(module));
  if (options.verifiesPasses)
    verifier.attachTo(passes);
  return passes.run(module);
}

static FailureOr<Compilation> compileForEthosU(ModuleOp module,
                                               int64_t operators,
                                               StringRef name,
                                               const CompileOptions &options) {
  auto refuse = [&](Error error) -> LogicalResult {
    return emitError(FileLineColLoc::get(module.getContext(), name, 0, 0))
           << toString(std::move(error));
  };
  std::vector<std::string> entries = getEntryNames(module);
  if (entries.size() > 1 && options.getFormat() != OutputFormat::TFLite)
    return refuse(
        makeError("the output format '{0}' holds one entry, but the "
                  "model has {1}; pick one with --entry",
                  options.getFormat() == OutputFormat::Raw ? "raw" : "c",
                  listEntries(entries)));
  EthosUOptions pipeline = options.ethosU;
  pipeline.from = findEthosUStage(module);
  warnOfLateOptions(module, name, options, int(pipeline.from));
  bool isPlanned = pipeline.from >= EthosUStage::Scheduled;
  if (isPlanned && options.explores)
    return refuse(makeError("--explore needs IR that has no plan yet"));

  bool needsCurve = !isPlanned && (options.explores || options.writesPage);
  OwningOpRef<ModuleOp> copy = needsCurve ? module.clone() : nullptr;
  if (failed(runPasses(module, options, [&](OpPassManager &passes) {
        buildTosaToEthosUPipeline(passes, pipeline);
      })))
    return failure();
  Compilation result;
  FailureOr<std::vector<CompiledFile>> graphs = translateToEthosUGraphs(module);
  if (failed(graphs))
    return failure();
  graphs->front().origins->sourceOperators += operators;
  if (Error error = serialise(result, *graphs, options))
    return refuse(std::move(error));
  if (Error error =
          makeReport(
              *graphs, *graphs->front().system, std::ssize(result.bytes),
              {.timings = options.needsCycles ? Timings::Both : Timings::Rough})
              .moveInto(result.report))
    return refuse(std::move(error));
  if (graphs->size() == 1)
    result.file = std::move(graphs->front());
  Report &report = *result.report;
  if (entries.size() > 1)
    emitWarning(FileLineColLoc::get(module.getContext(), name, 0, 0))
        << "the file has the entries " << listEntries(entries)
        << ", but TFLite Micro plans and runs only a first one; for it, "
           "compile each with --entry";
  if (int64_t limit = pipeline.plan.sramLimit; limit >= 0) {
    report.sramLimit = limit;
    if (report.getSramBytes() > limit)
      return refuse(
          makeError("the plan in this IR takes {0} bytes of SRAM, more than "
                    "the --sram-limit of {1}",
                    report.getSramBytes(), limit));
  }
  report.needsInterpreter = options.getFormat() == OutputFormat::TFLite;
  llvm::raw_string_ostream summary(result.summary);
  report.printSummary(summary);
  result.json = llvm::formatv("{0:2}\n", llvm::json::Value(report.toJson()));
  if (!needsCurve && !options.writesPage)
    return result;

  if (needsCurve) {
    auto curve =
        exploreTradeOffs(*copy, pipeline, report.getSramBytes() + kSramStep);
    if (failed(curve))
      return failure();
    result.curve = std::move(*curve);
  }
  auto analysis =
      Analysis::create(result.file ? *result.file : joinGraphs(*graphs), report,
                       llvm::sys::path::filename(name), result.curve);
  if (!analysis)
    return refuse(analysis.takeError());
  result.json = llvm::formatv("{0:2}\n", llvm::json::Value(analysis->toJson()));
  llvm::raw_string_ostream advice(result.tradeOffAdvice);
  analysis->printAdvice(advice, "trade-off");
  if (options.writesPage)
    result.page = writePage(*analysis);
  return result;
}

static FailureOr<Compilation> compileForOpenCL(ModuleOp module, StringRef name,
                                               const CompileOptions &options) {
  OpenCLOptions pipeline = options.openCL;
  pipeline.from = findOpenCLStage(module);
  warnOfLateOptions(module, name, options, int(pipeline.from));
  if (failed(runPasses(module, options, [&](OpPassManager &passes) {
        buildTosaToOpenCLPipeline(passes, pipeline);
      })))
    return failure();
  FailureOr<Package> package = translateToPackage(module);
  if (failed(package))
    return failure();
  // The package has the weights now.
  module.getBody()->clear();
  releaseUnusedResources(module);
  Compilation result;
  if (Error error = writePackage(*package).moveInto(result.bytes))
    return emitError(module.getLoc()) << toString(std::move(error));
  llvm::raw_string_ostream summary(result.summary), json(result.json);
  printPackageSummary(*package, summary);
  printPackageJson(*package, json);
  if (options.writesPage)
    result.page = writePage(*package, llvm::sys::path::filename(name), nullptr);
  return result;
}

/// Finds faults in the options before a large model is read.
static Error checkOptions(const CompileOptions &options) {
  if (Error error = options.check())
    return error;
  if (options.isOpenCL)
    return Error::success();
  const npu::SetTargetPassOptions &target = options.ethosU.target;
  return ethosu::SystemChoice{target.configs, target.systemConfig,
                              target.memoryMode}
      .resolve(*ethosu::Accelerator::fromName(target.accelerator))
      .takeError();
}

/// The model whose operators are compiled, if it is cut or has loops to unroll.
/// Its import has already said all that there is to say.
static std::vector<uint8_t> flattenQuietly(ArrayRef<uint8_t> model,
                                           MLIRContext *context,
                                           const ImportOptions &options) {
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  auto source = llvm::expectedToOptional(tflite::readModel(model));
  if (!source || (options.cut.empty() && getEntries(**source).size() > 1))
    return {};
  return flattenTFLite(model, "", context, options)
      .value_or(std::vector<uint8_t>());
}

FailureOr<Compilation> carina::compile(ArrayRef<uint8_t> model, StringRef name,
                                       const CompileOptions &options,
                                       const MessageHandler &handler) {
  ScopedCLocale locale;
  if (Error error = checkOptions(options)) {
    handler(Message::fromError(std::move(error)));
    return failure();
  }
  if (options.isOpenCL && options.getFormat() == OutputFormat::TFLite)
    return compileForDelegate(model, name, options, handler);
  std::unique_ptr<MLIRContext> context = createContext(handler, name);
  if (options.progress)
    context->registerActionHandler(
        [&](function_ref<void()> run, const tracing::Action &action) {
          if (const auto *pass = dyn_cast<PassExecutionAction>(&action);
              pass && !pass->getPass().getArgument().empty())
            options.progress(pass->getPass().getArgument());
          run();
        });

  ImportOptions import = options.import;
  import.keepsUnsupported = import.takesLoweredIR = true;
  // It holds the weights once more, and a package has no CPU operators.
  import.recordsFallback = !options.isOpenCL;
  OwningOpRef<ModuleOp> module = loadModel(model, name, context.get(), import);
  if (!module)
    return failure();
  int64_t operators = 0;
  if (!options.isOpenCL) {
    std::vector<uint8_t> flat = flattenQuietly(model, context.get(), import);
    operators = countOperators(flat.empty() ? model : ArrayRef(flat), *module,
                               import.entry);
  }
  if (options.releaseModel)
    options.releaseModel();
  return options.isOpenCL ? compileForOpenCL(*module, name, options)
                          : compileForEthosU(*module, operators, name, options);
}
