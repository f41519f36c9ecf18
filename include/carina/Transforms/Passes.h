//===- Passes.h - Passes on TOSA --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TRANSFORMS_PASSES_H
#define CARINA_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace carina {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "carina/Transforms/Passes.h.inc"

/// Adds the passes of `normalize-tosa`. `inputShapes` are for
/// `fix-tosa-inputs`.
void buildNormalizeTosaPipeline(mlir::OpPassManager &module,
                                llvm::ArrayRef<std::string> inputShapes = {});
void registerNormalizeTosaPipeline();

/// Erases the other entries, once calls are inlined. `entry` still gets the
/// state that it would have had beside them.
void keepOnlyEntry(mlir::func::FuncOp entry);

/// Adds the passes of `simplify-tosa` to those that run on a function.
void buildSimplifyTosaPipeline(mlir::OpPassManager &function);
void registerSimplifyTosaPipeline();

} // namespace carina

#endif // CARINA_TRANSFORMS_PASSES_H
