//===- Chains.h - Joins passes into chains ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CHAINS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CHAINS_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// Lets each pass of a packed body take in as many of its readers as can be one
/// chain with it.
void formChains(mlir::RewriterBase &rewriter, mlir::Block &body);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CHAINS_H
