//===- Registration.cpp - All dialects and passes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/Registration.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Pipelines/EthosU.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

void carina::registerAllDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, func::FuncDialect, tosa::TosaDialect,
                  npu::NPUDialect>();
}

void carina::registerAllPasses() {
  registerConversionPasses();
  npu::registerNPUPasses();
  registerEthosUPipeline();
}
