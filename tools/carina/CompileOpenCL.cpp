//===- CompileOpenCL.cpp - carina compile --target opencl -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CompileOpenCL.h"

#include "carina/Driver/Compile.h"
#include "carina/Report/PackageReport.h"
#include "carina/Support/Files.h"

#include "llvm/Support/FileSystem.h"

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

mlir::FailureOr<clgpu::Tuning> OpenCLTarget::plan(mlir::ModuleOp module) const {
  mlir::FailureOr<clgpu::Tuning> tuning =
      llvm::sys::fs::exists(tuningPath)
          ? loadTuning(tuningPath, module.getContext())
          : clgpu::Tuning();
  if (failed(tuning) || failed(planForOpenCL(module, getOptions())))
    return mlir::failure();
  tuning->applyTo(module);
  return tuning;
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
  printPackageSummary(*package,
                      outputPath == "-" ? llvm::errs() : llvm::outs());
  return ExitStatus::Success;
}
