//===- Packages.cpp - Handing OpenCL packages to carina-run ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Packages.h"

#include "carina/Formats/Package.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Npy.h"
#include "carina/Support/TensorIO.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <unistd.h>

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

std::string tool::getRunnerPath() {
  static char anchor;
  llvm::SmallString<128> path(fs::getMainExecutable("carina", &anchor));
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, "carina-run");
  return std::string(path);
}

bool tool::isPackageFile(StringRef path) {
  if (!fs::is_regular_file(path))
    return false;
  auto start = llvm::MemoryBuffer::getFileSlice(path, /*MapSize=*/4, 0);
  return path.ends_with(".clpkg") ||
         (start &&
          isPackage(llvm::arrayRefFromStringRef((*start)->getBuffer())));
}

static bool namesPackage(ArrayRef<char *> arguments) {
  for (auto [before, argument] : llvm::zip(arguments, arguments.drop_front()))
    if (StringRef(before).ltrim('-') != "input" && isPackageFile(argument))
      return true;
  return false;
}

std::optional<ExitStatus> tool::handOver(ArrayRef<char *> arguments) {
  StringRef verb = arguments.size() > 1 ? arguments[1] : "";
  if (verb != "bench" && (verb != "run" || !namesPackage(arguments)))
    return std::nullopt;
  std::string runner = getRunnerPath();
  std::vector<char *> forwarded = arguments;
  forwarded.front() = runner.data();
  forwarded.push_back(nullptr);
  execv(runner.c_str(), forwarded.data());
  return refuse(makeError("cannot start '{0}': {1}", runner,
                          llvm::errnoAsErrorCode().message()));
}

// This lists the command in the help. `handOver` takes it when it is given.
static Command
    benchCommand("bench", "Measure an OpenCL package's start-up and latency",
                 [] { return refuseUsage("'bench' must come first"); });

namespace {
class PackageTier : public Runnable {
public:
  PackageTier(StringRef path, const Package &package, size_t number,
              StringRef tier, ArrayRef<std::string> options)
      : path(path), tier(tier), options(options) {
    PackageFunction function = package.getFunctions()[number];
    hasState = !function.state.empty();
    inputs = function.inputs;
    outputs = function.outputs;
    entries = package.getEntryNames();
    entry = function.name;
  }

  llvm::FailureOr<std::vector<Tensor>> run(ArrayRef<Tensor> values) override;
  void takeSnapshots(ArrayRef<Tensor> values,
                     llvm::function_ref<bool(Snapshot)> visit) override;
  std::string describeEngine() const override {
    return "OpenCL with " + tier + " kernels";
  }

private:
  /// Nothing if carina-run has printed why it failed.
  llvm::Expected<std::optional<std::vector<Tensor>>>
  runIn(StringRef directory, ArrayRef<Tensor> values);

  std::string path, tier;
  std::vector<std::string> options;
  bool hasState;
  unsigned numRuns = 0;
  /// The inputs so far. Each run is a new process, so state needs them again.
  std::vector<Tensor> history;
};
} // namespace

llvm::Expected<std::optional<std::vector<Tensor>>>
PackageTier::runIn(StringRef directory, ArrayRef<Tensor> values) {
  std::string runner = getRunnerPath();
  std::vector<std::string> arguments = {
      runner, "run", "--tier=" + tier, "--output-dir=" + directory.str(),
      numRuns++ % 2 == 0 ? "--fill=nan" : "--fill=noise"};
  llvm::append_range(arguments, options);
  if (entries.size() > 1)
    arguments.push_back("--entry=" + entry);
  if (!hasState)
    history.clear();
  appendStep(history, values);
  int64_t steps = hasState ? numRuns : 1;
  arguments.push_back("--steps=" + std::to_string(steps));
  for (auto [index, value] : llvm::enumerate(history)) {
    std::string input = llvm::formatv("{0}/input_{1}.npy", directory, index);
    if (Error error = writeFile(input, writeNpy(value)))
      return error;
    arguments.push_back("--input=" + input);
  }
  arguments.insert(arguments.end(), {"--", path});

  std::string problem;
  int status = llvm::sys::ExecuteAndWait(
      runner, llvm::to_vector_of<StringRef>(arguments), std::nullopt,
      /*Redirects=*/{std::nullopt, StringRef(), std::nullopt}, 0, 0, &problem);
  if (status < 0)
    return makeError("'{0}' failed: {1}", runner, problem);
  if (status > 0)
    return std::nullopt;
  std::vector<TensorInfo> infos = addStepAxis(outputs, steps);
  std::vector<Tensor> results(outputs.size());
  for (auto [index, info, result] : llvm::enumerate(infos, results))
    if (Error error =
            lift(readTensor(getOutputPath(std::string(directory), index), info))
                .moveInto(result))
      return error;
  return getStep(results, steps - 1);
}

llvm::FailureOr<std::vector<Tensor>> PackageTier::run(ArrayRef<Tensor> values) {
  llvm::SmallString<128> directory;
  if (std::error_code code = fs::createUniqueDirectory("carina", directory)) {
    refuse(makeError("cannot create a temporary folder: {0}", code.message()));
    return llvm::failure();
  }
  auto results = runIn(directory, values);
  std::ignore = fs::remove_directories(directory);
  if (results && *results)
    return std::move(**results);
  if (!results)
    refuse(results.takeError());
  return llvm::failure();
}

/// An operator may take several launches, of which the last has its result.
static const PackageLaunch *findLastLaunch(const PackagePlan &plan,
                                           StringRef operatorName) {
  for (const PackageLaunch &launch : llvm::reverse(plan.launches))
    if (launch.operatorName == operatorName && launch.result)
      return &launch;
  return nullptr;
}

/// Makes the result of `like` the only output. False if a plan does not have
/// it.
static bool stopAfter(Package &package, const PackageLaunch &like) {
  package.outputs = {
      {"result", like.result->type, {int64_t(like.result->elements)}}};
  return llvm::all_of(package.plans, [&](PackagePlan &plan) {
    const PackageLaunch *last = findLastLaunch(plan, like.operatorName);
    if (!last || last->result->type != like.result->type ||
        last->result->elements != like.result->elements)
      return false;
    plan.outputOffsets = {last->result->offset};
    plan.launches.resize(last + 1 - plan.launches.data());
    return true;
  });
}

/// The arena is reused, so each result takes a run of a shortened package.
void PackageTier::takeSnapshots(ArrayRef<Tensor> values,
                                llvm::function_ref<bool(Snapshot)> visit) {
  auto bytes = readFile(path);
  auto whole =
      llvm::expectedToOptional(bytes ? readPackage(*bytes) : bytes.takeError());
  llvm::SmallString<128> shortPath;
  if (!whole || hasState || !whole->functions.empty() ||
      fs::createTemporaryFile("carina", "clpkg", shortPath))
    return;
  llvm::FileRemover remover(shortPath);
  llvm::erase_if(whole->plans, [&](const PackagePlan &plan) {
    return !StringRef(tier).equals_insensitive(EnumNameTier(plan.tier));
  });
  if (whole->plans.empty())
    return;
  for (const PackageLaunch &launch : whole->plans.front().launches) {
    if (&launch != findLastLaunch(whole->plans.front(), launch.operatorName))
      continue;
    Package part = *whole;
    if (!stopAfter(part, launch))
      continue;
    auto file = writePackage(part);
    if (llvm::errorToBool(file ? writeFile(shortPath, *file)
                               : file.takeError()))
      return;
    auto results = PackageTier(shortPath, part, 0, tier, options).run(values);
    if (failed(results) ||
        !visit({launch.operatorName, isFloat(launch.result->type),
                readElements(results->front())}))
      return;
  }
}

std::vector<std::unique_ptr<Runnable>>
tool::loadPackage(StringRef path, StringRef entry,
                  ArrayRef<std::string> options) {
  auto bytes = readFile(path);
  auto package = bytes ? readPackage(*bytes) : bytes.takeError();
  auto number = package ? findEntry(package->getEntryNames(), entry)
                        : package.takeError();
  if (!number) {
    refuse(path, number.takeError());
    return {};
  }
  std::vector<std::unique_ptr<Runnable>> tiers;
  for (clpkg::Tier tier : clpkg::EnumValuesTier())
    if (llvm::any_of(package->plans, [&](const PackagePlan &plan) {
          return plan.tier == tier;
        }))
      tiers.push_back(std::make_unique<PackageTier>(
          path, *package, *number, StringRef(EnumNameTier(tier)).lower(),
          options));
  return tiers;
}
