//===- Delegation.h - A model for LiteRT's delegate -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_COMPILE_DELEGATION_H
#define CARINA_LIB_DRIVER_COMPILE_DELEGATION_H

#include "carina/Driver/Compile.h"

namespace carina {

/// For `--target opencl --output-format tflite`.
mlir::FailureOr<Compilation> compileForDelegate(llvm::ArrayRef<uint8_t> model,
                                                llvm::StringRef name,
                                                const CompileOptions &options,
                                                const MessageHandler &handler);

} // namespace carina

#endif // CARINA_LIB_DRIVER_COMPILE_DELEGATION_H
