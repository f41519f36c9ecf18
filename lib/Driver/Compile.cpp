//===- Compile.cpp - From a model's bytes to a compiled file's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Formats/Firmware.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/LoadModel.h"
#include "carina/Interpreter/PassVerifier.h"
#include "carina/Report/PackageReport.h"
#include "carina/Report/Page.h"
#include "carina/Support/Files.h"
#include "carina/Support/Locale.h"

#include "mlir/Pass/Pass.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace carina;
using llvm::Error;

/// Records on the entry function what the application asks of its tensors.
static LogicalResult describeInterface(ModuleOp module,
                                       const CompileOptions &options) {
  FailureOr<func::FuncOp> entry = getEntryFunction(module);
  if (failed(entry))
    return failure();
  Builder builder(module);
  if (options.tensorAlignment != ethosu::kAlignment)
    (*entry)->setAttr(npu::kTensorAlignmentAttrName,
                      builder.getI64IntegerAttr(options.tensorAlignment));
  if (options.usesResourceVariables)
    (*entry)->setAttr(npu::kResourceVariablesAttrName, builder.getUnitAttr());
  if (options.separatesIo)
    (*entry)->setAttr(npu::kSeparateIoAttrName,
                      builder.getDenseI64ArrayAttr({}));
  return success();
}

/// As the user wrote them, and so not counting constants.
static int64_t countOperators(ArrayRef<uint8_t> model, ModuleOp module) {
  if (auto source = llvm::expectedToOptional(tflite::readModel(model)))
    return llvm::sum_of(llvm::map_range(
        *(*source)->subgraphs(), [](const tflite::SubGraph *graph) {
          return tflite::getSize(graph->operators());
        }));
  return llvm::count_if(getEntryFunction(module)->getOps(), [](Operation &op) {
    return op.getNumOperands() && op.getNumResults();
  });
}

static Error serialise(Compilation &result, const CompileOptions &options) {
  CompiledFile &file = *result.file;
  for (FileOperator &op : file.operators)
    if (op.program)
      op.program->payloadVersion = options.payloadVersion;
  if (options.format == OutputFormat::TFLite)
    return writeCompiledFile(file, options.hasDebugInfo).moveInto(result.bytes);
  // The other formats leave other signatures out.
  file.source.clear();
  if (options.format == OutputFormat::Raw)
    return writeRawFile(file).moveInto(result.bytes);
  llvm::Expected<CSources> sources = writeCSources(file, options.stem);
  if (!sources)
    return sources.takeError();
  result.bytes = llvm::arrayRefFromStringRef(sources->source);
  result.header = std::move(sources->header);
  return Error::success();
}

static FailureOr<Compilation>
compileForEthosU(ArrayRef<uint8_t> model, StringRef name, MLIRContext *context,
                 const CompileOptions &options, const MessageHandler &handler,
                 PassVerifier *verifier) {
  auto refuse = [&](Error error, StringRef file) {
    handler(Message::fromError(std::move(error), file));
    return failure();
  };
  const ethosu::Accelerator &accelerator = *options.accelerator;
  auto system = options.system.resolve(accelerator, handler);
  if (!system)
    return refuse(system.takeError(), "");
  if (options.arenaCacheBytes)
    system->arenaCacheBytes = options.arenaCacheBytes;
  // The file records how much fast memory the driver has.
  if (system->hasDedicatedSram() && system->arenaCacheBytes &&
      options.planner.sramLimit > system->arenaCacheBytes)
    system->arenaCacheBytes = options.planner.sramLimit;
  OwningOpRef<ModuleOp> module =
      loadModelForEthosU(model, name, context, options.inputShapes,
                         options.ignoredOperators, verifier);
  if (!module || failed(describeInterface(*module, options)))
    return failure();

  Compilation result;
  int64_t operators = countOperators(model, *module);
  bool needsCurve = options.explores || options.writesPage;
  OwningOpRef<ModuleOp> copy = needsCurve ? module->clone() : nullptr;
  result.file =
      compileToEthosU(*module, accelerator, *system, options.planner, verifier);
  if (!result.file)
    return failure();
  result.file->origins->sourceOperators += operators;
  if (Error error = serialise(result, options))
    return refuse(std::move(error), name);
  if (Error error = makeReport(*result.file, *system, std::ssize(result.bytes))
                        .moveInto(result.report))
    return refuse(std::move(error), name);
  Report &report = *result.report;
  report.sramLimit = options.planner.sramLimit;
  report.needsInterpreter = options.format == OutputFormat::TFLite;
  llvm::raw_string_ostream summary(result.summary);
  report.printSummary(summary);
  result.json = llvm::formatv("{0:2}\n", llvm::json::Value(report.toJson()));
  if (!needsCurve)
    return result;

  // The curve goes beyond the user's limit, to show what more would buy.
  npu::PlannerOptions unlimited = options.planner;
  unlimited.sramLimit.reset();
  auto curve = exploreTradeOffs(*copy, accelerator, *system, unlimited,
                                report.getSramBytes() + kSramStep);
  if (failed(curve))
    return failure();
  result.curve = std::move(*curve);
  auto analysis = Analysis::create(
      *result.file, report, llvm::sys::path::filename(name), result.curve);
  if (!analysis)
    return refuse(analysis.takeError(), name);
  result.json = llvm::formatv("{0:2}\n", llvm::json::Value(analysis->toJson()));
  llvm::raw_string_ostream advice(result.tradeOffAdvice);
  analysis->printAdvice(advice, "trade-off");
  if (options.writesPage)
    result.page = writePage(*analysis);
  return result;
}

FailureOr<clgpu::Tuning> carina::loadTuning(StringRef path,
                                            MLIRContext *context) {
  auto bytes = readFile(path);
  if (!bytes)
    return emitError(UnknownLoc::get(context)) << toString(bytes.takeError());
  context->loadDialect<clgpu::CLGPUDialect>();
  auto tuning = clgpu::Tuning::parse(llvm::toStringRef(*bytes), context);
  if (!tuning)
    return emitError(FileLineColLoc::get(context, path, 0, 0))
           << toString(tuning.takeError());
  return std::move(*tuning);
}

static FailureOr<Compilation> compileForOpenCL(ModuleOp module, StringRef name,
                                               const CompileOptions &options,
                                               PassVerifier *verifier) {
  if (!module)
    return failure();
  FailureOr<clgpu::Tuning> tuning =
      options.tuningPath.empty()
          ? clgpu::Tuning()
          : loadTuning(options.tuningPath, module.getContext());
  if (failed(tuning) || failed(planForOpenCL(module, options.openCL, verifier)))
    return failure();
  tuning->applyTo(module);
  FailureOr<Package> package = packagePlans(module, verifier);
  if (failed(package))
    return failure();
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

FailureOr<Compilation> carina::compile(ArrayRef<uint8_t> model, StringRef name,
                                       const CompileOptions &options,
                                       const MessageHandler &handler) {
  ScopedCLocale locale;
  if (Error error = options.check()) {
    handler(Message::fromError(std::move(error)));
    return failure();
  }
  std::unique_ptr<MLIRContext> context = createContext(handler, name);
  if (options.progress)
    context->registerActionHandler(
        [&](function_ref<void()> run, const tracing::Action &action) {
          if (const auto *pass = dyn_cast<PassExecutionAction>(&action);
              pass && !pass->getPass().getArgument().empty())
            options.progress(pass->getPass().getArgument());
          run();
        });
  auto verifier =
      options.verifiesPasses ? std::make_unique<PassVerifier>() : nullptr;
  if (!options.isOpenCL)
    return compileForEthosU(model, name, context.get(), options, handler,
                            verifier.get());
  return compileForOpenCL(
      loadModel(model, name, context.get(), options.inputShapes).get(), name,
      options, verifier.get());
}
