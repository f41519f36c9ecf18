//===- Layers.h - Runs layers on tensors ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_EXECUTION_CLGPU_LAYERS_H
#define CARINA_LIB_EXECUTION_CLGPU_LAYERS_H

#include "../Values.h"

namespace carina::execution {

/// The result of a layer, view or concatenation. Tiles change nothing.
llvm::Expected<Array> evaluateCLGPU(mlir::Operation *op, const Values &values);

} // namespace carina::execution

#endif // CARINA_LIB_EXECUTION_CLGPU_LAYERS_H
