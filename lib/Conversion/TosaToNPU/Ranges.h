//===- Ranges.h - Bounds on TOSA values -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_RANGES_H
#define CARINA_LIB_CONVERSION_TOSATONPU_RANGES_H

#include "mlir/IR/Value.h"

namespace carina::npu {

struct Range {
  int64_t min;
  int64_t max;

  bool fits(unsigned bits) const {
    return llvm::isIntN(bits, min) && llvm::isIntN(bits, max);
  }
};

/// Bounds on the elements of an integer tensor, from the last few operations
/// that lead to it.
Range getRange(mlir::Value tensor);

/// Whether `op` is a product or left shift that may wrap around 32 bits.
bool mayOverflow(mlir::Operation *op);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_RANGES_H
