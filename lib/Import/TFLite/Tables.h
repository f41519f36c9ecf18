//===- Tables.h - Functions as look-up tables -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_TABLES_H
#define CARINA_LIB_IMPORT_TFLITE_TABLES_H

#include "Operators.h"

namespace carina::tflite {

using RealFunction = std::function<float(float)>;

/// The operator as a function of one float, with the roundings of the
/// reference. Null if it is none.
RealFunction getRealFunction(const Operator &op, BuiltinOperator code);

/// Applies `function` to an i8 tensor. Its results must fit 8 bits.
mlir::Value lookUp(TosaBuilder &builder, mlir::Value input,
                   llvm::function_ref<int64_t(int32_t)> function);

/// Applies `function` to the distance of 8-bit input 0 from its zero point, and
/// makes that the output. It returns a number of the output's steps.
mlir::LogicalResult finishAsTable(OperatorImporter &op,
                                  llvm::function_ref<double(int32_t)> function);

/// The 513 points between which the reference interpolates a 16-bit function.
/// It works in doubles for a softmax, and otherwise in floats.
template <typename Real>
llvm::SmallVector<int16_t>
samplePoints(const std::function<Real(Real)> &function, Real inputScale,
             int32_t inputZp, Real outputScale);

/// Interpolates between `points` for an i16 tensor, and rounds to i16.
mlir::Value interpolate(TosaBuilder &builder, mlir::Value input,
                        llvm::ArrayRef<int16_t> points);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_TABLES_H
