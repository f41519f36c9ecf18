//===- Report.cpp - carina report -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Flags.h"
#include "Packages.h"
#include "carina/Board/Counters.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Formats/DelegatedFile.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Report/PackageReport.h"
#include "carina/Report/Page.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Json.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace carina;
using namespace carina::tool;
using llvm::Error;
using llvm::Expected;

static ExitStatus run();
static Command
    command("report",
            "Show the memory and the time that a compiled model needs", run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));
static cl::opt<bool> json("json", cl::desc("Print JSON instead of a summary"),
                          cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    tracePath("trace", cl::value_desc("FILE"),
              cl::desc("Write the timeline as a trace for Perfetto"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<bool> unchecked(
    "unchecked",
    cl::desc("Time operations even if they break the hardware's rules"),
    cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    pagePath("html", cl::value_desc("FILE"),
             cl::desc("Write the report as one HTML file"), cl::sub(command),
             cl::cat(getCategory()));
static cl::opt<std::string>
    otherPath("compare", cl::value_desc("COMPILED"),
              cl::desc("Put another file for an Ethos-U beside it"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string> profilePath(
    "profile", cl::value_desc("FILE"),
    cl::desc(
        "For a package's page: what 'carina bench --profile --json' printed"),
    cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    maxGrowth("max-growth", cl::value_desc("LIMITS"),
              cl::desc("Fail if the arena, file or cycles exceed those of "
                       "--compare by more, as in 5% or arena=0,cycles=2%"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    logPath("counters", cl::value_desc("LOG"),
            cl::desc("Put what a board has measured beside the estimates"),
            cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    fitPath("fit", cl::value_desc("FILE.ini"),
            cl::desc("Write the system that fits --counters"), cl::sub(command),
            cl::cat(getCategory()));
static Flags flags(command,
                   {"board", "config", "system-config", "memory-mode"});
static CompileOptions options;

static Error writeText(llvm::StringRef file, llvm::StringRef text) {
  return writeFile(file, llvm::arrayRefFromStringRef(text));
}

static bool isProfileOf(const Package &package,
                        const llvm::json::Object &profile) {
  uint64_t plan = profile.getInteger("plan").value_or(-1);
  auto isSame = [](const PackageLaunch &own, const llvm::json::Value &timed) {
    return timed.getAsObject() &&
           timed.getAsObject()->getString("kernel") == own.kernel;
  };
  return plan < package.plans.size() &&
         std::ranges::equal(package.plans[plan].launches,
                            *profile.getArray("launches"), isSame);
}

static Expected<llvm::json::Value> readProfile(const Package &package) {
  if (profilePath.empty())
    return nullptr;
  auto bytes = readFile(profilePath);
  if (!bytes)
    return bytes.takeError();
  auto profile = llvm::expectedToOptional(parseJson(llvm::toStringRef(*bytes)));
  if (!profile || !profile->getAsObject() ||
      !profile->getAsObject()->getArray("launches"))
    return makeError("'{0}' is not what 'carina bench --profile --json' prints",
                     profilePath);
  if (!isProfileOf(package, *profile->getAsObject()))
    return makeError("'{0}' is the profile of another package", profilePath);
  return std::move(*profile);
}

static ExitStatus reportOnPackage() {
  for (llvm::StringRef name :
       {"compare", "trace", "unchecked", "counters", "board", "config",
        "system-config", "memory-mode"})
    if (command.OptionsMap.lookup(name)->getNumOccurrences())
      return refuseUsage("--" + name + " is for an Ethos-U's files");
  if (!profilePath.empty() && pagePath.empty())
    return refuseUsage("--profile needs --html");
  auto bytes = readFile(path);
  if (!bytes)
    return refuse(bytes.takeError());
  auto package = readPackage(*bytes);
  if (!package)
    return refuse(path, package.takeError());
  auto profile = readProfile(*package);
  if (!profile)
    return refuse(profile.takeError());
  if (!pagePath.empty())
    if (Error error = writeText(
            pagePath,
            writePage(*package, llvm::sys::path::filename(path), *profile)))
      return refuse(std::move(error));
  (json ? printPackageJson : printPackageSummary)(*package, llvm::outs());
  return ExitStatus::Success;
}

/// A file that does not record its system is timed on `fallback`, if there is
/// one.
static Expected<Analysis> analyse(const std::string &name,
                                  const Report *fallback, CompiledFile &file) {
  auto bytes = readFile(name);
  if (!bytes)
    return bytes.takeError();
  auto blame = [&](Error error) {
    return makeError("{0}: {1}", name, toString(std::move(error)));
  };
  auto graphs = readCompiledGraphs(*bytes);
  if (!graphs)
    return blame(graphs.takeError());
  file = joinGraphs(*graphs);
  if (!file.system && fallback &&
      fallback->accelerator == &file.getAccelerator())
    file.system = fallback->system;
  const npu::SetTargetPassOptions &target = options.ethosU.target;
  std::vector<std::string> warnings;
  auto system = ethosu::SystemChoice{target.configs, target.systemConfig,
                                     target.memoryMode}
                    .resolve(file.getAccelerator(), file.system, &warnings);
  llvm::for_each(warnings, warn);
  if (!system)
    return system.takeError();
  auto report = makeReport(*graphs, *system, std::ssize(*bytes),
                           {unchecked ? Rules::Ignore : Rules::Enforce});
  if (!report)
    return blame(report.takeError());
  if (report->estimate.usesFastScratch && !system->hasDedicatedSram())
    warn("the model uses a dedicated SRAM, but memory mode '" +
         system->memoryMode + "' has none");
  if (!tflite::hasIdentifier(*bytes))
    report->dropInterpreter();
  // Addresses that break the rules cannot be followed.
  if (unchecked)
    return Analysis{name, std::move(*report)};
  return Analysis::create(file, std::move(*report),
                          llvm::sys::path::filename(name));
}

/// Nothing unless the file is for the delegate.
static std::optional<ExitStatus> reportOnPlacement() {
  auto bytes = llvm::sys::fs::is_regular_file(path)
                   ? llvm::expectedToOptional(readFile(path))
                   : std::nullopt;
  auto placement = readPlacement(bytes.value_or(std::vector<uint8_t>()));
  if (!placement)
    return refuse(path, placement.takeError());
  if (!*placement)
    return std::nullopt;
  for (auto &[name, option] : command.OptionsMap)
    if (option->getNumOccurrences() && option != &json)
      return refuseUsage("--" + name + " is not for the delegate's files");
  if (json)
    llvm::outs() << llvm::formatv("{0:2}\n", (*placement)->toJson());
  else
    (*placement)->print(llvm::outs());
  return ExitStatus::Success;
}

static ExitStatus reportOnCounters() {
  if (!otherPath.empty() || !pagePath.empty() || !tracePath.empty() ||
      unchecked)
    return refuseUsage("--counters goes with none of --compare, --html, "
                       "--trace and --unchecked");
  CompiledFile file;
  Expected<Analysis> analysis = analyse(path, nullptr, file);
  auto text = analysis ? readFile(logPath) : analysis.takeError();
  if (!text)
    return refuse(text.takeError());
  auto comparison =
      board::Comparison::create(file, *analysis, llvm::toStringRef(*text));
  if (!comparison)
    return refuse(logPath, comparison.takeError());
  bool isWrong = comparison->log.isWrong();
  if (!fitPath.empty() && isWrong) {
    warn("no system is fitted to a test that has failed");
  } else if (!fitPath.empty()) {
    comparison->fit();
    if (Error error = writeText(fitPath, formatAsConfig(*comparison->fitted)))
      return refuse(std::move(error));
  }
  if (json)
    llvm::outs() << llvm::formatv("{0:2}\n",
                                  llvm::json::Value(comparison->toJson()));
  else
    comparison->print(llvm::outs());
  return isWrong ? ExitStatus::Refused : ExitStatus::Success;
}

static ExitStatus run() {
  if (Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  if (maxGrowth.getNumOccurrences() && otherPath.empty())
    return refuseUsage("--max-growth needs --compare");
  if (!fitPath.empty() && logPath.empty())
    return refuseUsage("--fit needs --counters");
  Expected<GrowthLimits> limits = maxGrowth.getNumOccurrences()
                                      ? GrowthLimits::parse(maxGrowth)
                                      : GrowthLimits();
  if (!limits)
    return refuseUsage(toString(limits.takeError()));
  llvm::SmallVector<llvm::StringRef> inputs = {path, otherPath, profilePath,
                                               logPath};
  llvm::append_range(inputs, options.ethosU.target.configs);
  if (Error error = checkOutputPaths({tracePath, pagePath, fitPath}, inputs))
    return refuseUsage(toString(std::move(error)));
  if (isPackageFile(path))
    return reportOnPackage();
  if (std::optional<ExitStatus> status = reportOnPlacement())
    return *status;
  if (!profilePath.empty() || (unchecked && !pagePath.empty()))
    return refuseUsage(profilePath.empty() ? "--html needs a checked stream"
                                           : "--profile is for a package");

  if (!logPath.empty())
    return reportOnCounters();

  std::vector<Analysis> analyses;
  for (const std::string &name : {path.getValue(), otherPath.getValue()}) {
    if (name.empty() && !analyses.empty())
      break;
    CompiledFile file;
    auto analysis = analyse(
        name, analyses.empty() ? nullptr : &analyses.front().report, file);
    if (!analysis)
      return refuse(analysis.takeError());
    analyses.push_back(std::move(*analysis));
  }
  std::string trace;
  if (!tracePath.empty()) {
    llvm::raw_string_ostream os(trace);
    const Analysis &analysis = analyses.front();
    llvm::SmallVector<std::string> names;
    for (int64_t layer : analysis.profile.operationLayers)
      names.push_back(layer < 0 ? "" : analysis.getName(layer));
    analysis.report.printTrace(os, names);
  }
  std::string page = pagePath.empty() ? "" : writePage(analyses);
  if (Error error = writeFiles({{tracePath, llvm::arrayRefFromStringRef(trace)},
                                {pagePath, llvm::arrayRefFromStringRef(page)}}))
    return refuse(std::move(error));

  if (json) {
    llvm::json::Array files;
    for (const Analysis &analysis : analyses)
      files.push_back(unchecked ? analysis.report.toJson() : analysis.toJson());
    llvm::outs() << llvm::formatv(
        "{0:2}\n",
        files.size() > 1 ? llvm::json::Value(std::move(files)) : files.front());
  } else if (analyses.size() > 1) {
    printComparison(analyses.front(), analyses.back(), llvm::outs());
  } else if (unchecked) {
    analyses.front().report.printSummary(llvm::outs());
  } else {
    analyses.front().print(llvm::outs());
  }
  if (Error error =
          limits->check(analyses.back().report, analyses.front().report))
    return refuse(path, std::move(error));
  return ExitStatus::Success;
}
