//===- WidePools.h - Stands in for pools with 32-bit results ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Where a pool cannot write 32 bits, elementwise operations and depthwise
// convolutions take its place.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_WIDEPOOLS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_WIDEPOOLS_H

#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// Rewrites the fusion of a pool whose result has 32 bits.
void replaceWidePool(mlir::RewriterBase &rewriter, const Fusion &fusion);

/// Puts an elementwise copy before a table with 32-bit entries.
void carryWideTable(mlir::RewriterBase &rewriter, TableOp table);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_WIDEPOOLS_H
