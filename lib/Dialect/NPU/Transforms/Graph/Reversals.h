//===- Reversals.h - Pieces that are written backward -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REVERSALS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REVERSALS_H

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// An NPU that reverses by itself is not known to take negative strides. There,
/// a pool of one element writes each such piece, along one axis at a time.
void isolateReversals(mlir::RewriterBase &rewriter, mlir::Block &body);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_REVERSALS_H
