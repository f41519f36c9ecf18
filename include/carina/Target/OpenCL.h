//===- OpenCL.h - From launches to a package --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TARGET_OPENCL_H
#define CARINA_TARGET_OPENCL_H

#include "carina/Formats/Package.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace carina {

/// Prints a kernel as OpenCL C 1.2. It uses extensions only for arithmetic on
/// `f16` and for dot products.
mlir::LogicalResult printOpenCLKernel(mlir::func::FuncOp kernel,
                                      llvm::raw_ostream &os);

/// Collects a module's allocated plans, and their kernels and constants.
mlir::FailureOr<Package> translateToPackage(mlir::ModuleOp module);

/// The plans that a package has for `plan`: one for each vendor's dot product.
size_t countPackagePlans(mlir::func::FuncOp plan);

/// Registers `--emit-opencl` and `--emit-clpkg`.
void registerEmitOpenCLTranslations();

} // namespace carina

#endif // CARINA_TARGET_OPENCL_H
