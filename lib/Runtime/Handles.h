//===- Handles.h - What the C API's pointers lead to ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_HANDLES_H
#define CARINA_LIB_RUNTIME_HANDLES_H

#include "Session.h"

struct CarinaError {
  std::string message;
};

struct CarinaPackage {
  std::shared_ptr<carina::runtime::OpenPackage> opened;
};

struct CarinaSession {
  std::unique_ptr<carina::runtime::Session> session;
};

namespace carina::runtime {

inline CarinaError *wrap(const MaybeFailure &failure) {
  return failure ? new CarinaError{failure->message} : nullptr;
}

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_HANDLES_H
