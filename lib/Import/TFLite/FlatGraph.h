//===- FlatGraph.h - Subgraphs joined into one ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Subgraphs are run on operands that stand for their tensors, and what cannot
// be worked out at once is noted as a step. The steps that the outputs need
// become the first subgraph of a new model.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_FLATGRAPH_H
#define CARINA_LIB_IMPORT_TFLITE_FLATGRAPH_H

#include "carina/Formats/TFLiteAssembly.h"

#include "llvm/ADT/STLExtras.h"

#include <deque>

namespace carina::tflite {

struct Operand;

/// Entries of the first axis. A scalar counts as one.
struct Rows {
  Operand *source;
  int32_t first, count;
};

/// What a tensor holds in one run of its subgraph. `data` is that of any
/// constant, and `shape` is there whenever it is known.
struct Operand : Assembly::Tensor {
  int32_t countRows() const {
    return shape->empty() ? 1 : int32_t(shape->front());
  }
  bool isEmpty() const { return shape && llvm::is_contained(*shape, 0); }

  /// Operands are numbered as they are made.
  size_t serial = 0;
  /// Whether its original's shape stays as it is declared, placeholders and
  /// all.
  bool isAsDeclared = false;
  /// If it is only put together from others. That takes operators only if one
  /// reads it, so that a loop can fill a tensor without copying it each time.
  std::vector<Rows> rows;
  /// Whether an operator does.
  bool isRead = false;
  /// What DEQUANTIZE has made it from.
  Operand *quantized = nullptr;
  /// If it is a list whose items are known. Null for those that are not set.
  std::optional<std::vector<Operand *>> items;
};

/// An operator, or else an operand that is made of rows.
struct Step {
  enum Effect {
    None,
    /// It may have any, or none.
    Unknown,
    /// It reads or writes what lasts from one inference to the next.
    OnState
  };

  std::optional<Assembly::Place> original;
  /// Null for an input that is left out.
  std::vector<Operand *> inputs, outputs;
  Effect effect = None;
  /// These are for an operator without an original.
  BuiltinOperator code = BuiltinOperator::CUSTOM;
  BuiltinOptionsUnion options;
  /// What to report if the step is needed.
  std::string fault;
};

class FlatGraph {
public:
  FlatGraph(llvm::ArrayRef<uint8_t> file, const Model &model);

  Operand *addOperand(Assembly::Tensor tensor);
  size_t getNumOperands() const { return operands.size(); }
  const Tensor &getEntry(const Operand &operand) const;
  /// Whether the same bytes mean the same numbers in both.
  bool areAlike(const Operand &lhs, const Operand &rhs) const;

  void addStep(Step step);
  size_t getNumSteps() const { return steps.size(); }
  /// An earlier step without effects that does the same, or null.
  const Step *findStep(const Step &step) const;
  /// Takes back all steps after the first `count`.
  void truncate(size_t count);

  /// Appends rows of an operand of known shape, or those that it is made of.
  void appendRows(Operand &operand, int64_t first, int64_t count,
                  std::vector<Rows> &rows);
  void makeOfRows(Operand &operand, std::vector<Rows> rows);

  /// Counts towards the memory and the time that a file of this size may take.
  void spend(int64_t bytes) { budget -= bytes; }
  bool isExhausted() const { return budget < 0; }

  /// Writes the model. If it `isCut`, it has only the inputs that it needs.
  llvm::Expected<std::vector<uint8_t>> write(llvm::ArrayRef<Operand *> inputs,
                                             llvm::ArrayRef<Operand *> outputs,
                                             bool isCut) const;

private:
  using Key = std::tuple<int32_t, int32_t, std::vector<Operand *>>;
  static std::optional<Key> getKey(const Step &step);

  /// The steps that `outputs` need, and those with an effect that is `kept`.
  /// Marks the operands that they read, by serial.
  std::vector<const Step *> findNeeded(llvm::ArrayRef<Operand *> outputs,
                                       llvm::ArrayRef<Step::Effect> kept,
                                       std::vector<bool> &isNeeded) const;

  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  std::deque<Operand> operands;
  std::deque<Step> steps;
  std::map<Key, const Step *> stepsByKey;
  int64_t budget;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_FLATGRAPH_H
