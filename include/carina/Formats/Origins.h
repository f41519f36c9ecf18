//===- Origins.h - Where a compiled file's parts came from ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_ORIGINS_H
#define CARINA_FORMATS_ORIGINS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace carina {

/// What only reports need. A file holds it on request, since it takes flash.
struct Origins {
  /// The source's operators that have kernel operations of their own.
  std::vector<std::string> operators;
  /// For each kernel operation of all programs in turn, a position in those.
  std::vector<int64_t> kernels;
  /// For each CPU operator, why it is one.
  std::vector<std::string> cpuReasons;
  /// How many operators the source has.
  int64_t sourceOperators = 0;

  std::vector<uint8_t> write() const;
  static llvm::Expected<Origins> read(llvm::ArrayRef<uint8_t> record);
};

} // namespace carina

#endif // CARINA_FORMATS_ORIGINS_H
