//===- Attention.h - Keeps the scores of attention in rows ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ATTENTION_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ATTENTION_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// `scores` and all that depends on it, in order, up to the product that weighs
/// the values. Empty if more than that product needs the matrix.
llvm::SmallVector<mlir::Operation *> findAttention(MatMulOp scores);

/// Gives each query a row of its own. Up to a mask that is repeated for several
/// heads or queries, the heads stay the rows.
void stackQueries(mlir::RewriterBase &rewriter,
                  llvm::ArrayRef<mlir::Operation *> attention);

/// Moves other work, such as that for the values, ahead of each attention.
void clearAttentions(mlir::Block &body);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_ATTENTION_H
