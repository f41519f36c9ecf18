//===- Ranges.h - Bounds on TOSA values -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_TOSA_RANGES_H
#define CARINA_DIALECT_TOSA_RANGES_H

#include "mlir/IR/Value.h"

namespace carina {

struct Range {
  int64_t min;
  int64_t max;

  bool fits(unsigned bits) const {
    return llvm::isIntN(bits, min) && llvm::isIntN(bits, max);
  }
};

/// Bounds on the elements of a tensor of integers of up to 32 bits, from the
/// last few operations that lead to it.
Range getRange(mlir::Value tensor);

/// Bounds on the result of `op` before it is cut to its type, if there are any.
std::optional<Range> getExactRange(mlir::Operation *op);

/// Bounds on the magnitudes of a convolution's or matrix product's sums: one
/// for each output channel, or one for all. Empty for other operations.
llvm::SmallVector<int64_t> getLargestSums(mlir::Operation *op);

} // namespace carina

#endif // CARINA_DIALECT_TOSA_RANGES_H
