//===- Version.h - The version of clgpu IR ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_VERSION_H
#define CARINA_DIALECT_CLGPU_IR_VERSION_H

#include "mlir/IR/Builders.h"

namespace carina::clgpu {

/// In which version of the dialect some IR was written; 1 if there is none.
/// Conversion may change only its function, so it is there until plans are
/// made, and then on the module.
constexpr llvm::StringLiteral kVersionAttrName = "clgpu.ir_version";
constexpr int64_t kIrVersion = 1;

inline void setIrVersion(mlir::Operation *op) {
  op->setAttr(kVersionAttrName,
              mlir::Builder(op).getI64IntegerAttr(kIrVersion));
}

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_IR_VERSION_H
