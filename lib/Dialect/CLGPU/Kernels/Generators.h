//===- Generators.h - From a layer to its kernel ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H
#define CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H

#include "KernelBuilder.h"
#include "carina/Dialect/CLGPU/Utils/RowGroup.h"

namespace carina::clgpu {

/// Coordinates in a layer. Those of further lanes count on along `laneAxis`.
struct Point {
  Numbers coordinates;
  size_t laneAxis = 0;
  int64_t lanes = 1;
  /// If there are any, each coordinate is multiplied by its factor and moved by
  /// its offset. Points that differ only in offsets share their addresses.
  llvm::SmallVector<int64_t> offsets, factors;
};

/// Computes a layer's region for all lanes of `point`, which is in range except
/// for spare lanes. What is the same in all lanes stays a scalar.
Number emitRegion(KernelBuilder &builder, mlir::Region &region,
                  const Point &point, Number sum = {});

/// Computes a layer's body along its last axis, and stores the lanes that are
/// in range. With `isStored`, that decides about the store alone.
void emitBodyAndStore(KernelBuilder &builder, Layer layer, const Buffer &output,
                      const Point &point, Number sum = {},
                      mlir::Value isStored = nullptr);

/// Whether a body can be computed in f16, if its sum is.
bool onlyAddsAndClamps(mlir::Region &body);

/// A `clgpu.scale` of a body from products of 32 bits, or null if what it
/// scales is not known to be small enough for that.
Number emitScaleInHalves(KernelBuilder &builder, ScaleOp scale,
                         const Numbers &operands);

/// Combines the terms of one element. Of `parts` work-items that share them,
/// this one takes `part`.
Number emitReduction(KernelBuilder &builder, ReduceOp reduce, Point point,
                     Number part = 0, int64_t parts = 1);

/// The work-group of a launch. A generic plan has the same in every model,
/// because a driver may compile a kernel again for each.
std::array<int64_t, 3> chooseGroup(PlanAttr plan, TileAttr tile,
                                   std::array<int64_t, 3> items);

/// For a map or reduction.
Kernel generateLoops(Layer layer, PlanAttr plan);

Kernel generateConvolution(ConvOp conv, PlanAttr plan);

Kernel generateRows(const RowGroup &group, PlanAttr plan);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H
