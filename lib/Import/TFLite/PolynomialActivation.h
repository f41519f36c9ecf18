//===- PolynomialActivation.h - The activations of an int8 LSTM -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_POLYNOMIALACTIVATION_H
#define CARINA_LIB_IMPORT_TFLITE_POLYNOMIALACTIVATION_H

#include "../Int32Tensor.h"
#include "Sigmoid16.h"

namespace carina::tflite {

/// The logistic function and tanh as the reference's 8-bit LSTM computes them,
/// with all its roundings. `input` is i16 of shape `[1, 1, batch, channels]`,
/// in steps of `2^exponent`, from 2^-15 to 2^-9. Its channels are split evenly
/// among `kinds`. Each result is i16 with 15 fraction bits.
llvm::SmallVector<mlir::Value> applyPolynomials(TosaBuilder &builder,
                                                mlir::Value input, int exponent,
                                                llvm::ArrayRef<Sigmoid> kinds);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_POLYNOMIALACTIVATION_H
