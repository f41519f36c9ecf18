//===- WideSums.h - Integers of 48 bits -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The hardware has them only in the accumulators of a convolution, from where
// one rescale takes them. All others are computed in two 32-bit parts. Patterns
// cast these to the 48-bit type, and what reads that is rewritten at the end.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_WIDESUMS_H
#define CARINA_LIB_CONVERSION_TOSATONPU_WIDESUMS_H

#include "MapBuilder.h"

namespace carina::npu {

/// Adds up 32-bit maps of one shape, into 32 or 48 bits.
class Total {
public:
  Total(MapBuilder &builder, unsigned bits) : builder(builder), bits(bits) {}

  /// Only a total of 48 bits takes a `shift` to the left, of up to 16.
  void add(mlir::Value map, unsigned shift = 0);
  /// Adds a constant for each channel, after at least one map.
  void addBias(llvm::ArrayRef<int64_t> bias);
  mlir::Value finish();

private:
  void accumulate(mlir::Value &sum, mlir::Value term);

  MapBuilder &builder;
  unsigned bits;
  /// The total is `high * 2^16 + low`.
  mlir::Value high, low;
};

/// The low and the high bytes of a 16-bit map, as maps of `bits` bits. The low
/// ones have the zero point -128.
std::array<mlir::Value, 2> splitBytes(MapBuilder &builder, mlir::Value map,
                                      unsigned bits);

/// Between 48-bit values and the pairs of words in which 64 bits are stored.
/// The bits above 48 are dropped.
mlir::Value castWide(mlir::OpBuilder &builder, mlir::Value tensor,
                     mlir::Type type);

/// The sum of two 48-bit maps, of which the second may be broadcast.
mlir::Value addWide(mlir::OpBuilder &builder, mlir::Value lhs, mlir::Value rhs);

/// Leaves no 48-bit value but in accumulators. Arguments and results are stored
/// as those of 64 bits are.
void expandWideSums(mlir::RewriterBase &rewriter, mlir::func::FuncOp function);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_WIDESUMS_H
