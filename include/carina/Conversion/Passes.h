//===- Passes.h - Conversions between dialects ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_CONVERSION_PASSES_H
#define CARINA_CONVERSION_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace carina::ethosu {
class Accelerator;
} // namespace carina::ethosu

namespace carina {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "carina/Conversion/Passes.h.inc"

/// An operation that a back end cannot run.
struct Refusal {
  mlir::Operation *op;
  /// Names the limit that it breaks.
  std::string reason;
};

namespace clgpu {

/// What `convert-tosa-to-clgpu` does, but the operations that it refuses are
/// listed and not reported. The clgpu dialect must be loaded.
mlir::LogicalResult convertFromTosa(mlir::func::FuncOp function,
                                    llvm::SmallVectorImpl<Refusal> &refusals);

} // namespace clgpu

namespace npu {

/// What `convert-tosa-to-npu` does, but the operations that it leaves are
/// listed and not reported. The npu dialect must be loaded.
mlir::LogicalResult convertFromTosa(mlir::func::FuncOp function,
                                    llvm::SmallVectorImpl<Refusal> &refusals);

/// The TOSA operations that have a pattern, sorted. The dialect must be loaded.
llvm::SmallVector<llvm::StringRef>
getConvertedOperations(mlir::MLIRContext *context,
                       const ethosu::Accelerator &hardware);

} // namespace npu
} // namespace carina

#endif // CARINA_CONVERSION_PASSES_H
