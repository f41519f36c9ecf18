//===- LowerToCommands.cpp - From buffers to a command stream -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace carina::npu {
#define GEN_PASS_DEF_LOWERTOCOMMANDSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::npu;

namespace {
struct LowerToCommandsPass
    : npu::impl::LowerToCommandsPassBase<LowerToCommandsPass> {
  void runOnOperation() override {
    OpPassManager steps(func::FuncOp::getOperationName());
    steps.addPass(createInsertWaitsPass());
    steps.addPass(createSetBlockDependenciesPass());
    steps.addPass(createProgramRegistersPass());
    steps.addPass(createDropRepeatedWritesPass());
    if (failed(runPipeline(steps, getOperation())))
      signalPassFailure();
  }
};
} // namespace
