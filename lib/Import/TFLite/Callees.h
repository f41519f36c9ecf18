//===- Callees.h - The subgraphs of WHILE and IF as functions ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_CALLEES_H
#define CARINA_LIB_IMPORT_TFLITE_CALLEES_H

#include "Graph.h"
#include "Subgraphs.h"
#include "carina/Dialect/Model/ControlOperator.h"

namespace carina::tflite {

/// Imports what a WHILE or an IF runs, if its control depends on data.
class CalleeImporter {
public:
  CalleeImporter(llvm::ArrayRef<uint8_t> file, const Model &model, Graph &graph,
                 mlir::ModuleOp module, const ImportOptions &options,
                 const Sharing &sharing)
      : file(file), model(model), graph(graph), module(module),
        options(options), sharing(sharing) {}

  static bool takes(const Model &model, const Operator &op);

  /// Adds the functions to the module, or says why they cannot be had. Until
  /// `attach`, an argument that is not constant is null.
  llvm::Expected<ControlOperator> import(int64_t index);
  /// `custom` is the CPU operator that stands for it.
  void attach(int64_t index, ControlOperator control, mlir::Operation *custom);

private:
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  importCallee(int32_t subgraph, const std::string &name,
               mlir::FunctionType type);

  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  Graph &graph;
  mlir::ModuleOp module;
  const ImportOptions &options;
  const Sharing &sharing;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_CALLEES_H
