//===- OpenCLFlags.h - The options of the OpenCL target ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_OPENCLFLAGS_H
#define CARINA_TOOLS_CARINA_OPENCLFLAGS_H

#include "Command.h"

#include "carina/Pipelines/OpenCL.h"

namespace carina::tool {

/// The options of the OpenCL target.
class OpenCLFlags {
public:
  explicit OpenCLFlags(Command &command);

  /// Whether `option` is one of these.
  bool owns(const cl::Option &option) const;

  OpenCLOptions getOptions() const {
    return {precision, deviceClasses, transposed, tiers, family, winograd};
  }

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

#endif // CARINA_TOOLS_CARINA_OPENCLFLAGS_H
