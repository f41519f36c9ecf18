//===- CompileOpenCL.h - carina compile --target opencl ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_COMPILEOPENCL_H
#define CARINA_TOOLS_CARINA_COMPILEOPENCL_H

#include "Command.h"

#include "carina/Pipelines/OpenCL.h"

namespace carina::tool {

/// The options of the OpenCL target, and what `compile` does for it.
class OpenCLTarget {
public:
  static constexpr llvm::StringLiteral kName = "opencl";

  explicit OpenCLTarget(Command &command);

  /// Whether `option` is one of these.
  bool owns(const cl::Option &option) const;

  ExitStatus compile(mlir::ModuleOp module, llvm::StringRef modelPath,
                     llvm::StringRef outputPath) const;

private:
  cl::opt<Precision> precision;
  cl::opt<clgpu::DeviceClasses> deviceClasses;
  cl::opt<clgpu::TransposedMethod> transposed;
  cl::opt<clgpu::Tiers> tiers;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_COMPILEOPENCL_H
