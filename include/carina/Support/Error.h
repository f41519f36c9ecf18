//===- Error.h - Errors that carry a message --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_ERROR_H
#define CARINA_SUPPORT_ERROR_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace carina {

/// Makes an error from an `llvm::formatv` message.
template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Input that is valid, but beyond what Carina handles.
class UnsupportedError
    : public llvm::ErrorInfo<UnsupportedError, llvm::StringError> {
public:
  using ErrorInfo::ErrorInfo;

  static inline char ID; // NOLINT(readability-identifier-naming)
};

template <typename... Args>
llvm::Error makeUnsupported(const char *format, Args &&...args) {
  return llvm::make_error<UnsupportedError>(
      llvm::formatv(format, std::forward<Args>(args)...).str(),
      llvm::inconvertibleErrorCode());
}

} // namespace carina

#endif // CARINA_SUPPORT_ERROR_H
