//===- SubgraphRun.h - One run of a subgraph, on operands -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SUBGRAPHRUN_H
#define CARINA_LIB_IMPORT_TFLITE_SUBGRAPHRUN_H

#include "FlatGraph.h"
#include "Shapes.h"

namespace carina::tflite {

bool mayBeInlined(BuiltinOperator code);

/// What the runs of a model's subgraphs share.
struct Flattening {
  const Model &model;
  /// The kinds of operators that must stay as they are.
  llvm::ArrayRef<std::string> ignored;
  mlir::Location loc;
  FlatGraph flat;
  /// The operands of constants and variables, which all runs share.
  std::map<const Tensor *, Operand *> stored;
  /// By subgraph.
  std::map<int32_t, int64_t> runCounts;
  bool hasInlined = false;
};

/// Adds the operators of a subgraph to the flat graph, with those of the
/// subgraphs that they call. A function that fails, or returns nothing, has met
/// a fault or a limit. The call that led there then stays as it is.
class SubgraphRun {
public:
  using Operands = std::vector<Operand *>;

  SubgraphRun(Flattening &shared, Graph graph, int32_t subgraph, int depth);

  /// Makes a new operand for a tensor, which then holds it.
  Operand *define(int32_t index);
  /// Lets a tensor hold an operand. One that was made since `firstOwn` takes
  /// the tensor's name.
  bool bind(int32_t index, Operand &operand, size_t firstOwn = SIZE_MAX);
  /// What a tensor holds. Null if nothing has written it.
  Operand *find(int32_t index);
  /// The same, under the tensor's own name, even if that takes a copy.
  Operand *claim(int32_t index);

  /// Whether a tensor exists, and is yet to be written.
  bool isFree(int32_t index) const;

  bool run(int64_t index);

  Graph graph;
  ShapeInference shapes;

private:
  Assembly::Tensor describe(int32_t index);
  std::optional<Operands> find(const flatbuffers::Vector<int32_t> *indices);
  bool runOrdinary(int64_t index, BuiltinOperator code);

  // Calls.cpp
  bool inlineCall(int64_t index, BuiltinOperator code);
  std::optional<Operands> call(int32_t callee, const Operands &arguments);
  std::optional<Operands> unroll(const Operator &op, Operands arguments);
  std::optional<Operands> evaluate(const Operator &op, Operands arguments);
  bool isOverLimit() const;

  // Accumulators.cpp
  /// These return whether the step's outputs are taken care of.
  bool undoDequantize(const Step &step, const Operator &op);
  bool moveBeforeDequantize(const Step &step, BuiltinOperator code);
  bool trackRows(Step &step, const Operator &op, BuiltinOperator code);
  /// Returns whether the operator was one on a known list, and is done.
  bool trackList(int64_t index, llvm::StringRef name);
  bool fillList(Operands &items, int32_t result);

  Flattening &shared;
  FlatGraph &flat;
  int32_t subgraph;
  int depth;
  /// Tells the names of this run's tensors from those of other runs.
  std::string suffix;
  /// By tensor.
  Operands operands;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SUBGRAPHRUN_H
