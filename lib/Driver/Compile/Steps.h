//===- Steps.h - What the back ends' drivers share --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_COMPILE_STEPS_H
#define CARINA_LIB_DRIVER_COMPILE_STEPS_H

#include "carina/Driver/Compile.h"

namespace carina {

/// For those that came too late for IR at this stage of its pipeline.
void warnOfLateOptions(mlir::ModuleOp module, llvm::StringRef name,
                       const CompileOptions &options, int stage);

mlir::LogicalResult
runPasses(mlir::ModuleOp module, const CompileOptions &options,
          llvm::function_ref<void(mlir::OpPassManager &)> build);

/// The source had so many `operators`.
mlir::FailureOr<Compilation> compileForEthosU(mlir::ModuleOp module,
                                              int64_t operators,
                                              llvm::StringRef name,
                                              const CompileOptions &options);

} // namespace carina

#endif // CARINA_LIB_DRIVER_COMPILE_STEPS_H
