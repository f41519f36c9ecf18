//===- Carriers.h - Cores for operations that have none ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A rescale, clamp, table or pad is only a stage of a hardware operation. Where
// no neighbour can take it in, it needs a core that computes nothing.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CARRIERS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CARRIERS_H

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

/// A copy of `tensor`, made by a rescale that changes nothing.
mlir::FailureOr<mlir::Value> createCopy(mlir::OpBuilder &builder,
                                        mlir::Location loc, mlir::Value tensor);

/// Rewrites `op` so that its work is done by a core and what fuses with that.
mlir::LogicalResult addCarrier(mlir::RewriterBase &rewriter,
                               mlir::Operation *op);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_CARRIERS_H
