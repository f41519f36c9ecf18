//===- Term.h - Formulas on tensors of any type -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_TERM_H
#define CARINA_LIB_IMPORT_TFLITE_TERM_H

#include "carina/Dialect/Tosa/TosaBuilder.h"

#include <variant>

namespace carina::tflite {

/// On booleans, `Sum` and `Max` are "or", and the others "and".
enum class Combiner { Sum, Product, Min, Max };

/// A tensor whose operators build TOSA. As in NumPy, an operand may be a number
/// or have fewer axes, and a negative axis counts from the end. TOSA computes
/// only on floats, booleans and integers of 32 bits or more.
class Term {
public:
  using Operand = std::variant<double, int, int64_t, Term>;

  Term(TosaBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  /// The i32 numbers from 0 to `count - 1`.
  static Term getIota(TosaBuilder &builder, int64_t count);
  static Term concatenate(llvm::ArrayRef<Term> parts, int64_t axis);

  operator mlir::Value() const { return value; }
  llvm::ArrayRef<int64_t> getShape() const { return carina::getShape(value); }
  int64_t getRank() const { return carina::getRank(value); }
  int64_t getSize(int64_t axis) const { return getShape()[resolve(axis)]; }
  int64_t getNumElements() const { return llvm::product_of(getShape()); }
  mlir::Type getElementType() const {
    return mlir::getElementTypeOrSelf(value);
  }
  bool isFloat() const { return getElementType().isFloat(); }
  bool isBool() const { return getElementType().isInteger(1); }

  /// A number in this type and rank.
  Term getConstant(double number) const;
  Term getInteger(int64_t number) const;
  /// The i32 positions along `axis`, in this rank.
  Term getPositions(int64_t axis) const;

  /// Integers must not overflow in these.
  Term operator+(const Operand &rhs) const;
  Term operator-(const Operand &rhs) const;
  Term operator-() const;
  /// Integers wrap around in these, as in TFLite.
  Term operator*(const Operand &rhs) const;
  Term subtractWrapping(const Operand &rhs) const;
  Term combine(Combiner combiner, const Operand &rhs) const;
  /// Keeps the axis, with the size 1.
  Term reduce(Combiner combiner, int64_t axis) const;
  /// Integers are rounded towards zero.
  Term operator/(const Operand &rhs) const;
  Term operator%(const Operand &rhs) const { return *this - *this / rhs * rhs; }
  Term operator>>(const Operand &rhs) const;
  Term operator<<(const Operand &rhs) const;
  Term atLeast(const Operand &rhs) const { return combine(Combiner::Max, rhs); }
  Term atMost(const Operand &rhs) const { return combine(Combiner::Min, rhs); }

  template <typename OpTy>
  Term apply() const {
    return wrap(builder->unary<OpTy>(value));
  }
  Term abs() const { return apply<mlir::tosa::AbsOp>(); }
  Term floor() const { return apply<mlir::tosa::FloorOp>(); }
  Term power(const Operand &exponent) const;

  /// Logical on booleans, and bitwise on integers.
  Term operator&(const Operand &rhs) const;
  Term operator|(const Operand &rhs) const;
  Term operator^(const Operand &rhs) const;
  Term operator!() const { return apply<mlir::tosa::LogicalNotOp>(); }

  Term equals(const Operand &rhs) const;
  Term operator>(const Operand &rhs) const;
  Term operator>=(const Operand &rhs) const;
  Term operator<(const Operand &rhs) const { return lift(rhs) > *this; }
  Term operator<=(const Operand &rhs) const { return lift(rhs) >= *this; }

  /// This is the condition. One of the two must be a tensor.
  Term select(const Operand &ifTrue, const Operand &ifFalse) const;

  /// A float is rounded to the nearest integer, and an integer wraps around.
  Term convert(mlir::Type elementType) const;
  Term toInt32() const { return convert(builder->getI32Type()); }
  Term toFloat() const { return convert(builder->getF32Type()); }

  Term reshape(llvm::ArrayRef<int64_t> shape) const {
    return wrap(builder->reshape(value, shape));
  }
  Term flatten() const { return reshape(getNumElements()); }
  Term broadcast(llvm::ArrayRef<int64_t> shape) const;
  Term transpose(llvm::ArrayRef<int32_t> order) const {
    return wrap(builder->transpose(value, order));
  }
  Term slice(int64_t axis, int64_t start, int64_t size) const {
    return wrap(builder->sliceAxis(value, resolve(axis), start, size));
  }
  Term reverse(int64_t axis) const;
  /// A negative amount cuts elements off.
  Term pad(int64_t axis, int64_t before, int64_t after,
           const Operand &fill) const;
  /// Puts `factor - 1` times `fill` between neighbours.
  Term dilate(int64_t axis, int64_t factor, const Operand &fill) const;
  /// Replaces `axis` by those of the i32 `indices`, other than the first
  /// `batchAxes`, which both tensors share.
  Term take(int64_t axis, Term indices, int64_t batchAxes = 0) const;

private:
  Term wrap(mlir::Value other) const { return {*builder, other}; }
  int64_t resolve(int64_t axis) const {
    return axis < 0 ? axis + getRank() : axis;
  }
  Term splat(mlir::Attribute element) const;
  Term lift(const Operand &operand) const;
  Term withRank(int64_t rank) const;
  std::pair<Term, Term> align(const Operand &rhs) const;
  template <typename OpTy>
  Term binary(const Operand &rhs, auto... attributes) const;
  template <typename OpTy>
  Term reduceWith(int64_t axis) const;

  TosaBuilder *builder;
  mlir::Value value;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_TERM_H
