//===- Functions.h - The functions of a package -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_TARGET_OPENCL_FUNCTIONS_H
#define CARINA_LIB_TARGET_OPENCL_FUNCTIONS_H

#include "carina/Formats/Package.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::clgpu {

/// Gives `package` its entries, its state and what the host runs. Its plans
/// stand for `plans`, and are told which function they compute.
mlir::LogicalResult describeFunctions(mlir::ModuleOp module,
                                      llvm::ArrayRef<mlir::func::FuncOp> plans,
                                      Package &package);

} // namespace carina::clgpu

#endif // CARINA_LIB_TARGET_OPENCL_FUNCTIONS_H
