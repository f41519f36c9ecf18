//===- RowGroup.h - Layers that share a kernel ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_UTILS_ROWGROUP_H
#define CARINA_DIALECT_CLGPU_UTILS_ROWGROUP_H

#include "carina/Dialect/CLGPU/IR/GPUFamily.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

namespace carina::clgpu {

/// Layers whose results all have the same number of rows, and that read each
/// other only row for row. A convolution's rows are its pixels. So a few
/// work-items can take some rows through all of them, in local memory.
struct RowGroup {
  /// The group that ends in `last`, with the staged layers that it needs.
  /// Emits an error if they cannot share a kernel.
  static mlir::FailureOr<RowGroup> get(Layer last);

  /// Whether `layer` can be a member, by itself.
  bool suits(Layer layer) const;
  /// Whether only members use `layer`, and only row for row.
  bool canStage(Layer layer) const;
  /// Keeps the layers in order.
  void add(Layer layer);

  int64_t getColumns(Layer layer) const {
    return layer.getOutput().getType().getNumElements() / rows;
  }
  /// A tile's rows lie in one line, which is a convolution's row of pixels.
  int64_t getLine() const;
  /// The rows in a tile, and the work-items that share them.
  int64_t getPixels() const;
  int64_t getWidth() const;
  /// What a tile takes of a staged layer's result, with a margin for loads.
  int64_t getTileElements(Layer layer) const;
  /// All its local memory, with that for the parts of sums.
  int64_t getTileBytes(const GPUDescription &gpu) const;
  /// The parts in which a depthwise convolution passes on its channels.
  int64_t getChunks(const GPUDescription &gpu) const;

  int64_t rows = 1;
  /// Only the last one's result is stored.
  llvm::SmallVector<Layer> layers;
};

inline bool isStaged(Layer layer) { return layer->hasAttr(kStagedAttrName); }

/// The layers whose results `layer` takes or reads, the latest first.
llvm::SmallVector<Layer> getProducers(Layer layer);

/// Whether each pixel of a convolution needs only that pixel of its input.
bool isPointwise(ConvOp conv);

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_UTILS_ROWGROUP_H
