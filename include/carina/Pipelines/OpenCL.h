//===- OpenCL.h - From TOSA to OpenCL launches ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_OPENCL_H
#define CARINA_PIPELINES_OPENCL_H

#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Formats/Package.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace carina {

class PassVerifier;

enum class Precision { FP32, FP16 };

/// The spellings of `Precision` in options.
llvm::cl::ValuesClass getPrecisionValues();

/// `Auto` is on for a package that is only for GPUs.
enum class Winograd { Auto, On, Off };
llvm::cl::ValuesClass getWinogradValues();

struct OpenCLOptions {
  Precision precision = Precision::FP32;
  clgpu::DeviceClasses deviceClasses = clgpu::DeviceClasses::Auto;
  clgpu::TransposedMethod transposed = clgpu::TransposedMethod::Auto;
  clgpu::Tiers tiers = clgpu::Tiers::Both;
  clgpu::GPUFamily family = clgpu::GPUFamily::Auto;
  Winograd winograd = Winograd::Auto;
};

/// Adds the passes from a module with one TOSA function to allocated plans.
void buildTosaToOpenCLPipeline(mlir::OpPassManager &passes,
                               const OpenCLOptions &options);

/// Turns the entry function of a valid TOSA module into plans of tiled layers.
mlir::LogicalResult planForOpenCL(mlir::ModuleOp module,
                                  const OpenCLOptions &options,
                                  PassVerifier *verifier = nullptr);

/// Compiles such plans, whose tiles may have changed. The module is consumed.
mlir::FailureOr<Package> packagePlans(mlir::ModuleOp module,
                                      PassVerifier *verifier = nullptr);

/// Registers `--tosa-to-opencl-pipeline`.
void registerOpenCLPipeline();

} // namespace carina

#endif // CARINA_PIPELINES_OPENCL_H
