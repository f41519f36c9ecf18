//===- Dialects.h - Carina for users of MLIR's C API ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_C_DIALECTS_H
#define CARINA_C_DIALECTS_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Carina, carina);
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(NPU, npu);
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(CLGPU, clgpu);

/// Adds these dialects, and those of MLIR that Carina reads and writes.
MLIR_CAPI_EXPORTED void carinaRegisterAllDialects(MlirDialectRegistry registry);

/// Makes all passes and both pipelines known by name.
MLIR_CAPI_EXPORTED void carinaRegisterAllPasses(void);

#ifdef __cplusplus
}
#endif

#endif // CARINA_C_DIALECTS_H
