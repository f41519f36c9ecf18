//===- Main.cpp - The runtime's own program -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Program.h"
#include "Bench.h"
#include "Model.h"
#include "carina/Support/TensorIO.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace carina;
using namespace carina::tool;
using llvm::Error;
using llvm::StringRef;
namespace cl = llvm::cl;

static constexpr const char *kOverview = R"(Runs a .clpkg package on OpenCL

  carina-run [run] PACKAGE --input A.npy --output-dir DIR
  carina-run bench PACKAGE [--json] [--profile]
  carina-run --prepare PACKAGE [-o WITH_BINARIES.clpkg]
  carina-run devices
)";

static cl::OptionCategory category("Options");
namespace {

template <typename T>
struct CaselessParser : cl::parser<T> {
  using cl::parser<T>::parser;
  bool parse(cl::Option &option, llvm::StringRef name, llvm::StringRef text,
             T &value) {
    return cl::parser<T>::parse(option, name, text.lower(), value);
  }
};

template <typename T>
using Choice = cl::opt<T, /*ExternalStorage=*/false, CaselessParser<T>>;

} // namespace

static cl::list<std::string> words(cl::Positional,
                                   cl::desc("[run|bench|devices] PACKAGE"));

static cl::list<std::string>
    inputPaths("input", cl::value_desc("FILE.npy"),
               cl::desc("An input; give one for each, in the model's order"),
               cl::cat(category));
static cl::opt<std::string>
    entry("entry", cl::value_desc("NAME"),
          cl::desc("The signature or function to run (default: the first)"),
          cl::cat(category));

static cl::opt<uint64_t> seed("seed", cl::value_desc("N"),
                              cl::desc("Make random inputs from this seed"),
                              cl::cat(category));
static cl::opt<std::string>
    outputDir("output-dir", cl::value_desc("DIR"),
              cl::desc("Write output_0.npy, output_1.npy, ... here"),
              cl::cat(category));

static cl::opt<unsigned>
    steps("steps", cl::value_desc("N"),
          cl::desc("Run N inferences in a row. Each array then has one more "
                   "dimension in front, of size N"),
          cl::cat(category));
static cl::opt<bool>
    prepare("prepare", cl::desc("Build and cache every kernel beforehand"),
            cl::cat(category));
static cl::opt<std::string> shipPath(
    "o", cl::value_desc("FILE"),
    cl::desc("With --prepare: write the package with this device's binaries"),
    cl::cat(category));

static cl::opt<bool> json("json", cl::desc("bench: print JSON"),
                          cl::cat(category));
static cl::opt<bool> profile("profile", cl::desc("bench: time each launch"),
                             cl::cat(category));
static cl::opt<unsigned>
    runs("runs", cl::value_desc("N"),
         cl::desc("bench: how many runs to time (default: a second's worth)"),
         cl::cat(category));

static cl::opt<std::string>
    device("device", cl::value_desc("DEVICE"),
           cl::desc("A number, 'cpu', 'gpu' or a part of the device's name"),
           cl::cat(category));
static Choice<CarinaDeviceClass> deviceClass(
    "device-class", cl::desc("Which schedule to run"),
    cl::values(clEnumValN(CarinaDeviceClassAuto, "auto", "the device's own"),
               clEnumValN(CarinaDeviceClassCpu, "cpu", "the one for CPUs"),
               clEnumValN(CarinaDeviceClassGpu, "gpu", "the one for GPUs")),
    cl::cat(category));
static Choice<CarinaTier> tier(
    "tier", cl::desc("Which kernels to run"),
    cl::values(clEnumValN(CarinaTierAuto, "auto", "generic, then specialised"),
               clEnumValN(CarinaTierGeneric, "generic", "generic only"),
               clEnumValN(CarinaTierSpecialised, "specialised",
                          "specialised only")),
    cl::cat(category));
static Choice<CarinaFill>
    fill("fill", cl::desc("What the arena holds before each run"),
         cl::values(clEnumValN(CarinaFillNone, "none", "whatever it held"),
                    clEnumValN(CarinaFillNan, "nan", "NaN"),
                    clEnumValN(CarinaFillNoise, "noise", "random bits")),
         cl::cat(category));
static cl::opt<bool> noCache("no-cache",
                             cl::desc("Neither read nor write the cache"),
                             cl::cat(category));
static cl::opt<bool>
    verbose("verbose", cl::desc("Say what is built, and why the cache missed"),
            cl::cat(category));

static CarinaSessionOptions getSessionOptions() {
  CarinaSessionOptions options = {.device =
                                      device.empty() ? nullptr : device.c_str(),
                                  .deviceClass = deviceClass,
                                  .tier = tier,
                                  .fill = fill,
                                  .disableCache = noCache};
  // Not `errs()`, which the main thread may be using.
  if (verbose)
    options.log = [](const char *message, void *) {
      std::fprintf(stderr, "note: %s\n", message);
    };
  return options;
}

static Error listDevices() {
  size_t count = 0;
  auto print = [](const CarinaDeviceInfo *info, void *number) {
    llvm::outs() << llvm::formatv(
        "{0}: {1} ({2})\n   {3}\n", (*static_cast<size_t *>(number))++,
        info->name, info->deviceClass == CarinaDeviceClassCpu ? "cpu" : "gpu",
        info->driver);
  };
  return take(carinaListDevices(print, &count));
}

static bool hasInputs() {
  return seed.getNumOccurrences() || !inputPaths.empty();
}

static llvm::SmallVector<StringRef> getSources(StringRef path) {
  llvm::SmallVector<StringRef> sources = {path};
  llvm::append_range(sources, inputPaths);
  return sources;
}

static Error writeResults(StringRef path, llvm::ArrayRef<Tensor> outputs,
                          llvm::ArrayRef<uint8_t> shipped = {}) {
  OutputFile package = {shipPath, shipped};
  return outputDir.empty()
             ? writeFiles(package, getSources(path))
             : writeOutputs(outputDir, outputs, getSources(path), package);
}

static llvm::Expected<std::vector<Tensor>>
runSteps(Model &model, llvm::ArrayRef<Tensor> inputs) {
  std::vector<Tensor> stacked;
  for (unsigned step = 0; step < steps; ++step) {
    if (Error error = model.run(getStep(inputs, step)))
      return error;
    appendStep(stacked, model.outputs);
  }
  if (steps)
    return stacked;
  if (Error error = model.run(inputs))
    return error;
  return std::move(model.outputs);
}

static Error prepareAndRun(Model &model, StringRef path, bool willRun,
                           llvm::ArrayRef<Tensor> inputs) {
  std::vector<uint8_t> shipped;
  if (prepare && entry.empty())
    if (Error error = model.startAllEntries())
      return error;
  if (prepare)
    if (Error error =
            shipPath.empty() ? model.prepare() : model.ship().moveInto(shipped))
      return error;
  std::vector<Tensor> outputs;
  if (willRun)
    if (Error error = runSteps(model, inputs).moveInto(outputs))
      return error;
  if (Error error = writeResults(path, outputs, shipped))
    return error;

  CarinaSessionStatus status = model.getStatus();
  if (prepare)
    llvm::outs() << "Prepared " << path << " for " << status.device.name
                 << "; kernels compiled: "
                 << status.kernelsCompiled + status.kernelsCompiledLater
                 << "\n";
  if (willRun) {
    llvm::outs() << "Ran " << path << " on " << status.device.name << " with "
                 << getName(status.tier) << " kernels\n";
    printTensors(llvm::outs(), model.outputInfos, outputs);
  }
  return Error::success();
}

static Error execute(bool isBench, const std::string &path) {
  auto model = Model::open(path, entry);
  if (!model)
    return model.takeError();
  // The inputs are checked first, since the device may take long to start.
  bool willRun = !prepare || hasInputs() || !outputDir.empty();
  std::vector<TensorInfo> infos =
      steps ? addStepAxis(model->inputInfos, steps) : model->inputInfos;
  std::vector<Tensor> inputs;
  if (seed.getNumOccurrences() || (isBench && !hasInputs()))
    inputs = makeInputs(infos, seed);
  else if (willRun)
    if (Error error = readInputs(path, infos, inputPaths).moveInto(inputs))
      return error;

  if (Error error = model->start(getSessionOptions()))
    return error;
  if (Error error = isBench ? bench(*model, inputs,
                                    {runs, profile, json, getSessionOptions()})
                            : prepareAndRun(*model, path, willRun, inputs))
    return error;
  if (isBench)
    if (Error error = writeResults(path, model->outputs))
      return error;
  // The results need not wait for the session to close.
  llvm::outs().flush();
  return Error::success();
}

/// Null if the command line makes sense.
static const char *findMisuse(StringRef verb, size_t numPaths) {
  if (verb == "devices")
    return numPaths == 0 ? nullptr : "'devices' takes no package";
  if (numPaths != 1)
    return "give one package; 'carina-run --help' shows how";
  if (seed.getNumOccurrences() && !inputPaths.empty())
    return "give either '--input' or '--seed', not both";
  if (!shipPath.empty() && !prepare)
    return "'-o' needs '--prepare'";
  if (verb != "bench" && (json || profile || runs.getNumOccurrences()))
    return "'--json', '--profile' and '--runs' are for 'bench'";
  if (verb == "bench" && (prepare || steps))
    return "'--prepare' and '--steps' are not for 'bench'";
  if (steps.getNumOccurrences() && (steps == 0 || steps > kMaxSteps))
    return "'--steps' must be 1 to 100000";
  if (runs.getNumOccurrences() && runs == 0)
    return "'--runs' must be at least 1";
  return nullptr;
}

int main(int argc, char **argv) {
  constexpr int refused = 1, misused = 2;
  carina::tool::reportExhaustion();
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "Carina " CARINA_VERSION "\n"; });
  cl::HideUnrelatedOptions(category);
  if (!cl::ParseCommandLineOptions(argc, argv, kOverview, &llvm::errs()))
    return misused;

  llvm::ArrayRef<std::string> paths = words;
  StringRef verb = "run";
  if (!paths.empty() &&
      llvm::is_contained<StringRef>({"run", "bench", "devices"}, paths.front()))
    verb = paths.consume_front();
  if (const char *misuse = findMisuse(verb, paths.size())) {
    llvm::WithColor::error() << misuse << "\n";
    return misused;
  }
  if (Error error = checkOutputPaths(
          {shipPath}, getSources(paths.empty() ? StringRef() : paths[0]))) {
    llvm::WithColor::error() << toString(std::move(error)) << "\n";
    return misused;
  }
  if (Error error = verb == "devices" ? listDevices()
                                      : execute(verb == "bench", paths[0])) {
    llvm::WithColor::error() << toString(std::move(error)) << "\n";
    return refused;
  }
  return 0;
}
