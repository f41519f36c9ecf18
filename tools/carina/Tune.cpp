//===- Tune.cpp - The tune command ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "OpenCLFlags.h"
#include "Packages.h"
#include "ShapeOptions.h"
#include "Tuner.h"
#include "carina/Driver/Compile.h"
#include "carina/Import/LoadModel.h"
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
static cl::opt<unsigned> budget("budget", cl::value_desc("SECONDS"),
                                cl::init(120),
                                cl::desc("How long to search (default: 120)"),
                                cl::sub(command), cl::cat(getCategory()));
static cl::opt<std::string>
    device("device", cl::value_desc("DEVICE"),
           cl::desc("The OpenCL device, as for carina-run"), cl::sub(command),
           cl::cat(getCategory()));
static OpenCLFlags openCL(command);
static ShapeOptions inputShapes(command);

/// Also gives what the tuning file holds, if it exists.
static FailureOr<Tuning> plan(ModuleOp module) {
  StringRef path = openCL.getTuningPath();
  FailureOr<Tuning> tuning =
      fs::exists(path) ? loadTuning(path, module.getContext()) : Tuning();
  if (failed(tuning) || failed(planForOpenCL(module, openCL.getOptions())))
    return failure();
  tuning->applyTo(module);
  return tuning;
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

static ExitStatus tuneAndWrite(ModuleOp module, Tuning tuning) {
  llvm::SmallString<128> folder;
  if (std::error_code code = fs::createUniqueDirectory("carina", folder))
    return refuse(
        makeError("cannot create a temporary folder: {0}", code.message()));
  llvm::scope_exit removeFolder(
      [&] { std::ignore = fs::remove_directories(folder); });
  TunerOptions options = {device, budget, openCL.getPrecision(),
                          openCL.getTuningPath(), folder.str().str()};
  if (Error error = tune(module, options, tuning))
    return refuse(modelPath, std::move(error));
  if (StringRef path = openCL.getTuningPath(); !path.empty())
    if (Error error =
            writeFile(path, llvm::arrayRefFromStringRef(tuning.print())))
      return refuse(std::move(error));
  tuning.applyTo(module);
  return write(module);
}

static ExitStatus run() {
  if (budget == 0)
    return refuseUsage("'--budget' must be at least 1");
  if (isPackageFile(modelPath))
    return refuseUsage("other tiles need other kernels, so 'tune' takes the "
                       "source model and not a package");
  if (Error error =
          checkOutputPaths({outputPath, openCL.getTuningPath()}, {modelPath}))
    return refuseUsage(toString(std::move(error)));
  Expected<std::vector<uint8_t>> source = readFile(modelPath);
  if (!source)
    return refuse(source.takeError());
  std::unique_ptr<MLIRContext> context = createContext(printMessage, modelPath);
  OwningOpRef<ModuleOp> module =
      loadModel(*source, modelPath, context.get(), inputShapes);
  if (!module)
    return ExitStatus::Refused;
  FailureOr<Tuning> tuning = plan(*module);
  return failed(tuning) ? ExitStatus::Refused
                        : tuneAndWrite(*module, std::move(*tuning));
}
