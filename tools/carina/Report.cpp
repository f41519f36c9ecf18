//===- Report.cpp - carina report -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Report.h"

#include "Command.h"
#include "Packages.h"
#include "carina/Report/PackageReport.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::tool;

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
static SystemOptions systemOptions(command);

static ExitStatus run() {
  auto bytes = readFile(path);
  if (!bytes)
    return refuse(bytes.takeError());
  if (isPackageFile(path)) {
    auto package = readPackage(*bytes);
    if (!package)
      return refuse(path, package.takeError());
    (json ? printPackageJson : printPackageSummary)(*package, llvm::outs());
    return ExitStatus::Success;
  }
  auto file = readCompiledFile(*bytes);
  if (!file)
    return refuse(path, file.takeError());
  auto system = systemOptions.resolve(file->getAccelerator(), file->system);
  if (!system)
    return refuse(system.takeError());
  auto report = makeReport(*file, *system, bytes->size(),
                           unchecked ? Rules::Ignore : Rules::Enforce);
  if (!report)
    return refuse(path, report.takeError());

  if (report->estimate.usesFastScratch && !system->hasDedicatedSram())
    warn("the model uses a dedicated SRAM, but memory mode '" +
         system->memoryMode + "' has none");
  if (!tracePath.empty()) {
    std::string trace;
    llvm::raw_string_ostream os(trace);
    report->printTrace(os);
    if (llvm::Error error =
            writeFile(tracePath, llvm::arrayRefFromStringRef(trace)))
      return refuse(std::move(error));
  }
  if (json)
    report->printJson(llvm::outs());
  else
    report->printSummary(llvm::outs());
  return ExitStatus::Success;
}
