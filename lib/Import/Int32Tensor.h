//===- Int32Tensor.h - Formulas on 32-bit tensors ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_INT32TENSOR_H
#define CARINA_LIB_IMPORT_INT32TENSOR_H

#include "carina/Dialect/Tosa/TosaBuilder.h"

namespace carina {

/// An i32 tensor whose operators build TOSA. Their other operand is a tensor of
/// the same rank, or a number. No result may overflow.
class Int32Tensor {
public:
  Int32Tensor(TosaBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  operator mlir::Value() const { return value; }

  Int32Tensor operator+(auto rhs) const {
    return apply<mlir::tosa::AddOp>(rhs);
  }
  Int32Tensor operator-(auto rhs) const {
    return apply<mlir::tosa::SubOp>(rhs);
  }
  Int32Tensor operator*(auto rhs) const {
    return wrap(builder->withoutOverflow(multiplyAndShift(rhs, 0)));
  }
  Int32Tensor operator<<(auto rhs) const {
    return wrap(
        builder->withoutOverflow(apply<mlir::tosa::LogicalLeftShiftOp>(rhs)));
  }
  Int32Tensor operator>>(auto rhs) const {
    return apply<mlir::tosa::ArithmeticRightShiftOp>(rhs, /*round=*/false);
  }

  Int32Tensor subtractFrom(int32_t lhs) const {
    return wrap(lift(lhs)) - value;
  }
  Int32Tensor atLeast(auto rhs) const {
    return apply<mlir::tosa::MaximumOp>(rhs);
  }
  Int32Tensor atMost(auto rhs) const {
    return apply<mlir::tosa::MinimumOp>(rhs);
  }
  Int32Tensor abs() const {
    return wrap(builder->unary<mlir::tosa::AbsOp>(value));
  }

  Int32Tensor countLeadingZeros() const {
    return wrap(builder->unary<mlir::tosa::ClzOp>(value));
  }

  /// These round halves up.
  Int32Tensor shiftRounding(auto rhs) const {
    return apply<mlir::tosa::ArithmeticRightShiftOp>(rhs, /*round=*/true);
  }
  Int32Tensor multiplyAndShift(auto rhs, int8_t shift) const {
    return wrap(builder->multiply(value, lift(rhs), shift));
  }

  Int32Tensor slice(int64_t axis, int64_t start, int64_t size) const {
    return wrap(builder->sliceAxis(value, axis, start, size));
  }

private:
  Int32Tensor wrap(mlir::Value other) const { return {*builder, other}; }
  static mlir::Value lift(mlir::Value other) { return other; }
  mlir::Value lift(int32_t number) const {
    return builder->scalar(number, getRank(value));
  }

  template <typename OpTy>
  Int32Tensor apply(auto rhs, auto... attributes) const {
    return wrap(builder->binary<OpTy>(value, lift(rhs), attributes...));
  }

  TosaBuilder *builder;
  mlir::Value value;
};

/// Divides a number of up to 31 bits by `2^shift`, with halves away from zero,
/// in a rescale that rounds twice: its first rounding restores the number.
constexpr FixedPointScale getSymmetricShift(int shift) {
  return shift == 0 ? FixedPointScale::getPowerOfTwo(0)
                    : FixedPointScale{INT32_MAX, 31 + shift};
}

} // namespace carina

#endif // CARINA_LIB_IMPORT_INT32TENSOR_H
