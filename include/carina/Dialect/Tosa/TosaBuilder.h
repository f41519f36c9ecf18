//===- TosaBuilder.h - Short spellings for TOSA -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_TOSA_TOSABUILDER_H
#define CARINA_DIALECT_TOSA_TOSABUILDER_H

#include "carina/Support/FixedPoint.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

namespace carina {

inline llvm::ArrayRef<int64_t> getShape(mlir::Value value) {
  return mlir::cast<mlir::ShapedType>(value.getType()).getShape();
}

inline int64_t getRank(mlir::Value value) {
  return std::ssize(getShape(value));
}

/// Appends TOSA operations to one block. It works out their types, makes their
/// constant operands, and reuses equal constants.
class TosaBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  mlir::Value constant(mlir::ElementsAttr values);

  /// From its little-endian bytes.
  mlir::Value constant(mlir::ShapedType type, llvm::ArrayRef<uint8_t> bytes);

  /// A float32 constant. A single value stands for all elements.
  mlir::Value floats(llvm::ArrayRef<int64_t> shape,
                     llvm::ArrayRef<float> values);

  /// A float32 scalar that can be broadcast to `like`.
  mlir::Value splat(float value, mlir::Value like) {
    return floats(llvm::SmallVector<int64_t>(getRank(like), 1), value);
  }

  /// One element of an integer or floating-point type.
  mlir::Value zeroPoint(mlir::Type elementType, int64_t value = 0);

  template <typename T>
  mlir::Value constant(llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<T> values) {
    auto type =
        mlir::RankedTensorType::get(shape, getIntegerType(8 * sizeof(T)));
    return constant(mlir::DenseElementsAttr::get(type, values));
  }

  /// One element in a tensor of the given rank.
  template <typename T>
  mlir::Value scalar(T value, size_t rank = 1) {
    return constant<T>(llvm::SmallVector<int64_t>(rank, 1), value);
  }

  mlir::Value shapeConstant(llvm::ArrayRef<int64_t> values);

  /// These return `input` if they would not change it.
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value crop(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value clamp(mlir::Value input, int64_t min, int64_t max);
  mlir::Value clampFloat(mlir::Value input, float min, float max);
  mlir::Value slice(mlir::Value input, llvm::ArrayRef<int64_t> start,
                    llvm::ArrayRef<int64_t> shape);
  mlir::Value sliceAxis(mlir::Value input, int64_t axis, int64_t start,
                        int64_t size);
  mlir::Value transpose(mlir::Value input, llvm::ArrayRef<int32_t> order);
  mlir::Value concatenate(mlir::ValueRange inputs, int64_t axis);
  mlir::Value broadcast(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value scale(mlir::Value input, float factor);

  /// The entries of `axis` that `indices` name, in their order. Integers are
  /// picked by slices, since an NPU cannot gather.
  mlir::Value take(mlir::Value input, int64_t axis,
                   llvm::ArrayRef<int32_t> indices);
  mlir::Value take(mlir::Value input, int64_t axis, mlir::Value indices);

  /// `scales` has one entry, or one for each channel. Those of a 48-bit input
  /// are cut to 16 bits, and it is always rounded once.
  mlir::Value rescale(mlir::Value input, mlir::Type elementType,
                      llvm::ArrayRef<FixedPointScale> scales, int64_t inputZp,
                      int64_t outputZp,
                      mlir::tosa::RoundingMode rounding =
                          mlir::tosa::RoundingMode::DOUBLE_ROUND);

  /// Adds `zeroPoint` and saturates.
  mlir::Value narrow(mlir::Value input, mlir::Type elementType,
                     int64_t zeroPoint = 0) {
    return rescale(input, elementType, FixedPointScale::getPowerOfTwo(0), 0,
                   zeroPoint);
  }

  /// From uint8 to int8 by subtracting 128, and back.
  mlir::Value toSigned(mlir::Value input);
  mlir::Value toUnsigned(mlir::Value input);

  mlir::Value convert(mlir::Value input, mlir::Type elementType);

  /// `(input - zeroPoint) * 2^exponent` in 32 bits.
  mlir::Value widen(mlir::Value input, int64_t zeroPoint, int exponent = 0);

  template <typename OpTy>
  mlir::Value unary(mlir::Value input) {
    return OpTy::create(*this, input.getType(), input);
  }

  /// An elementwise operation on two tensors of equal rank.
  template <typename OpTy, typename... Args>
  mlir::Value binary(mlir::Value lhs, mlir::Value rhs, Args... args) {
    return OpTy::create(*this, getBroadcastType(lhs, rhs), lhs, rhs, args...);
  }

  /// Records that the exact result of a product or shift fits in 32 bits.
  mlir::Value withoutOverflow(mlir::Value result);

  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs, int8_t shift = 0) {
    return binary<mlir::tosa::MulOp>(lhs, rhs, scalar(shift));
  }

  /// A maximum or minimum of integers, which TOSA has only in 32 bits.
  template <typename OpTy>
  mlir::Value extremum(mlir::Value lhs, mlir::Value rhs) {
    mlir::Value wide = convert(lhs, getI32Type());
    return convert(binary<OpTy>(wide, convert(rhs, getI32Type())),
                   mlir::getElementTypeOrSelf(lhs));
  }

  template <typename OpTy>
  mlir::Value compare(mlir::Value lhs, mlir::Value rhs) {
    return OpTy::create(*this, getBroadcastType(lhs, rhs).clone(getI1Type()),
                        lhs, rhs);
  }

  mlir::Value select(mlir::Value condition, mlir::Value ifTrue,
                     mlir::Value ifFalse);
  mlir::Value negate(mlir::Value input);

private:
  mlir::Value flipSign(mlir::Value input, bool toUnsigned);
  mlir::Value takeBySlices(mlir::Value input, int64_t axis,
                           llvm::ArrayRef<int32_t> indices);
  mlir::Value takeStrided(mlir::Value input, int64_t axis, int64_t first,
                          int64_t stride, int64_t count);
  mlir::Value repeat(mlir::Value input, int64_t axis, int64_t times);

  static mlir::ShapedType getBroadcastType(mlir::Value lhs, mlir::Value rhs);

  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

} // namespace carina

#endif // CARINA_DIALECT_TOSA_TOSABUILDER_H
