//===- ErrorCatcher.h - Diagnostics as a reason -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_ERRORCATCHER_H
#define CARINA_DIALECT_UTILS_ERRORCATCHER_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Threading.h"

namespace carina {

/// While it lives, this thread's diagnostics go nowhere, and the last error is
/// kept. Other threads work on other functions, and are not affected.
class ErrorCatcher {
public:
  explicit ErrorCatcher(mlir::MLIRContext *context)
      : handler(context, [this](mlir::Diagnostic &found) {
          if (llvm::get_threadid() != thread)
            return mlir::failure();
          if (found.getSeverity() == mlir::DiagnosticSeverity::Error)
            message = found.str();
          return mlir::success();
        }) {}

  const std::string &getMessage() const { return message; }

private:
  uint64_t thread = llvm::get_threadid();
  std::string message;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace carina

#endif // CARINA_DIALECT_UTILS_ERRORCATCHER_H
