//===- Tensors.h - Runs the graph and schedule levels -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_EXECUTION_NPU_TENSORS_H
#define CARINA_LIB_EXECUTION_NPU_TENSORS_H

#include "Streams.h"

namespace carina::execution {

/// The result of a graph operation, pass or cascade.
llvm::Expected<Array> evaluateNPU(mlir::Operation *op, Values &values,
                                  StreamDecoder &decoder);

} // namespace carina::execution

#endif // CARINA_LIB_EXECUTION_NPU_TENSORS_H
