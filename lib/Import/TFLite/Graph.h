//===- Graph.h - The tensors of a TFLite model ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_GRAPH_H
#define CARINA_LIB_IMPORT_TFLITE_GRAPH_H

#include "../TosaBuilder.h"
#include "carina/Formats/TFLiteFile.h"

#include <map>

namespace carina::tflite {

/// A tensor whose description has been checked: it has elements, its data fits
/// its shape, and its quantisation fits its shape and type.
struct GraphTensor : TensorInfo {
  bool isConstant() const { return !data.empty(); }
  int64_t getRank() const { return std::ssize(shape); }
  float getScale() const { return scales.front(); }
  int64_t getZeroPoint() const { return zeroPoints.front(); }

  /// The elements of an int32 or int64 constant.
  llvm::SmallVector<int64_t> readIndices() const;

  /// The real numbers that a float or quantised constant stands for.
  std::vector<float> readFloats() const;

  /// Its name in quotes, or its number if it has none.
  std::string label;
  bool isVariable = false;
  uint32_t buffer = 0;
  llvm::ArrayRef<uint8_t> data;
  /// Null for a constant, and until the tensor is computed.
  mlir::Value value;
};

/// "[1, 8, 8, 3]".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// The first subgraph of a model, and the TOSA values of its tensors.
class Graph {
public:
  Graph(llvm::ArrayRef<uint8_t> file, const Model &model, TosaBuilder &builder)
      : file(file), model(model), builder(builder) {}

  /// Checks a tensor when it is first asked for, so that one which nothing
  /// uses cannot get the model refused.
  llvm::Expected<GraphTensor &> getTensor(int64_t index);

  /// The tensor's type in TOSA.
  mlir::RankedTensorType getType(const GraphTensor &tensor);

  /// The value of a constant or computed tensor, reshaped to `shape`.
  mlir::Value getValue(const GraphTensor &tensor,
                       llvm::ArrayRef<int64_t> shape);

  /// A float32 constant with the values of a float16 or quantised one.
  const GraphTensor &dequantize(const GraphTensor &constant);

private:
  llvm::Expected<GraphTensor> readTensor(int64_t index);

  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  TosaBuilder &builder;
  std::map<int64_t, GraphTensor> tensors;
  /// The float32 form of a constant, and the elements that it points to.
  std::map<const GraphTensor *, std::pair<GraphTensor, std::vector<float>>>
      dequantized;
  /// By their data, so that the tensors which share a buffer still do.
  std::map<std::pair<const uint8_t *, size_t>, mlir::DenseResourceElementsAttr>
      resources;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_GRAPH_H
