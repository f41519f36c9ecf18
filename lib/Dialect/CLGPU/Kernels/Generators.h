//===- Generators.h - From a layer to its kernel ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H
#define CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H

#include "KernelBuilder.h"

namespace carina::clgpu {

/// Coordinates in a layer. Those of further lanes count on along `laneAxis`.
struct Point {
  Numbers coordinates;
  size_t laneAxis = 0;
  int64_t lanes = 1;
};

/// Computes a layer's region for all lanes of `point`, which is in range except
/// for spare lanes. What is the same in all lanes stays a scalar.
Number emitRegion(KernelBuilder &builder, mlir::Region &region,
                  const Point &point, Number sum = {});

/// Computes a layer's body along its last axis, and stores the lanes that are
/// in range. `output` points to the layer's first element.
void emitBodyAndStore(KernelBuilder &builder, Layer layer, mlir::Value output,
                      const Point &point, Number sum = {});

/// The work-group of a launch. A generic plan has the same in every model,
/// because a driver may compile a kernel again for each.
std::array<int64_t, 3> chooseGroup(PlanAttr plan, TileAttr tile,
                                   std::array<int64_t, 3> items);

/// For a map or reduction.
Kernel generateLoops(Layer layer, PlanAttr plan);

Kernel generateConvolution(ConvOp conv, PlanAttr plan);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_GENERATORS_H
