//===- EthosU.h - From TOSA to Ethos-U commands -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_ETHOSU_H
#define CARINA_PIPELINES_ETHOSU_H

#include "carina/Dialect/NPU/Planning/Plan.h"
#include "carina/Formats/EthosUModel.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace carina {

/// Adds the passes from TOSA to the command level, for a module with a target.
void buildTosaToEthosUPipeline(mlir::OpPassManager &passes,
                               const npu::PlannerOptions &options);

/// Compiles the entry function of a valid TOSA module, which is consumed.
mlir::FailureOr<EthosUModel>
compileToEthosU(mlir::ModuleOp module, const ethosu::Accelerator &accelerator,
                const ethosu::System &system,
                const npu::PlannerOptions &options);

/// Registers `--tosa-to-ethosu-pipeline`.
void registerEthosUPipeline();

} // namespace carina

#endif // CARINA_PIPELINES_ETHOSU_H
