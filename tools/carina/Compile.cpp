//===- Compile.cpp - carina compile ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "OpenCLFlags.h"
#include "ShapeOptions.h"

#include "carina/Driver/Compile.h"
#include "carina/Formats/Firmware.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <chrono>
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
static cl::opt<std::string>
    pagePath("html", cl::value_desc("FILE"),
             cl::desc("Write a report with names and the SRAM/cycles curve"),
             cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> json("json", cl::desc("Print the summary as JSON"),
                          cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> quiet("quiet", cl::desc("Print only warnings and errors"),
                           cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool>
    verifiesPasses("verify-passes",
                   cl::desc("Compare results before and after each pass"),
                   cl::sub(command), cl::cat(getCategory()));
static OpenCLFlags openCL(command);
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
    add("resource-variables", "",
        "Keep state in resource variables, as NXP's delegate needs");
    add("cpu-tensor-alignment", "BYTES",
        "Of the tensors that the CPU sees (default: 16)");
    add("ignore-ops", "OP,...", "TFLite operators to leave to the CPU");
    add("debug-info", "", "Keep the operators' names in the file, for reports");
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

namespace {
/// One line on a terminal that names the running pass, once work takes a while.
class Progress {
public:
  ~Progress() { clear(); }

  void show(StringRef pass) {
    ++passes;
    if (std::chrono::steady_clock::now() - start <
        std::chrono::milliseconds(500))
      return;
    llvm::errs() << "\r\033[KCompiling: " << pass << " (pass " << passes << ")";
    isShown = true;
  }
  void clear() {
    if (std::exchange(isShown, false))
      llvm::errs() << "\r\033[K";
  }

private:
  std::chrono::steady_clock::time_point start =
      std::chrono::steady_clock::now();
  int passes = 0;
  bool isShown = false;
};
} // namespace

static mlir::FailureOr<Compilation> compileAloud(llvm::ArrayRef<uint8_t> model,
                                                 CompileOptions &options) {
  Progress progress;
  if (!quiet && llvm::errs().is_displayed())
    options.progress = [&](StringRef pass) { progress.show(pass); };
  return compile(model, modelPath, options, [&](const Message &message) {
    progress.clear();
    if (!quiet || message.severity != mlir::DiagnosticSeverity::Remark)
      printMessage(message);
  });
}

static ExitStatus compileAndWrite(llvm::ArrayRef<uint8_t> model,
                                  CompileOptions &options) {
  llvm::SmallString<128> headerPath(outputPath);
  llvm::sys::path::replace_extension(headerPath, "h");
  options.stem = llvm::sys::path::stem(outputPath);
  options.inputShapes.assign(inputShapes.begin(), inputShapes.end());
  if (options.format == OutputFormat::C &&
      (outputPath == "-" || headerPath == outputPath))
    return refuseUsage(
        "with --output-format c, -o names the source, such as model.c");

  StringRef header = options.format == OutputFormat::C ? headerPath.str() : "";
  llvm::SmallVector<StringRef> inputs = {modelPath, options.tuningPath};
  llvm::append_range(inputs, options.system.configs);
  if (llvm::Error error =
          checkOutputPaths({header, outputPath, pagePath}, inputs))
    return refuseUsage(toString(std::move(error)));

  options.writesPage = !pagePath.empty();
  mlir::FailureOr<Compilation> result = compileAloud(model, options);
  if (failed(result))
    return ExitStatus::Refused;
  if (llvm::Error error = writeFiles(
          {{header.str(), llvm::arrayRefFromStringRef(result->header),
            isGeneratedHeader},
           {outputPath, result->bytes},
           {pagePath, llvm::arrayRefFromStringRef(result->page)}}))
    return refuse(std::move(error));

  llvm::raw_ostream &os = outputPath == "-" ? llvm::errs() : llvm::outs();
  if (options.explores && !json) {
    printTradeOffs(result->curve, os);
    if (!quiet && !outputPath.empty())
      os << "\n" << result->tradeOffAdvice << "\n";
  }
  if (json || (!quiet && !outputPath.empty()))
    os << (json ? result->json : result->summary);
  return ExitStatus::Success;
}

static ExitStatus run() {
  CompileOptions options;
  if (llvm::Error error = options.set("target", target))
    return refuseUsage(toString(std::move(error)));
  if (llvm::Error error = ethosU.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  for (const auto &[name, option] : command.OptionsMap)
    if (!options.isOpenCL && option->getNumOccurrences() &&
        openCL.owns(*option))
      return refuseUsage("--" + name + " does not apply to the target " +
                         target);
  if (outputPath.empty() && !options.explores && pagePath.empty())
    return refuseUsage("say where to write the result, with -o FILE");
  llvm::Expected<std::vector<uint8_t>> model = readFile(modelPath);
  if (!model)
    return refuse(model.takeError());
  options.verifiesPasses = verifiesPasses;
  options.openCL = openCL.getOptions();
  options.tuningPath = openCL.getTuningPath();
  return compileAndWrite(*model, options);
}
