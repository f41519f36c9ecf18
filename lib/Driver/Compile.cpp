//===- Compile.cpp - From a model's bytes to a compiled file's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Formats/Firmware.h"
#include "carina/Import/LoadModel.h"
#include "carina/Report/PackageReport.h"

#include "llvm/ADT/StringExtras.h"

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
  if (options.separatesIo)
    (*entry)->setAttr(npu::kSeparateIoAttrName,
                      builder.getDenseI64ArrayAttr({}));
  return success();
}

static Error serialise(Compilation &result, const CompileOptions &options) {
  CompiledFile &file = *result.file;
  for (FileOperator &op : file.operators)
    if (op.program)
      op.program->payloadVersion = options.payloadVersion;
  if (options.format != OutputFormat::C)
    return (options.format == OutputFormat::Raw ? writeRawFile
                                                : writeCompiledFile)(file)
        .moveInto(result.bytes);
  llvm::Expected<CSources> sources = writeCSources(file, options.stem);
  if (!sources)
    return sources.takeError();
  result.bytes = llvm::arrayRefFromStringRef(sources->source);
  result.header = std::move(sources->header);
  return Error::success();
}

static FailureOr<Compilation>
compileForEthosU(ArrayRef<uint8_t> model, StringRef name, MLIRContext *context,
                 const CompileOptions &options, const MessageHandler &handler) {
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
  OwningOpRef<ModuleOp> module = loadModelForEthosU(
      model, name, context, options.inputShapes, options.ignoredOperators);
  if (!module || failed(describeInterface(*module, options)))
    return failure();

  Compilation result;
  if (options.explores) {
    auto curve =
        exploreTradeOffs(*module, accelerator, *system, options.planner);
    if (failed(curve))
      return failure();
    result.curve = std::move(*curve);
  }
  result.file = compileToEthosU(*module, accelerator, *system, options.planner);
  if (!result.file)
    return failure();
  if (Error error = serialise(result, options))
    return refuse(std::move(error), name);
  if (Error error = makeReport(*result.file, *system, std::ssize(result.bytes))
                        .moveInto(result.report))
    return refuse(std::move(error), name);
  llvm::raw_string_ostream summary(result.summary), json(result.json);
  result.report->printSummary(summary);
  result.report->printJson(json);
  return result;
}

static FailureOr<Compilation> compileForOpenCL(ModuleOp module,
                                               const OpenCLOptions &options) {
  if (!module || failed(planForOpenCL(module, options)))
    return failure();
  FailureOr<Package> package = packagePlans(module);
  if (failed(package))
    return failure();
  Compilation result;
  if (Error error = writePackage(*package).moveInto(result.bytes))
    return emitError(module.getLoc()) << toString(std::move(error));
  llvm::raw_string_ostream summary(result.summary), json(result.json);
  printPackageSummary(*package, summary);
  printPackageJson(*package, json);
  return result;
}

FailureOr<Compilation> carina::compile(ArrayRef<uint8_t> model, StringRef name,
                                       const CompileOptions &options,
                                       const MessageHandler &handler) {
  if (Error error = options.check()) {
    handler(Message::fromError(std::move(error)));
    return failure();
  }
  std::unique_ptr<MLIRContext> context = createContext(handler);
  if (!options.isOpenCL)
    return compileForEthosU(model, name, context.get(), options, handler);
  return compileForOpenCL(
      loadModel(model, name, context.get(), options.inputShapes).get(),
      options.openCL);
}
