//===- DotProducts.h - Products of computed matrices ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each product is an element of a map, which a second operation sums. That
// takes the least time and memory if the products have 16 bits. Those of bytes
// do, with at most one zero point taken off; the other's share is subtracted
// from the sums.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_DOTPRODUCTS_H
#define CARINA_LIB_CONVERSION_TOSATONPU_DOTPRODUCTS_H

#include "MapBuilder.h"

namespace carina::npu {

/// A batch of matrices at any strides within a tensor.
struct Matrices {
  struct Dimension {
    int64_t size = 1;
    int64_t stride = 0;
  };

  /// A TOSA tensor of rank 3, where it is before any transposes and slices.
  static Matrices locate(mlir::Value tensor, int64_t zeroPoint);

  mlir::Value source;
  int64_t zeroPoint = 0;
  int64_t offset = 0;
  Dimension batches, rows, terms;
};

/// The 32-bit dot products of each row of `lhs` with each row of `rhs`, as
/// batches x left rows x right rows. Each dimension, and the products of one
/// left row, must fit a feature map. Null after a fault, which `faults` is
/// told.
mlir::Value createDotProducts(MapBuilder &builder, Assembler &faults,
                              Matrices lhs, Matrices rhs);

/// The same as one `npu.matmul`, whose sums have 48 bits if the elements
/// have 16.
mlir::Value createMatMul(MapBuilder &builder, Assembler &faults,
                         const Matrices &lhs, const Matrices &rhs);

/// The sums of `(map - zeroPoint) * factor` over the channels of an 8-bit map.
/// This is a convolution, since no stream is known to give the hardware's sum
/// over channels a zero point.
mlir::Value sumChannels(MapBuilder &builder, mlir::Value map, int64_t zeroPoint,
                        int8_t factor = 1);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_DOTPRODUCTS_H
