//===- Registration.cpp - All dialects and passes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/Registration.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Import/Tosa.h"
#include "carina/Pipelines/EthosU.h"
#include "carina/Pipelines/OpenCL.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

void carina::registerAllDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, func::FuncDialect, scf::SCFDialect,
                  tosa::TosaDialect, vector::VectorDialect, clgpu::CLGPUDialect,
                  npu::NPUDialect>();
  registerSourceDialects(registry);
}

void carina::registerAllPasses() {
  registerTransformsPasses();
  registerConversionPasses();
  clgpu::registerCLGPUPasses();
  npu::registerNPUPasses();
  registerNormalizeTosaPipeline();
  registerSimplifyTosaPipeline();
  registerEthosUPipeline();
  registerOpenCLPipeline();
}
