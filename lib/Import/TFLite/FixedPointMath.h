//===- FixedPointMath.h - TFLite's functions in fixed point -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each has every rounding of the reference, in operations that an NPU has. "Qn"
// is a 32-bit number with n integer bits and 31 - n fraction bits.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_FIXEDPOINTMATH_H
#define CARINA_LIB_IMPORT_TFLITE_FIXEDPOINTMATH_H

#include "../Int32Tensor.h"

namespace carina::tflite {

/// `x / 2^amount`, with halves away from zero.
Int32Tensor shiftSymmetrically(Int32Tensor x, Int32Tensor amount);

/// The Q2 reciprocal of a Q0 in [1/2, 1). It is at most 2.
Int32Tensor getReciprocal(Int32Tensor denominator);

/// Twice a number from 0 to 2^30, saturated.
Int32Tensor doubleSaturating(Int32Tensor x);

/// The Q3 value of `1 / sqrt(2 * x)`, where `x` in [1/4, 1) has 29 fraction
/// bits.
Int32Tensor getInverseRoot(Int32Tensor x);

/// The Q5 logarithm of a Q12 that is 1 or more.
Int32Tensor getLogarithm(Int32Tensor x);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_FIXEDPOINTMATH_H
