//===- Tuning.h - Tiles that were measured on a device ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_UTILS_TUNING_H
#define CARINA_DIALECT_CLGPU_UTILS_TUNING_H

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "mlir/IR/BuiltinOps.h"

#include <map>

namespace carina::clgpu {

/// The best tiles that are known for one device, and their form in a file.
struct Tuning {
  static constexpr int64_t kVersion = 1;

  static llvm::Expected<Tuning> parse(llvm::StringRef json,
                                      mlir::MLIRContext *context);
  /// Reports a file that cannot be used as an error of `context`.
  static mlir::FailureOr<Tuning> load(llvm::StringRef path,
                                      mlir::MLIRContext *context);
  std::string print() const;

  /// Gives each convolution of a specialised plan its tile, if it has one here.
  void applyTo(mlir::ModuleOp module) const;

  std::string device;
  /// By `getTuningKey`.
  std::map<std::string, TileAttr> tiles;
};

/// Describes a convolution and its plan. Layers that differ only in their
/// weights and bodies have the same key, in any model.
std::string getTuningKey(ConvOp conv);

/// The tiles that a search tries after `tile`, the likeliest first.
llvm::SmallVector<TileAttr> getNeighbours(ConvOp conv, TileAttr tile);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_UTILS_TUNING_H
