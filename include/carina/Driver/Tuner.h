//===- Tuner.h - Searches tiles on an OpenCL device -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_TUNER_H
#define CARINA_DRIVER_TUNER_H

#include "carina/Dialect/CLGPU/Utils/Tuning.h"
#include "carina/Driver/Messages.h"
#include "carina/Formats/Package.h"
#include "carina/Pipelines/OpenCL.h"

namespace carina {

struct TunerOptions {
  /// The path of `carina-run`, which times the trials.
  std::string runner;
  std::string device;
  unsigned seconds = 0;
  Precision precision = Precision::FP32;
  /// Where `tuning` came from, for messages.
  llvm::StringRef tuningPath;
  /// An empty folder for the trials' files.
  std::string folder;
  /// Where the progress and the outcome are printed.
  llvm::raw_ostream &log;
  MessageHandler handler;
};

/// Finishes the pipeline on plans of tiled layers. The module is consumed.
mlir::FailureOr<Package> packagePlans(mlir::ModuleOp plans);

/// Adds the tiles that are faster than those of `plans` to `tuning`.
llvm::Error tune(mlir::ModuleOp plans, const TunerOptions &options,
                 clgpu::Tuning &tuning);

} // namespace carina

#endif // CARINA_DRIVER_TUNER_H
