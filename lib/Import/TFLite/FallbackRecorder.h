//===- FallbackRecorder.h - Writing carina.fallback -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_FALLBACKRECORDER_H
#define CARINA_LIB_IMPORT_TFLITE_FALLBACKRECORDER_H

#include "Shapes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::tflite {

/// Notes what the importer makes of each operator.
class FallbackRecorder {
public:
  FallbackRecorder(llvm::ArrayRef<uint8_t> file, const Model &model,
                   Graph &graph)
      : file(file), model(model), graph(graph) {}

  /// Call this after each operator, with the block that it was appended to.
  void endOperator(mlir::Block &body);
  /// Call this after the last one, before any operation is erased.
  void endOperators();
  void attachTo(mlir::func::FuncOp function, const InferredShapes &shapes);

private:
  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  Graph &graph;
  int32_t operators = 0;
  llvm::DenseMap<mlir::Operation *, int32_t> owners;
  /// For each input and output of each operator: its value, and the signed form
  /// of that. They are only compared, since they may have been erased.
  llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> values;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_FALLBACKRECORDER_H
