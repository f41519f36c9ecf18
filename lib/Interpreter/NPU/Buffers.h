//===- Buffers.h - Runs the buffer level ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_NPU_BUFFERS_H
#define CARINA_LIB_INTERPRETER_NPU_BUFFERS_H

#include "Memory.h"
#include "Streams.h"

namespace carina::interpreter {

/// Runs a transfer or a hardware operation to its end. Waits are thus needless,
/// and it is the simulator that checks them.
llvm::Error runOnBuffers(mlir::Operation *op, Memory &memory,
                         StreamDecoder &decoder);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_NPU_BUFFERS_H
