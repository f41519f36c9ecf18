//===- Tune.cpp - The tune command ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Flags.h"
#include "Packages.h"
#include "carina/Driver/Tuner.h"
#include "carina/Report/PackageReport.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace carina;
using namespace carina::clgpu;
using namespace carina::tool;
using namespace mlir;
using llvm::Error;
using llvm::Expected;
namespace fs = llvm::sys::fs;

static ExitStatus run();
static Command command(
    "tune",
    "Compile a model with the tiles that are fastest on an OpenCL device", run);
static cl::opt<std::string> modelPath(cl::Positional, cl::Required,
                                      cl::desc("MODEL"), cl::sub(command));
static cl::opt<std::string>
    outputPath("o", cl::Required, cl::value_desc("FILE"),
               cl::desc("Where to write the tuned package"), cl::sub(command),
               cl::cat(getCategory()));
static cl::alias outputAlias("output", cl::aliasopt(outputPath));
static cl::opt<unsigned> budget("budget", cl::value_desc("SECONDS"),
                                cl::init(120),
                                cl::desc("How long to search (default: 120)"),
                                cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    device("device", cl::value_desc("DEVICE"),
           cl::desc("The OpenCL device, as for carina-run"), cl::sub(command),
           cl::cat(getCategory()));
static Flags flags(command, {"entry", "input-shape", "inputs", "outputs"},
                   &CompileOptions::declareForPackage);

/// Also gives what the tuning file holds, if it exists.
static FailureOr<Tuning> plan(ModuleOp module, OpenCLOptions options) {
  if (!fs::exists(options.tuningPath))
    options.tuningPath.clear();
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addOpenCLPlanningPasses(passes, options);
  if (failed(passes.run(module)))
    return failure();
  return options.tuningPath.empty()
             ? Tuning()
             : Tuning::load(options.tuningPath, module.getContext());
}

static ExitStatus write(ModuleOp plans) {
  FailureOr<Package> package = packagePlans(plans);
  if (failed(package))
    return ExitStatus::Refused;
  Expected<std::vector<uint8_t>> file = writePackage(*package);
  if (!file)
    return refuse(modelPath, file.takeError());
  if (Error error = writeFile(outputPath, *file))
    return refuse(std::move(error));
  printPackageSummary(*package,
                      outputPath == "-" ? llvm::errs() : llvm::outs());
  return ExitStatus::Success;
}

static ExitStatus tuneAndWrite(ModuleOp module, const OpenCLOptions &openCL,
                               Tuning tuning) {
  llvm::SmallString<128> folder;
  if (std::error_code code = fs::createUniqueDirectory("carina", folder))
    return refuse(
        makeError("cannot create a temporary folder: {0}", code.message()));
  llvm::scope_exit removeFolder(
      [&] { std::ignore = fs::remove_directories(folder); });
  TunerOptions options = {getRunnerPath(),
                          device,
                          budget,
                          openCL.precision,
                          openCL.tuningPath,
                          folder.str().str(),
                          llvm::errs(),
                          printMessage};
  if (Error error = tune(module, options, tuning))
    return refuse(modelPath, std::move(error));
  if (StringRef path = openCL.tuningPath; !path.empty())
    if (Error error =
            writeFile(path, llvm::arrayRefFromStringRef(tuning.print())))
      return refuse(std::move(error));
  tuning.applyTo(module);
  return write(module);
}

static ExitStatus run() {
  CompileOptions options;
  if (Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  const OpenCLOptions &openCL = options.openCL;
  if (budget == 0)
    return refuseUsage("'--budget' must be at least 1");
  if (isPackageFile(modelPath))
    return refuseUsage("other tiles need other kernels, so 'tune' takes the "
                       "source model and not a package");
  if (Error error =
          checkOutputPaths({outputPath, openCL.tuningPath}, {modelPath}))
    return refuseUsage(toString(std::move(error)));
  Expected<std::vector<uint8_t>> source = readFile(modelPath);
  if (!source)
    return refuse(source.takeError());
  std::unique_ptr<MLIRContext> context = createContext(printMessage, modelPath);
  OwningOpRef<ModuleOp> module =
      loadModel(*source, modelPath, context.get(), options.import);
  if (!module)
    return ExitStatus::Refused;
  FailureOr<Tuning> tuning = plan(*module, openCL);
  return failed(tuning) ? ExitStatus::Refused
                        : tuneAndWrite(*module, openCL, std::move(*tuning));
}
