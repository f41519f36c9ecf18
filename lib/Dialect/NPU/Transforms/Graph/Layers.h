//===- Layers.h - Takes layers apart and rebuilds them ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_LAYERS_H
#define CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_LAYERS_H

#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/IR/PatternMatch.h"

namespace carina::npu {

mlir::Value skipReshapes(mlir::Value value);

/// The tensor behind the reshapes and extracts that strides can do, and where
/// `view` lies in it as a map of `shape`.
std::pair<mlir::Value, Access> findViewed(mlir::Value view,
                                          ethosu::Shape shape);

/// Whether `op` is a rescale, a clamp or a table. It may be null.
bool isStage(mlir::Operation *op);

/// The stages after the core of `fusion`, up to its first reshape.
llvm::ArrayRef<mlir::Operation *> getStages(const Fusion &fusion);

/// Applies `stages` to `map`, whose channels may be theirs several times over.
mlir::Value cloneStages(mlir::OpBuilder &builder,
                        llvm::ArrayRef<mlir::Operation *> stages,
                        mlir::Value map);

/// Lets `op` see its pixels as `sides`, whose depth multiplies that of its
/// maps. One pixel that it broadcasts stays, as does a product's `rhs`.
void reshapeOperation(mlir::RewriterBase &rewriter, mlir::Operation *op,
                      ethosu::Shape sides);

/// The weights of a new convolution, which start as 0. Each filter has rows of
/// all taps' channels.
class WeightRows {
public:
  WeightRows(ConvOp like, int64_t rows, int64_t length)
      : like(like), rows(rows), length(length) {}

  /// Appends the filters of `op`, from element `first` of each row on.
  void append(ConvOp op, int64_t first);

  /// The convolution with these filters, and the zero points of `like`.
  mlir::Value build(mlir::OpBuilder &builder, mlir::Value input,
                    WindowAttr window, int64_t height, int64_t width);

private:
  ConvOp like;
  int64_t rows, length;
  std::vector<uint8_t> weights, bias;
};

/// Bytes as the weights of a convolution.
mlir::ElementsAttr storeWeights(mlir::MLIRContext *context,
                                llvm::ArrayRef<uint8_t> weights,
                                llvm::ArrayRef<int64_t> shape);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_TRANSFORMS_GRAPH_LAYERS_H
