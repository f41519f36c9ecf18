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
static cl::list<std::string> modelPaths(cl::Positional, cl::OneOrMore,
                                        cl::desc("MODEL..."), cl::sub(command));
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

static mlir::FailureOr<Compilation> compileAloud(StringRef path,
                                                 CompileOptions options) {
  llvm::Expected<std::vector<uint8_t>> model = readFile(path);
  if (!model) {
    refuse(model.takeError());
    return mlir::failure();
  }
  Progress progress;
  options.releaseModel = [&] { *model = std::vector<uint8_t>(); };
  options.needsCycles =
      !quiet || json || options.explores || options.writesPage;
  if (!quiet && llvm::errs().is_displayed())
    options.progress = [&](StringRef pass) { progress.show(pass); };
  return compile(*model, path, options, [&](const Message &message) {
    progress.clear();
    if (!quiet || message.severity != mlir::DiagnosticSeverity::Remark)
      printMessage(message);
  });
}

/// The file of this name in the output's folder.
static std::string getSibling(const llvm::Twine &name) {
  llvm::SmallString<128> path(llvm::sys::path::parent_path(outputPath));
  llvm::sys::path::append(path, name);
  return path.str().str();
}

static llvm::SmallVector<StringRef> getInputs(const CompileOptions &options) {
  llvm::SmallVector<StringRef> inputs = {options.openCL.tuningPath};
  llvm::append_range(inputs, modelPaths);
  llvm::append_range(inputs, options.ethosU.target.configs);
  return inputs;
}

static ExitStatus compileOne(const CompileOptions &options, StringRef header) {
  mlir::FailureOr<Compilation> result =
      compileAloud(modelPaths.front(), options);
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

/// Each model gets its own sources, beside those that set them all up.
static ExitStatus compileGroup(CompileOptions options, StringRef header) {
  std::string stem = options.stem;
  std::deque<Compilation> results;
  std::vector<std::pair<std::string, const CompiledFile *>> models;
  std::vector<OutputFile> files;
  std::vector<std::string> texts;
  for (StringRef path : modelPaths) {
    options.stem = llvm::sys::path::stem(path);
    mlir::FailureOr<Compilation> result = compileAloud(path, options);
    if (failed(result))
      return ExitStatus::Refused;
    const Compilation &own = results.emplace_back(std::move(*result));
    models.emplace_back(options.stem, &*own.file);
    files.push_back({getSibling(options.stem + ".h"),
                     llvm::arrayRefFromStringRef(own.header),
                     isGeneratedHeader});
    files.push_back(
        {getSibling(options.stem + ".c"), own.bytes, isGeneratedSource});
    texts.push_back(json ? own.json : files.back().path + ": " + own.summary);
  }
  llvm::Expected<CSources> group = writeGroupSources(models, stem);
  if (!group)
    return refuse(group.takeError());
  files.push_back({header.str(), llvm::arrayRefFromStringRef(group->header),
                   isGeneratedHeader});
  files.push_back({outputPath, llvm::arrayRefFromStringRef(group->source)});
  if (llvm::Error error = writeFiles(files, getInputs(options)))
    return refuse(std::move(error));
  if (json)
    llvm::outs() << "[" << llvm::join(texts, ",") << "]\n";
  else if (!quiet)
    llvm::outs() << llvm::join(texts, "\n");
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
  options.writesPage = !pagePath.empty();
  if (modelPaths.size() > 1 && (options.getFormat() != OutputFormat::C ||
                                options.explores || options.writesPage))
    return refuseUsage("several models need --output-format c, and neither "
                       "--explore nor --html");

  std::string header;
  if (options.writesSources() && !outputPath.empty()) {
    options.stem = llvm::sys::path::stem(outputPath);
    header = getSibling(options.stem + ".h");
    if (outputPath == "-" || llvm::sys::path::extension(outputPath) == ".h")
      return refuseUsage("with --output-format c or tflm, -o names the source, "
                         "such as model.c");
  }
  if (llvm::Error error =
          checkOutputPaths({header, outputPath, pagePath}, getInputs(options)))
    return refuseUsage(toString(std::move(error)));
  return modelPaths.size() == 1 ? compileOne(options, header)
                                : compileGroup(options, header);
}
