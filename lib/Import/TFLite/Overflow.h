//===- Overflow.h - Arithmetic that wraps around ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reference's 32-bit arithmetic wraps around, where TOSA's sums and
// rescales have no defined result. Each of these is the plain TOSA operation if
// bounds on its operands rule that out, and else spells the wrapping out.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_OVERFLOW_H
#define CARINA_LIB_IMPORT_TFLITE_OVERFLOW_H

#include "carina/Dialect/Tosa/TosaBuilder.h"

namespace carina::tflite {

mlir::Value addWrapping(TosaBuilder &builder, mlir::Value lhs, mlir::Value rhs);
mlir::Value subtractWrapping(TosaBuilder &builder, mlir::Value lhs,
                             mlir::Value rhs);
mlir::Value negateWrapping(TosaBuilder &builder, mlir::Value input);
mlir::Value sumWrapping(TosaBuilder &builder, mlir::Value input, int64_t axis);

/// A rescale that rounds twice. For a factor of 1 or more, the reference first
/// shifts its input to the left in 32 bits. Results beyond 28 bits are only
/// fit to be saturated.
mlir::Value rescaleWrapping(TosaBuilder &builder, mlir::Value input,
                            mlir::Type elementType,
                            llvm::ArrayRef<FixedPointScale> scales,
                            int64_t inputZp = 0, int64_t outputZp = 0);

/// The same on one number.
inline int64_t scaleWrapping(int32_t value, FixedPointScale scale) {
  return scaleRoundingTwice(
      llvm::SignExtend32(value, std::min(scale.shift + 1, 32)), scale);
}

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_OVERFLOW_H
