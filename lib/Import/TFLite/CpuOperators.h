//===- CpuOperators.h - Operators that stay as they are ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_CPUOPERATORS_H
#define CARINA_LIB_IMPORT_TFLITE_CPUOPERATORS_H

#include "Shapes.h"
#include "carina/Formats/TFLiteExcerpt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::tflite {

/// Stands in for operators with `tosa.custom`, and keeps the originals.
class CpuOperators {
public:
  CpuOperators(llvm::ArrayRef<uint8_t> file, const Model &model, Graph &graph,
               TosaBuilder &builder, mlir::Location fileLoc)
      : file(file), model(model), graph(graph), builder(builder),
        fileLoc(fileLoc) {}

  mlir::FailureOr<mlir::tosa::CustomOp> keep(int64_t index,
                                             llvm::StringRef reason);

  /// The operators that were kept, and their constants.
  const Excerpt &getExcerpt() const { return excerpt; }

private:
  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  Graph &graph;
  TosaBuilder &builder;
  mlir::Location fileLoc;
  Excerpt excerpt;
};

/// `extractModel`, with the inputs and outputs of the whole model.
llvm::Expected<std::vector<uint8_t>>
extractWithInterface(llvm::ArrayRef<uint8_t> file, const Model &model,
                     Excerpt excerpt);

/// Attaches what a compiled file must hold of the source, if anything.
mlir::LogicalResult attachSource(mlir::func::FuncOp function,
                                 llvm::ArrayRef<uint8_t> file,
                                 const Model &model, Excerpt excerpt);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_CPUOPERATORS_H
