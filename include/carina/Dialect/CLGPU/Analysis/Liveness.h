//===- Liveness.h - When a plan's buffers are needed ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_ANALYSIS_LIVENESS_H
#define CARINA_DIALECT_CLGPU_ANALYSIS_LIVENESS_H

#include "carina/Support/Allocator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

namespace carina::clgpu {

using LiveBuffers = llvm::MapVector<mlir::Value, Request>;

/// The arguments of a plan of launches, and then its buffers. Each request
/// begins with a margin, which is also the margin after whatever comes before.
mlir::FailureOr<LiveBuffers> findLiveBuffers(mlir::func::FuncOp plan);

/// Checks that an allocated plan's offsets and arena still suit its buffers.
mlir::LogicalResult verifyOffsets(mlir::func::FuncOp plan, int64_t arenaBytes);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_ANALYSIS_LIVENESS_H
