//===- CompileOpenCL.h - carina compile --target opencl ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_COMPILEOPENCL_H
#define CARINA_TOOLS_CARINA_COMPILEOPENCL_H

#include "Command.h"

#include "carina/Dialect/CLGPU/Utils/Tuning.h"
#include "carina/Pipelines/OpenCL.h"

namespace carina::tool {

/// The options of the OpenCL target, and what `tune` does with them.
class OpenCLTarget {
public:
  static constexpr llvm::StringLiteral kName = "opencl";

  explicit OpenCLTarget(Command &command);

  /// Whether `option` is one of these.
  bool owns(const cl::Option &option) const;

  OpenCLOptions getOptions() const {
    return {precision, deviceClasses, transposed, tiers, family, winograd};
  }

  /// The steps of a compilation. Whatever fails has printed why. `plan` also
  /// gives what the tuning file holds, if it exists.
  mlir::FailureOr<clgpu::Tuning> plan(mlir::ModuleOp module) const;
  static ExitStatus write(mlir::ModuleOp plans, llvm::StringRef modelPath,
                          llvm::StringRef outputPath);

  Precision getPrecision() const { return precision; }
  llvm::StringRef getTuningPath() const { return tuningPath; }

private:
  cl::opt<Precision> precision;
  cl::opt<clgpu::DeviceClasses> deviceClasses;
  cl::opt<clgpu::TransposedMethod> transposed;
  cl::opt<clgpu::Tiers> tiers;
  cl::opt<clgpu::GPUFamily> family;
  cl::opt<Winograd> winograd;
  cl::opt<std::string> tuningPath;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_COMPILEOPENCL_H
