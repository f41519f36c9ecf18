//===- Shapes.h - Infers the shapes of a model's tensors --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Where a tensor's signature has -1, its declared size is a placeholder, which
// TFLite replaces when it prepares the model.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SHAPES_H
#define CARINA_LIB_IMPORT_TFLITE_SHAPES_H

#include "Graph.h"
#include "carina/Import/TFLite.h"

#include "llvm/ADT/BitVector.h"

namespace carina::tflite {

struct InferredShapes : TFLiteShapes {
  /// By operator: whether its result has become a constant.
  llvm::BitVector isFolded;
  /// By operator: whether its operands or declared results contradict each
  /// other. Its results are then left as they are declared.
  llvm::BitVector isMisfit;
};

/// Fixes the inputs, which take the `given` shapes, and gives each tensor of
/// `graph` the shape that follows, or marks it as unknown.
mlir::FailureOr<InferredShapes> inferShapes(const Model &model, Graph &graph,
                                            llvm::ArrayRef<InputShape> given,
                                            mlir::Location loc);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SHAPES_H
