//===- Sigmoid16.h - 16-bit LOGISTIC and TANH -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SIGMOID16_H
#define CARINA_LIB_IMPORT_TFLITE_SIGMOID16_H

#include "carina/Dialect/Tosa/TosaBuilder.h"

namespace carina::tflite {

enum class Sigmoid { Logistic, Tanh };

/// The reference's kernel for an i16 tensor, which `scale` takes to steps of
/// 1/12288. The result is i16 with 15 fraction bits.
mlir::Value applySigmoid16(TosaBuilder &builder, Sigmoid kind,
                           mlir::Value input, FixedPointScale scale);

/// That scale for an input in steps of `2^exponent`.
constexpr FixedPointScale getSigmoidScale(int exponent) {
  return {3 << 29, 17 - exponent};
}

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SIGMOID16_H
