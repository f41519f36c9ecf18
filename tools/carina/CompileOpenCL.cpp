//===- CompileOpenCL.cpp - carina compile --target opencl -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CompileOpenCL.h"

#include "carina/Support/Files.h"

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
            clgpu::getTiersValues(), cl::sub(command), cl::cat(getCategory())) {
}

bool OpenCLTarget::owns(const cl::Option &option) const {
  return llvm::is_contained<const cl::Option *>(
      {&precision, &deviceClasses, &transposed, &tiers}, &option);
}

static void printSummary(const Package &package, size_t fileBytes,
                         llvm::raw_ostream &os) {
  const char *row = "{0,-28} {1,8} {2,8} {3,12}\n";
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

ExitStatus OpenCLTarget::compile(mlir::ModuleOp module,
                                 llvm::StringRef modelPath,
                                 llvm::StringRef outputPath) const {
  mlir::FailureOr<Package> package =
      compileToOpenCL(module, {precision, deviceClasses, transposed, tiers});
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
