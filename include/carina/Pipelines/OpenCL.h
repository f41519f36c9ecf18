//===- OpenCL.h - From TOSA to OpenCL kernels -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_OPENCL_H
#define CARINA_PIPELINES_OPENCL_H

#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Support/Options.h"

#include "mlir/Pass/PassManager.h"

namespace carina {

enum class Precision { FP32, FP16, FP16Sums };
/// `Auto` is on for a package that is only for GPUs.
enum class Winograd { Auto, On, Off };

/// How far the pipeline has brought a module.
enum class OpenCLStage { Tosa, Layers, Packed, Planned, Launches, Merged };

struct OpenCLOptions {
  void declare(OptionList &list);

  Precision precision = Precision::FP32;
  clgpu::DeviceClasses deviceClasses = clgpu::DeviceClasses::Auto;
  clgpu::TransposedMethod transposed = clgpu::TransposedMethod::Auto;
  clgpu::Tiers tiers = clgpu::Tiers::Both;
  clgpu::GPUFamily family = clgpu::GPUFamily::Auto;
  Winograd winograd = Winograd::Auto;
  /// For `clgpu-narrow-storage`.
  llvm::SmallVector<int64_t> keptFloat32;
  /// For `tie-tosa-state`.
  llvm::SmallVector<std::string> state;
  /// The file that `carina tune` has written.
  std::string tuningPath;
  /// The passes that lead up to this are left out.
  OpenCLStage from = OpenCLStage::Tosa;
};

/// Adds the passes from a module with one TOSA function to allocated plans.
void buildTosaToOpenCLPipeline(mlir::OpPassManager &passes,
                               const OpenCLOptions &options);

/// Its two halves: up to plans of tiled layers, and from there on. A tuner runs
/// the second for each set of tiles that it tries.
void addOpenCLPlanningPasses(mlir::OpPassManager &passes,
                             const OpenCLOptions &options);
void addOpenCLKernelPasses(mlir::OpPassManager &passes,
                           const OpenCLOptions &options);

/// The stage from which the pipeline finishes `module`.
OpenCLStage findOpenCLStage(mlir::ModuleOp module);

/// Registers `--tosa-to-opencl-pipeline`.
void registerOpenCLPipeline();

} // namespace carina

#endif // CARINA_PIPELINES_OPENCL_H
