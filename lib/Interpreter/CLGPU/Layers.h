//===- Layers.h - Runs layers on tensors ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_CLGPU_LAYERS_H
#define CARINA_LIB_INTERPRETER_CLGPU_LAYERS_H

#include "../Values.h"

namespace carina::interpreter {

/// The result of a layer, view or concatenation. Tiles change nothing.
llvm::Expected<Array> evaluateCLGPU(mlir::Operation *op, const Values &values);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_CLGPU_LAYERS_H
