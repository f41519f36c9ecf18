//===- CompileOpenCL.cpp - carina compile --target opencl -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CompileOpenCL.h"

#include "carina/Support/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace carina;
using namespace carina::tool;

OpenCLTarget::OpenCLTarget(Command &command)
    : precision("precision", cl::desc("OpenCL: how to store floats"),
                getPrecisionValues(), cl::sub(command), cl::cat(getCategory())),
      deviceClasses("device-class", cl::desc("OpenCL: the devices to plan for"),
                    clgpu::getDeviceClassesValues(), cl::sub(command),
                    cl::cat(getCategory())),
      transposed("transposed-method",
                 cl::desc("OpenCL: how to compute transposed convolutions"),
                 clgpu::getTransposedMethodValues(), cl::sub(command),
                 cl::cat(getCategory())),
      tiers("tiers", cl::desc("OpenCL: the plans to include"),
            clgpu::getTiersValues(), cl::sub(command), cl::cat(getCategory())),
      family("gpu", cl::desc("OpenCL: the GPUs to choose tiles for"),
             clgpu::getGPUFamilyValues(), cl::sub(command),
             cl::cat(getCategory())),
      winograd("winograd",
               cl::desc("OpenCL: Winograd for large 3x3 convolutions"),
               getWinogradValues(), cl::sub(command), cl::cat(getCategory())),
      tuningPath("tuning", cl::value_desc("FILE"),
                 cl::desc("OpenCL: the tiles that 'carina tune' has found"),
                 cl::sub(command), cl::cat(getCategory())) {}

bool OpenCLTarget::owns(const cl::Option &option) const {
  return llvm::is_contained<const cl::Option *>({&precision, &deviceClasses,
                                                 &transposed, &tiers, &family,
                                                 &winograd, &tuningPath},
                                                &option);
}

static void printSummary(const Package &package, size_t fileBytes,
                         llvm::raw_ostream &os) {
  const char *row = "{0,-42} {1,8} {2,8} {3,12}\n";
  os << llvm::formatv(row, "Plan", "Launches", "Kernels", "Arena bytes");
  for (const PackagePlan &plan : package.plans) {
    std::set<uint32_t> programs;
    for (const PackageLaunch &launch : plan.launches)
      programs.insert(launch.program);
    std::string name =
        llvm::StringRef(EnumNameDeviceClass(plan.deviceClass)).upper() + " " +
        llvm::StringRef(EnumNameTier(plan.tier)).lower();
    for (const std::string &extension : plan.extensions)
      name += " " + extension;
    os << llvm::formatv(row, name, plan.launches.size(), programs.size(),
                        plan.arenaBytes);
  }
  os << llvm::formatv("Constants: {0} bytes. Package: {1} bytes.\n",
                      package.constants.size(), fileBytes);
}

mlir::FailureOr<clgpu::Tuning> OpenCLTarget::plan(mlir::ModuleOp module,
                                                  bool mayBeMissing) const {
  clgpu::Tuning tuning;
  if (!tuningPath.empty() &&
      (!mayBeMissing || llvm::sys::fs::exists(tuningPath))) {
    auto bytes = readFile(tuningPath);
    if (!bytes) {
      refuse(bytes.takeError());
      return mlir::failure();
    }
    module.getContext()->loadDialect<clgpu::CLGPUDialect>();
    if (llvm::Error error =
            clgpu::Tuning::parse(llvm::toStringRef(*bytes), module.getContext())
                .moveInto(tuning)) {
      refuse(tuningPath, std::move(error));
      return mlir::failure();
    }
  }
  if (failed(planForOpenCL(module, {precision, deviceClasses, transposed, tiers,
                                    family, winograd})))
    return mlir::failure();
  tuning.applyTo(module);
  return tuning;
}

ExitStatus OpenCLTarget::compile(mlir::ModuleOp module,
                                 llvm::StringRef modelPath,
                                 llvm::StringRef outputPath) const {
  if (failed(plan(module, /*mayBeMissing=*/false)))
    return ExitStatus::Refused;
  return write(module, modelPath, outputPath);
}

ExitStatus OpenCLTarget::write(mlir::ModuleOp plans, llvm::StringRef modelPath,
                               llvm::StringRef outputPath) {
  mlir::FailureOr<Package> package = packagePlans(plans);
  if (failed(package))
    return ExitStatus::Refused;
  llvm::Expected<std::vector<uint8_t>> file = writePackage(*package);
  if (!file)
    return refuse(modelPath, file.takeError());
  if (llvm::Error error = writeFile(outputPath, *file))
    return refuse(std::move(error));
  printSummary(*package, file->size(),
               outputPath == "-" ? llvm::errs() : llvm::outs());
  return ExitStatus::Success;
}
