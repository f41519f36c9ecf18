//===- Messages.h - What a user is told -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_MESSAGES_H
#define CARINA_DRIVER_MESSAGES_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace carina {

struct Message {
  mlir::DiagnosticSeverity severity = mlir::DiagnosticSeverity::Error;
  /// The place in the model and what is wrong there, without IR.
  std::string text;

  static Message fromError(llvm::Error error, llvm::StringRef file = "");
};

using MessageHandler = std::function<void(const Message &)>;

/// Writes "error: ..." to the standard error.
void printMessage(const Message &message);

/// A context with all of Carina's dialects, whose diagnostics go to `handler`.
/// Each note is a message of its own. An error at a name starts with
/// `fileName`.
std::unique_ptr<mlir::MLIRContext> createContext(MessageHandler handler,
                                                 llvm::StringRef fileName = "");

} // namespace carina

#endif // CARINA_DRIVER_MESSAGES_H
