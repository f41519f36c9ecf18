//===- Compile.cpp - carina compile ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Flags.h"

#include "carina/Driver/Compile.h"
#include "carina/Formats/Firmware.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <chrono>

using namespace carina;
using namespace carina::tool;
using llvm::StringRef;

static ExitStatus run();
static Command command("compile",
                       "Compile a TFLite or TOSA model, or finish saved IR",
                       run);
static cl::opt<std::string> modelPath(cl::Positional, cl::Required,
                                      cl::desc("MODEL"), cl::sub(command));
static cl::opt<std::string> outputPath("o", cl::value_desc("FILE"),
                                       cl::desc("Where to write the result"),
                                       cl::sub(command),
                                       cl::cat(getCategory()));
static cl::alias outputAlias("output", cl::aliasopt(outputPath));
static cl::opt<std::string>
    pagePath("html", cl::value_desc("FILE"),
             cl::desc("Write a report with names and the SRAM/cycles curve"),
             cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> json("json", cl::desc("Print the summary as JSON"),
                          cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> quiet("quiet", cl::desc("Print only warnings and errors"),
                           cl::sub(command), cl::cat(getCategory()));
static Flags flags(command);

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
  options.needsCycles =
      !quiet || json || options.explores || options.writesPage;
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
  if (options.getFormat() == OutputFormat::C &&
      (outputPath == "-" || headerPath == outputPath))
    return refuseUsage(
        "with --output-format c, -o names the source, such as model.c");

  StringRef header =
      options.getFormat() == OutputFormat::C ? headerPath.str() : "";
  llvm::SmallVector<StringRef> inputs = {modelPath, options.openCL.tuningPath};
  llvm::append_range(inputs, options.ethosU.target.configs);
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
  if (llvm::Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  if (llvm::Error error = options.check())
    return refuseUsage(toString(std::move(error)));
  if (outputPath.empty() && !options.explores && pagePath.empty())
    return refuseUsage("say where to write the result, with -o FILE");
  llvm::Expected<std::vector<uint8_t>> model = readFile(modelPath);
  if (!model)
    return refuse(model.takeError());
  options.releaseModel = [&] { *model = std::vector<uint8_t>(); };
  return compileAndWrite(*model, options);
}
