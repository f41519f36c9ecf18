//===- Passes.h - Passes on TOSA --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TRANSFORMS_PASSES_H
#define CARINA_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace carina {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "carina/Transforms/Passes.h.inc"

/// Adds the passes of `simplify-tosa` to those that run on a function.
void buildSimplifyTosaPipeline(mlir::OpPassManager &function);
void registerSimplifyTosaPipeline();

} // namespace carina

#endif // CARINA_TRANSFORMS_PASSES_H
