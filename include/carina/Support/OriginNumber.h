//===- OriginNumber.h - How options name an operator ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_ORIGINNUMBER_H
#define CARINA_SUPPORT_ORIGINNUMBER_H

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace carina {

/// The 3 of "operator 3 (CONV_2D 'relu')", or the 12 of "conv2d at line 12".
inline std::optional<int64_t> getOriginNumber(llvm::StringRef origin) {
  if (!origin.consume_front("operator "))
    origin = origin.rsplit(" at line ").second;
  int64_t number = 0;
  return origin.consumeInteger(10, number) ? std::nullopt
                                           : std::optional(number);
}

} // namespace carina

#endif // CARINA_SUPPORT_ORIGINNUMBER_H
