//===- EthosU.h - From TOSA to Ethos-U commands -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_ETHOSU_H
#define CARINA_PIPELINES_ETHOSU_H

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/NPU/Planning/Plan.h"
#include "carina/Formats/CompiledFile.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace carina {

class PassVerifier;

/// Adds the passes from TOSA to the command level, for a module with a target.
void buildTosaToEthosUPipeline(mlir::OpPassManager &passes,
                               const npu::PlannerOptions &options);

/// Loads a model as `loadModel` does. The operators of a TFLite model that the
/// NPU cannot run are left to the CPU, each with a warning that says why, and
/// the others are converted already. The kinds in `ignored` are left there too.
mlir::OwningOpRef<mlir::ModuleOp> loadModelForEthosU(
    llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
    mlir::MLIRContext *context, llvm::ArrayRef<InputShape> shapes = {},
    llvm::ArrayRef<std::string> ignored = {}, PassVerifier *verifier = nullptr);

/// Emits the error that says how to quantise a model.
mlir::LogicalResult refuseFloatModel(mlir::Location loc);

/// Compiles the entry function of a valid TOSA module, which is consumed.
mlir::FailureOr<CompiledFile>
compileToEthosU(mlir::ModuleOp module, const ethosu::Accelerator &accelerator,
                const ethosu::System &system,
                const npu::PlannerOptions &options,
                PassVerifier *verifier = nullptr);

/// Registers `--tosa-to-ethosu-pipeline`.
void registerEthosUPipeline();

} // namespace carina

#endif // CARINA_PIPELINES_ETHOSU_H
