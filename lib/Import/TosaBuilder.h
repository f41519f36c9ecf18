//===- TosaBuilder.h - Short spellings for TOSA -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TOSABUILDER_H
#define CARINA_LIB_IMPORT_TOSABUILDER_H

#include "carina/Support/FixedPoint.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Builders.h"

namespace carina {

inline llvm::ArrayRef<int64_t> getShape(mlir::Value value) {
  return mlir::cast<mlir::ShapedType>(value.getType()).getShape();
}

/// Appends TOSA operations to one block. It works out their types, makes their
/// constant operands, and reuses equal constants.
class TosaBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  mlir::Value constant(mlir::ElementsAttr values);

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

  /// These three return `input` if they would not change it.
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value crop(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value clamp(mlir::Value input, int64_t min, int64_t max);

  /// Rounds twice. `scales` has one entry, or one for each channel.
  mlir::Value rescale(mlir::Value input, mlir::Type elementType,
                      llvm::ArrayRef<FixedPointScale> scales, int64_t inputZp,
                      int64_t outputZp);

  /// `(input - zeroPoint) * 2^exponent` in 32 bits.
  mlir::Value widen(mlir::Value input, int64_t zeroPoint, int exponent = 0);

  /// An elementwise operation on two tensors of equal rank.
  template <typename OpTy, typename... Args>
  mlir::Value binary(mlir::Value lhs, mlir::Value rhs, Args... args) {
    return OpTy::create(*this, getBroadcastType(lhs, rhs), lhs, rhs, args...);
  }

  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs, int8_t shift = 0) {
    return binary<mlir::tosa::MulOp>(lhs, rhs, scalar(shift));
  }

private:
  static mlir::Type getBroadcastType(mlir::Value lhs, mlir::Value rhs);
  mlir::Value zeroPoint(mlir::Type elementType, int64_t value);

  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

} // namespace carina

#endif // CARINA_LIB_IMPORT_TOSABUILDER_H
