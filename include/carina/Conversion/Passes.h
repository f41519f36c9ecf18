//===- Passes.h - Conversions between dialects ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_CONVERSION_PASSES_H
#define CARINA_CONVERSION_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace carina {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "carina/Conversion/Passes.h.inc"

} // namespace carina

#endif // CARINA_CONVERSION_PASSES_H
