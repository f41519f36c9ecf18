//===- EthosU.h - From TOSA to Ethos-U commands -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_ETHOSU_H
#define CARINA_PIPELINES_ETHOSU_H

#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Support/Options.h"

#include "mlir/Pass/PassManager.h"

namespace carina {

/// How far the pipeline has brought a module.
enum class EthosUStage {
  Tosa,
  Graph,
  Packed,
  Scheduled,
  Buffers,
  Promoted,
  Prefetched,
  Allocated,
  Commands
};

struct EthosUOptions {
  void declare(OptionList &list);

  /// Without an accelerator, the module keeps the target that it has.
  npu::SetTargetPassOptions target;
  npu::StreamPassOptions stream;
  npu::PlanPassOptions plan;
  /// The passes that lead up to this are left out.
  EthosUStage from = EthosUStage::Tosa;
};

/// Adds the passes from TOSA to the command level.
void buildTosaToEthosUPipeline(mlir::OpPassManager &passes,
                               const EthosUOptions &options);

/// Its two halves: up to passes of the NPU, and from their plan on. The second
/// can be run on copies under several limits.
void addEthosUGraphPasses(mlir::OpPassManager &passes,
                          const EthosUOptions &options);
void addEthosUPlanningPasses(mlir::OpPassManager &passes,
                             const EthosUOptions &options);

/// The stage from which the pipeline finishes `module`.
EthosUStage findEthosUStage(mlir::ModuleOp module);

/// Registers `--tosa-to-ethosu-pipeline`.
void registerEthosUPipeline();

} // namespace carina

#endif // CARINA_PIPELINES_ETHOSU_H
