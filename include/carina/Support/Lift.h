//===- Lift.h - From the standalone errors to LLVM's ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_LIFT_H
#define CARINA_SUPPORT_LIFT_H

#include "carina/Support/Result.h"

#include "llvm/Support/Error.h"

namespace carina {

inline llvm::Error lift(const MaybeFailure &failure) {
  return failure ? llvm::createStringError(failure->message)
                 : llvm::Error::success();
}

template <typename T>
llvm::Expected<T> lift(Result<T> result) {
  if (!result)
    return lift(MaybeFailure(result.getFailure()));
  return std::move(*result);
}

} // namespace carina

#endif // CARINA_SUPPORT_LIFT_H
