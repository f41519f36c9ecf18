//===- Compile.cpp - carina compile ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "CompileOpenCL.h"
#include "ShapeOptions.h"

#include "carina/Driver/Compile.h"
#include "carina/Import/LoadModel.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <deque>

using namespace carina;
using namespace carina::tool;
using llvm::StringRef;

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
static OpenCLTarget openCL(command);
static ShapeOptions inputShapes(command);

namespace {
/// The options of an Ethos-U, which `CompileOptions` reads by name.
struct EthosUOptions {
  EthosUOptions() {
    add("config", "FILE",
        "An .ini file of system configurations and memory modes");
    add("system-config", "NAME",
        "The clock and the memories, such as Ethos_U55_High_End_Embedded");
    add("memory-mode", "NAME",
        "Which memory holds what, such as Sram_Only, Shared_Sram or "
        "Dedicated_Sram");
    add("optimise", "Size|Performance",
        "What to minimise (default: Performance)");
    add("sram-limit", "BYTES", "Fail rather than use more SRAM than this");
    add("arena-cache-size", "BYTES", "Warn if more SRAM than this is needed");
    add("explore", "",
        "List the trade-off between SRAM and cycles; -o is then optional");
    add("output-format", "tflite|raw|c", "Default: tflite");
    add("cop-format", "COP1|COP2",
        "The driver payload's format (default: COP1)");
    add("separate-io-regions", "",
        "Keep inputs and outputs outside the scratch");
    add("cpu-tensor-alignment", "BYTES",
        "Of the tensors that the CPU sees (default: 16)");
    add("ignore-ops", "OP,...", "TFLite operators to leave to the CPU");
    add("no-cascades", "", "Run every layer as a whole");
    add("no-overlap", "", "Keep each layer's result apart from its input");
    add("no-double-buffering", "",
        "Keep one SRAM buffer for a layer's weights");
    add("no-scale-promotion", "", "Keep biases and scales among the constants");
  }

  void add(StringRef name, StringRef value, StringRef help) {
    if (value.empty())
      flags.emplace_back(name, cl::desc(help), cl::sub(command),
                         cl::cat(getCategory()));
    else
      lists.emplace_back(name, cl::desc(help), cl::value_desc(value),
                         cl::sub(command), cl::cat(getCategory()));
  }

  llvm::Error applyTo(CompileOptions &options) const {
    for (const cl::list<std::string> &list : lists)
      for (const std::string &value : list)
        if (llvm::Error error = options.set(list.ArgStr, value))
          return error;
    for (const cl::opt<bool> &flag : flags)
      if (flag)
        cantFail(options.set(flag.ArgStr, ""));
    return options.check();
  }

  std::deque<cl::list<std::string>> lists;
  std::deque<cl::opt<bool>> flags;
};
} // namespace

static EthosUOptions ethosU;

static ExitStatus compileForEthosU(llvm::ArrayRef<uint8_t> model,
                                   CompileOptions &options) {
  for (const auto &[name, option] : command.OptionsMap)
    if (option->getNumOccurrences() && openCL.owns(*option))
      return refuseUsage("--" + name + " does not apply to the target " +
                         target);
  llvm::SmallString<128> headerPath(outputPath);
  llvm::sys::path::replace_extension(headerPath, "h");
  options.stem = llvm::sys::path::stem(outputPath);
  options.inputShapes.assign(inputShapes.begin(), inputShapes.end());
  if (options.format == OutputFormat::C &&
      (outputPath == "-" || headerPath == outputPath))
    return refuseUsage(
        "with --output-format c, -o names the source, such as model.c");

  mlir::FailureOr<Compilation> result =
      compile(model, modelPath, options, printMessage);
  if (failed(result))
    return ExitStatus::Refused;
  llvm::raw_ostream &os = outputPath == "-" ? llvm::errs() : llvm::outs();
  if (options.explores)
    printTradeOffs(result->curve, os);
  if (outputPath.empty())
    return ExitStatus::Success;
  if (options.format == OutputFormat::C)
    if (llvm::Error error =
            writeFile(headerPath, llvm::arrayRefFromStringRef(result->header)))
      return refuse(std::move(error));
  if (llvm::Error error = writeFile(outputPath, result->bytes))
    return refuse(std::move(error));
  os << result->summary;
  return ExitStatus::Success;
}

static ExitStatus run() {
  CompileOptions options;
  if (llvm::Error error = options.set("target", target))
    return refuseUsage(toString(std::move(error)));
  if (llvm::Error error = ethosU.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  if (outputPath.empty() && !options.explores)
    return refuseUsage("say where to write the result, with -o FILE");
  if (llvm::sys::fs::equivalent(modelPath, outputPath))
    return refuseUsage("the result would overwrite the model, " + modelPath);
  llvm::Expected<std::vector<uint8_t>> model = readFile(modelPath);
  if (!model)
    return refuse(model.takeError());
  if (!options.isOpenCL)
    return compileForEthosU(*model, options);

  std::unique_ptr<mlir::MLIRContext> context = createContext(printMessage);
  mlir::OwningOpRef<mlir::ModuleOp> module =
      loadModel(*model, modelPath, context.get(), inputShapes);
  return module ? openCL.compile(*module, modelPath, outputPath)
                : ExitStatus::Refused;
}
