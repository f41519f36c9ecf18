//===- Verify.cpp - carina verify -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Packages.h"
#include "ShapeOptions.h"
#include "carina/Driver/Runnable.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Npz.h"
#include "carina/Support/TensorIO.h"

#include "llvm/Support/Format.h"

#include <cmath>

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;

static ExitStatus run();
static Command command(
    "verify",
    "Check that a compiled model is legal and computes what its source does",
    run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));
static cl::opt<std::string>
    against("against", cl::value_desc("MODEL"),
            cl::desc("The model whose interface and results it must have"),
            cl::sub(command), cl::cat(getCategory()));
static cl::opt<unsigned>
    runs("runs", cl::value_desc("N"), cl::init(4),
         cl::desc("Run on the inputs of seeds 0 to N - 1 (default: 4)"),
         cl::sub(command), cl::cat(getCategory()));
static cl::opt<double>
    tolerance("tolerance", cl::value_desc("FRACTION"), cl::init(1e-4),
              cl::desc("For a package: how far a float may be off, relative to "
                       "the output's largest magnitude (default: 1e-4)"),
              cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    device("device", cl::value_desc("DEVICE"),
           cl::desc("For a package: the OpenCL device, as for carina-run"),
           cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    deviceClass("device-class", cl::value_desc("auto|cpu|gpu"),
                cl::init("auto"),
                cl::desc("For a package: which schedule to run"),
                cl::sub(command), cl::cat(getCategory()));

static ShapeOptions inputShapes(command);

static std::string describeQuantisation(const TensorInfo &info) {
  if (info.scales.empty())
    return "not quantised";
  return llvm::formatv("quantised with scale {0:@[E8]} and zero point {1}",
                       llvm::iterator_range(info.scales),
                       llvm::iterator_range(info.zeroPoints));
}

static Error compareInterfaces(llvm::StringRef role,
                               ArrayRef<TensorInfo> actual,
                               ArrayRef<TensorInfo> expected) {
  if (actual.size() != expected.size())
    return makeError("it has {0} {1}s, but {2} has {3}", actual.size(), role,
                     against, expected.size());
  for (auto [index, own, other] : llvm::enumerate(actual, expected)) {
    std::pair<std::string, std::string> properties[] = {
        {formatType(own.type, own.shape), formatType(other.type, other.shape)},
        {"named '" + own.name + "'", "named '" + other.name + "'"},
        {describeQuantisation(own), describeQuantisation(other)}};
    for (const auto &[is, shouldBe] : properties)
      if (is != shouldBe)
        return makeError("{0} {1} is {2}, but in {3} it is {4}", role, index,
                         is, against, shouldBe);
  }
  return Error::success();
}

static Error compareResults(uint64_t seed, ArrayRef<Tensor> actual,
                            ArrayRef<Tensor> expected, bool mayRound) {
  for (auto [index, own, other] : llvm::enumerate(actual, expected)) {
    std::vector<int64_t> differing = findDifferences(
        own, other, mayRound ? std::optional<double>(tolerance) : std::nullopt);
    if (!differing.empty())
      return makeError("with seed {0}, {1} of the {2} elements of output {3} "
                       "differ: element {4} is {5}, but {6} gives {7}",
                       seed, differing.size(),
                       own.bytes.size() / getElementBytes(own.type), index,
                       differing[0], formatElement(own, differing[0]), against,
                       formatElement(other, differing[0]));
  }
  return Error::success();
}

/// A raw archive has only sizes, so it takes the rest from the source.
static void describeAsSource(CompiledFile &file) {
  // Messages come when the source is loaded again.
  auto bytes = llvm::expectedToOptional(readFile(against));
  auto source = bytes
                    ? Runnable::create(
                          *bytes, against, [](const Message &) {}, inputShapes)
                    : nullptr;
  if (!source)
    return;
  for (auto [positions, infos] : {std::pair(&file.inputs, &source->inputs),
                                  {&file.outputs, &source->outputs}})
    for (auto [position, info] : llvm::zip(*positions, *infos))
      if (TensorInfo &own = file.tensors[position].info;
          getByteSize(own) == getByteSize(info))
        own = info;
}

/// Every way in which the file runs. Empty on failure.
static std::vector<std::unique_ptr<Runnable>> loadEngines(bool isPackage) {
  if (isPackage)
    return loadPackage(path,
                       {"--device=" + device, "--device-class=" + deviceClass});
  std::vector<std::unique_ptr<Runnable>> engines;
  auto bytes = readFile(path);
  auto file = bytes ? readCompiledFile(*bytes) : bytes.takeError();
  if (!file) {
    bytes ? refuse(path, file.takeError()) : refuse(file.takeError());
    return engines;
  }
  if (isNpz(*bytes))
    describeAsSource(*file);
  if (auto engine = Runnable::create(std::move(*file), path, printMessage,
                                     /*mayStop=*/true))
    engines.push_back(std::move(engine));
  return engines;
}

static ExitStatus check(ArrayRef<std::unique_ptr<Runnable>> engines,
                        Runnable *reference, uint64_t seed, bool isPackage) {
  std::vector<Tensor> inputs = makeInputs(engines.front()->inputs, seed);
  llvm::FailureOr<std::vector<Tensor>> expected;
  for (const std::unique_ptr<Runnable> &engine : engines) {
    auto actual = engine->run(inputs);
    if (failed(actual))
      return ExitStatus::Refused;
    if (!reference)
      continue;
    if (failed(expected))
      expected = reference->run(inputs);
    if (failed(expected))
      return ExitStatus::Refused;
    Error error = compareResults(seed, *actual, *expected, isPackage);
    if (!error)
      continue;
    refuse(isPackage ? path + " on " + engine->describeEngine() : path,
           std::move(error));
    if (auto first =
            findFirstDifference(*engine, *reference, inputs, tolerance))
      printMessage({mlir::DiagnosticSeverity::Note,
                    "the first result that differs is that of " + *first +
                        ", or of what is fused with it"});
    return ExitStatus::Refused;
  }
  return ExitStatus::Success;
}

static ExitStatus run() {
  if (runs == 0)
    return refuseUsage("'--runs' must be at least 1");
  if (!(tolerance >= 0))
    return refuseUsage("'--tolerance' must not be negative");
  if (!llvm::is_contained<llvm::StringRef>({"auto", "cpu", "gpu"}, deviceClass))
    return refuseUsage("'--device-class' must be auto, cpu or gpu");
  bool isPackage = isPackageFile(path);
  std::vector<std::unique_ptr<Runnable>> engines = loadEngines(isPackage);
  if (engines.empty())
    return ExitStatus::Refused;
  const Runnable &compiled = *engines.front();
  std::unique_ptr<Runnable> reference;
  if (compiled.obstacle)
    warn(path + ": " + compiled.obstacle->message +
         "; results are checked only as far as its inputs");
  if (against.getNumOccurrences() && !compiled.outputs.empty()) {
    reference = loadRunnable(against, inputShapes, &compiled);
    if (!reference)
      return ExitStatus::Refused;
    if (Error error =
            compareInterfaces("input", compiled.inputs, reference->inputs))
      return refuse(path, std::move(error));
    if (Error error =
            compareInterfaces("output", compiled.outputs, reference->outputs))
      return refuse(path, std::move(error));
  }

  for (uint64_t seed = 0; seed < runs; ++seed)
    if (check(engines, reference.get(), seed, isPackage) != ExitStatus::Success)
      return ExitStatus::Refused;

  bool isRounded =
      isPackage && llvm::any_of(compiled.outputs, [](const TensorInfo &info) {
        return isFloat(info.type);
      });
  for (const std::unique_ptr<Runnable> &engine : engines) {
    llvm::outs() << path << " is legal on " << engine->describeEngine();
    if (reference)
      llvm::outs() << " and equals " << against << " on " << runs
                   << " seeded input" << (runs == 1 ? "" : "s");
    if (reference && compiled.obstacle)
      llvm::outs() << ", up to " << compiled.obstacle->name;
    if (reference && isRounded)
      llvm::outs() << llvm::format(", within %g", tolerance.getValue());
    llvm::outs() << "\n";
  }
  return ExitStatus::Success;
}
