//===- Dialects.cpp - Carina for users of MLIR's C API --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina-c/Dialects.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Pipelines/Registration.h"

#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Carina, carina, carina::CarinaDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(NPU, npu, carina::npu::NPUDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(CLGPU, clgpu, carina::clgpu::CLGPUDialect)

void carinaRegisterAllDialects(MlirDialectRegistry registry) {
  carina::registerAllDialects(*unwrap(registry));
}

void carinaRegisterAllPasses() { carina::registerAllPasses(); }
