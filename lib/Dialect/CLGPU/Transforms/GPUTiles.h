//===- GPUTiles.h - Tiles that fit a GPU's registers ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_TRANSFORMS_GPUTILES_H
#define CARINA_LIB_DIALECT_CLGPU_TRANSFORMS_GPUTILES_H

#include "carina/Dialect/CLGPU/IR/GPUFamily.h"

namespace carina::clgpu {

/// The tile of a convolution in a specialised GPU plan. With `depthwise`, it
/// shares its kernel, and so its registers, with that layer.
TileAttr tileForGPU(ConvOp conv, PlanAttr plan, ConvOp depthwise = nullptr);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_TRANSFORMS_GPUTILES_H
