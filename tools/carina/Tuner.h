//===- Tuner.h - Searches tiles on an OpenCL device -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_TUNER_H
#define CARINA_TOOLS_CARINA_TUNER_H

#include "carina/Dialect/CLGPU/Utils/Tuning.h"
#include "carina/Pipelines/OpenCL.h"

namespace carina::tool {

struct TunerOptions {
  std::string device;
  unsigned seconds = 0;
  Precision precision = Precision::FP32;
  /// Where `tuning` came from, for messages.
  llvm::StringRef tuningPath;
  /// An empty folder for the trials' files.
  std::string folder;
};

/// Adds the tiles that are faster than those of `plans` to `tuning`.
llvm::Error tune(mlir::ModuleOp plans, const TunerOptions &options,
                 clgpu::Tuning &tuning);

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_TUNER_H
