//===- Alignment.h - Powers of two in addresses -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_ANALYSIS_ALIGNMENT_H
#define CARINA_DIALECT_CLGPU_ANALYSIS_ALIGNMENT_H

#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::clgpu {

/// The largest power of two, up to `kAccessBytes`, of which each integer of a
/// kernel is a multiple, and each pointer in bytes. It starts from the
/// `kAlignmentAttrName` of the arguments.
class Alignment {
public:
  explicit Alignment(mlir::func::FuncOp kernel);

  int64_t get(mlir::Value value) const { return factors.lookup_or(value, 1); }
  /// Of both the pointer and the bytes by which `index` moves it.
  int64_t get(mlir::Value pointer, mlir::Value index) const;

private:
  void visit(mlir::Block &block);
  int64_t infer(mlir::Operation &op) const;

  llvm::DenseMap<mlir::Value, int64_t> factors;
};

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_ANALYSIS_ALIGNMENT_H
