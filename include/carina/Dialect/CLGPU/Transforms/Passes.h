//===- Passes.h - Passes of the clgpu dialect -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_H
#define CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_H

#include "carina/Dialect/CLGPU/IR/GPUFamily.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace carina::clgpu {

enum class TransposedMethod { Auto, Direct, Gemm, Upsample };

/// The classes of device that a package has plans for.
enum class DeviceClasses { Auto, CPU, GPU };

/// The tiers that a package has plans of.
enum class Tiers { Both, Generic, Specialised };

// The spellings of these in options.
llvm::cl::ValuesClass getTransposedMethodValues();
llvm::cl::ValuesClass getDeviceClassesValues();
llvm::cl::ValuesClass getTiersValues();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_TRANSFORMS_PASSES_H
