//===- ZeroPoints.h - Zero points that the hardware lacks -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ZEROPOINTS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ZEROPOINTS_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// Turns the zero points on the 16-bit sides of rescales into 32-bit sums.
void expandZeroPoints16(mlir::RewriterBase &rewriter, mlir::Block &body);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ZEROPOINTS_H
