//===- Compile.cpp - From a model's bytes to a compiled file's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "Delegation.h"
#include "Steps.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"

#include "carina/Dialect/Model/Fallback.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Resources.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Formats/TFLiteExcerpt.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/TFLite.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Report/PackageReport.h"
#include "carina/Report/Page.h"
#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"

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

void carina::warnOfLateOptions(ModuleOp module, StringRef name,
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

LogicalResult carina::runPasses(ModuleOp module, const CompileOptions &options,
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

static FailureOr<Compilation> compileChecked(ArrayRef<uint8_t> model,
                                             StringRef name,
                                             const CompileOptions &options,
                                             const MessageHandler &handler) {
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

FailureOr<std::vector<uint8_t>>
carina::quantiseIo(ArrayRef<uint8_t> model, StringRef name,
                   const ImportOptions &options,
                   const MessageHandler &handler) {
  auto quantised = tflite::quantiseInterface(model, options.entry);
  if (quantised)
    return std::move(*quantised);
  handler(Message::fromError(quantised.takeError(), name));
  return failure();
}

/// A line for each input and output, for the summary.
static std::string describeInterface(ArrayRef<uint8_t> file,
                                     const MessageHandler &handler) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  std::string text;
  if (!model)
    return text;
  const tflite::SubGraph &graph = *(*model)->subgraphs()->Get(0);
  for (auto [role, tensors] :
       {std::pair("Input", graph.inputs()), {"Output", graph.outputs()}}) {
    for (auto [index, tensor] :
         llvm::enumerate(tflite::toVector<int32_t>(tensors))) {
      auto info = llvm::expectedToOptional(getTensorInfo(**model, tensor));
      if (!info)
        continue;
      std::string label = llvm::formatv("{0} {1}", role, index);
      text += llvm::formatv("{0,-14}{1}", label,
                            formatType(info->type, info->shape));
      if (info->scales.size() == 1)
        text += llvm::formatv(", scale {0:e8}, zero point {1}",
                              info->scales.front(), info->zeroPoints.front());
      text += "\n";
      if (isFloat(info->type))
        handler({DiagnosticSeverity::Warning,
                 StringRef(label).lower() +
                     " stays float, since it is no mere "
                     "conversion of one quantised tensor"});
    }
  }
  return text;
}

FailureOr<Compilation> carina::compile(ArrayRef<uint8_t> model, StringRef name,
                                       const CompileOptions &options,
                                       const MessageHandler &handler) {
  ScopedCLocale locale;
  if (Error error = checkOptions(options)) {
    handler(Message::fromError(std::move(error)));
    return failure();
  }
  if (!options.quantisesIo)
    return compileChecked(model, name, options, handler);
  FailureOr<std::vector<uint8_t>> quantised =
      quantiseIo(model, name, options.import, handler);
  if (failed(quantised))
    return failure();
  FailureOr<Compilation> result =
      compileChecked(*quantised, name, options, handler);
  if (succeeded(result) && options.import.cut.empty())
    result->summary += describeInterface(*quantised, handler);
  return result;
}
