//===- MapBuilder.h - Arithmetic on feature maps ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_MAPBUILDER_H
#define CARINA_LIB_CONVERSION_TOSATONPU_MAPBUILDER_H

#include "Patterns.h"

namespace carina::npu {

/// Builds elementwise graph operations, and works out their types.
class MapBuilder {
public:
  MapBuilder(mlir::OpBuilder &builder, mlir::Location loc)
      : builder(builder), loc(loc) {}

  /// 32-bit constants.
  mlir::Value constant(int32_t value) { return constant({}, value); }
  mlir::Value constant(ethosu::Shape shape, llvm::ArrayRef<int32_t> values);

  /// One element of the type that `map` has.
  mlir::Value constantLike(mlir::Value map, int64_t value);

  mlir::Value unary(ethosu::KernelKind kind, mlir::Value input);
  /// Either operand may be broadcast, or both.
  mlir::Value binary(ethosu::KernelKind kind, mlir::Value lhs, mlir::Value rhs,
                     int64_t shift = 0);
  mlir::Value add(mlir::Value lhs, mlir::Value rhs) {
    return binary(ethosu::KernelKind::Add, lhs, rhs);
  }
  mlir::Value subtract(mlir::Value lhs, mlir::Value rhs) {
    return binary(ethosu::KernelKind::Sub, lhs, rhs);
  }
  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs) {
    return binary(ethosu::KernelKind::Mul, lhs, rhs);
  }

  /// Shifts of a 32-bit map by 0 to 31 bits. To the right, they round down.
  mlir::Value shiftUp(mlir::Value input, unsigned bits);
  mlir::Value shiftDown(mlir::Value input, unsigned bits);

  /// `(input - zeroPoint) * factor` in 32 bits.
  mlir::Value widen(mlir::Value input, int64_t zeroPoint = 0,
                    int32_t factor = 1);
  /// Adds `zeroPoint` and saturates.
  mlir::Value narrow(mlir::Value input, unsigned bits, int64_t zeroPoint = 0);
  /// Keeps the low bits.
  mlir::Value truncate(mlir::Value input, unsigned bits);
  /// The same as a signed number, which stays in a 32-bit map.
  mlir::Value keepLowBits(mlir::Value input, unsigned bits);
  mlir::Value keepLowBits(mlir::Value input, mlir::Value bits,
                          mlir::Value bitsLessOne);
  /// The bits of `ifSet` where those of `mask` are set, and else of `ifClear`.
  /// Only for an NPU with bitwise operations.
  mlir::Value select(mlir::Value mask, mlir::Value ifSet, mlir::Value ifClear);
  /// `function` of an 8-bit map.
  mlir::Value lookUp(mlir::Value input,
                     llvm::function_ref<int8_t(int8_t)> function);

  mlir::OpBuilder &builder;
  mlir::Location loc;
};

/// Replaces an elementwise `op` with what `build` makes of `operands` as maps.
/// Shapes that do not broadcast in three dimensions take several calls.
mlir::LogicalResult replaceElementwise(
    mlir::PatternRewriter &rewriter, mlir::Operation *op,
    mlir::ValueRange operands,
    llvm::function_ref<mlir::Value(MapBuilder &, mlir::ValueRange)> build);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_MAPBUILDER_H
