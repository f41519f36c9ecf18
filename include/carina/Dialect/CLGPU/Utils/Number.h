//===- Number.h - Arithmetic that builds IR ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_UTILS_NUMBER_H
#define CARINA_DIALECT_CLGPU_UTILS_NUMBER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace carina::clgpu {

/// A scalar or vector in the IR, whose operators build `arith` operations and
/// fold constants. Integers are signed. Scalars are broadcast to meet vectors,
/// and a C++ number takes the type of the operand that it meets.
class Number {
public:
  Number() = default;
  Number(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Number(T literal) : literal(static_cast<double>(literal)) {}

  operator mlir::Value() const { return value; }
  mlir::Type getType() const { return value.getType(); }
  bool isFloat() const;
  /// 1 for a scalar.
  int64_t getLanes() const;
  std::optional<int64_t> getConstant() const;

  /// `other` in this number's type, and with at least its lanes.
  Number meet(Number other) const;
  Number broadcast(int64_t lanes) const;

  /// Applies an operation whose result has the type of its operands.
  template <typename OpTy, typename... Others>
  Number apply(Others... others) const {
    std::array<Number, 1 + sizeof...(Others)> operands{*this, others...};
    mlir::ImplicitLocOpBuilder &common = unify(operands);
    auto create = [&](auto... values) {
      return common.createOrFold<OpTy>(mlir::Value(values)...);
    };
    return {common, std::apply(create, operands)};
  }

  /// Applies a cast to `element`, lane by lane.
  template <typename OpTy>
  Number convert(mlir::Type element) const {
    if (auto vector = mlir::dyn_cast<mlir::VectorType>(getType()))
      element = vector.clone(element);
    return {*builder, builder->createOrFold<OpTy>(element, value)};
  }

  /// Sign-extends or truncates an integer to `element`. A float stays.
  Number resize(mlir::Type element) const;

  /// Brings `numbers`, of which one is in the IR, to one type.
  static mlir::ImplicitLocOpBuilder &
  unify(llvm::MutableArrayRef<Number> numbers);

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  double literal = 0;
};

Number getConstant(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                   double value);

Number operator+(Number lhs, Number rhs);
Number operator-(Number lhs, Number rhs);
Number operator*(Number lhs, Number rhs);
Number operator/(Number lhs, Number rhs);
Number operator%(Number lhs, Number rhs);
Number operator&(Number lhs, Number rhs);
Number operator<<(Number lhs, Number rhs);
Number operator>>(Number lhs, Number rhs);

/// Comparisons are false if an operand is NaN.
Number operator<(Number lhs, Number rhs);
Number operator<=(Number lhs, Number rhs);
Number isEqual(Number lhs, Number rhs);
inline Number operator>(Number lhs, Number rhs) { return rhs < lhs; }
inline Number operator>=(Number lhs, Number rhs) { return rhs <= lhs; }

/// Gives an `i32` if both choices are C++ numbers.
Number select(Number condition, Number ifTrue, Number ifFalse);

/// For integers.
Number min(Number lhs, Number rhs);
Number max(Number lhs, Number rhs);

/// Keeps a NaN.
Number clamp(Number value, Number low, Number high);

/// One step of a reduction.
Number combine(mlir::arith::AtomicRMWKind kind, Number lhs, Number rhs);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_UTILS_NUMBER_H
