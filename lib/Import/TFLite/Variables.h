//===- Variables.h - Resource variables as state ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_VARIABLES_H
#define CARINA_LIB_IMPORT_TFLITE_VARIABLES_H

#include "Graph.h"
#include "Subgraphs.h"

namespace carina::tflite {

bool isVariableOperator(const Model &model, const Operator &op);

/// Whether every back end can keep such a variable. Any other may have to go
/// back to the CPU, so each access to it has an operation of its own.
bool isIntegerState(const TensorInfo &info);

/// Imports VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE and CALL_ONCE: all of
/// them, or none. Each variable must keep its type and shape, be
/// set up by a constant if at all, and be known to no further subgraph. None of
/// the operators may be `excluded`.
class Variables {
public:
  Variables(const Model &model, Graph &graph, TosaBuilder &builder,
            llvm::function_ref<bool(int64_t)> excluded, const Sharing &sharing);

  /// Returns whether operator `index` was one of these, and is imported now.
  bool import(int64_t index);

private:
  struct Variable {
    /// The type and quantisation of what is read and assigned.
    GraphTensor tensor;
    bool isAccessed = false;
    llvm::ArrayRef<uint8_t> initialData;
    /// Null until it is first read or assigned.
    State *state = nullptr;
    /// If other entries use it too: its name, and a flag of its own, since any
    /// of them may be the first to touch it.
    std::string sharedName;
    GraphTensor started;
  };
  /// By the index of a handle in its subgraph.
  using Handles = std::map<int64_t, Variable *>;

  bool addHandle(const Operator &op, Handles &known);
  bool analyseAccess(const Operator &op, bool isRead);
  bool analyseInitializer(const SubGraph &subgraph);
  bool analyse();
  mlir::Value startAt(const Variable &variable, mlir::Value state,
                      mlir::Value flag);
  State &getState(Variable &variable, bool isRead);

  const Model &model;
  Graph &graph;
  TosaBuilder &builder;
  const Sharing &sharing;
  std::map<std::pair<llvm::StringRef, llvm::StringRef>, Variable> variables;
  Handles handles;
  /// 0 in the first inference and 1 in the others.
  GraphTensor started;
  bool areSupported;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_VARIABLES_H
