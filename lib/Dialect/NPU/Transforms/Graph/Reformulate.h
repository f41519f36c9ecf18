//===- Reformulate.h - Faster forms of graph operations ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REFORMULATE_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REFORMULATE_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// Lets the 8-bit sum that `op` ends scale its operands by whole numbers, if
/// that changes no result.
void simplifySum(mlir::RewriterBase &rewriter, RescaleOp op);

/// Moves columns of a thin input into its channels, if that is faster.
void deepenInput(mlir::RewriterBase &rewriter, ConvOp op, TargetAttr target);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REFORMULATE_H
