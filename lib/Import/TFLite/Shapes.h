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

#include "ShapeRules.h"
#include "carina/Import/TFLite.h"

#include "llvm/ADT/BitVector.h"

namespace carina::tflite {

constexpr llvm::StringLiteral kMisfitReason =
    "the shapes of its inputs do not fit its options or outputs";

struct InferredShapes : TFLiteShapes {
  /// By operator: whether its result has become a constant.
  llvm::BitVector isFolded;
  /// By operator: whether its operands or declared results contradict each
  /// other. Its results are then left as they are declared.
  llvm::BitVector isMisfit;
};

/// Gives the tensors of a subgraph their shapes, one operator after another,
/// and folds the operators whose inputs are constant.
class ShapeInference {
public:
  ShapeInference(const Model &model, Graph &graph, mlir::Location loc);

  /// The one of `inputs` that the `position`th given shape is meant for.
  mlir::FailureOr<int32_t> findInput(llvm::ArrayRef<int32_t> inputs,
                                     const InputShape &given, size_t position);
  mlir::LogicalResult giveShape(int32_t input, const Shape &shape);
  /// Whether an input has no open size, except for its batch.
  bool isFixed(int32_t input) const;
  mlir::LogicalResult setInputs(llvm::ArrayRef<InputShape> shapes);

  /// For what a call passes or returns, whose shape may be unknown: whether a
  /// tensor can take it, and the same if it then has.
  bool fits(int32_t index, const std::optional<Shape> &shape);
  bool bind(int32_t index, const std::optional<Shape> &shape);

  void visit(int64_t index);
  /// Why an operator's results have no right shapes. Empty if they do.
  llvm::StringRef describeFault(int64_t index) const;
  /// Counts operators as folded if their results are empty, and only folded
  /// ones read them.
  void foldEmptyResults();

  /// Nothing if it is unknown, or is none that a tensor could have.
  std::optional<Shape> getShape(int32_t index) const;

  InferredShapes result;
  /// By operator: whether it has no rule, but its inputs have been resized.
  llvm::BitVector isObscure;

private:
  bool isUnranked(const Tensor &entry) const;
  bool isOpen(const Tensor &entry) const;
  void setShape(int32_t index, const Shape &shape);
  void setUnknown(int32_t index);
  mlir::LogicalResult checkIsFixed(int32_t input);
  bool canAdopt(int32_t index, const Shape &shape, bool isResized);
  /// Returns whether `shape` can be that of the tensor.
  bool adopt(int32_t index, const Shape &shape, bool isResized);
  void resizeState(const Operator &op);
  /// Nothing unless the subgraph's outputs follow from these inputs.
  std::optional<std::vector<Shape>> inferCallee(int32_t callee,
                                                llvm::ArrayRef<Shape> inputs);
  /// Returns whether `op` is a loop whose shapes are the same in every turn, or
  /// an IF whose branches agree. Its results then have them.
  bool inferControl(const Operator &op, llvm::ArrayRef<Shape> inputs);
  void inferResults(int64_t index, BuiltinOperator code);

  const Model &model;
  const SubGraph &subgraph;
  Graph &graph;
  mlir::Location loc;
  /// Old converters do not, so there an empty shape is that of a scalar.
  bool marksRanks;
  bool hasGivenNotice = false;
  /// How many callers it has, and how much of other subgraphs may yet be seen.
  int depth = 0;
  std::shared_ptr<int64_t> workLeft;
  /// The tensors that depend on an input that has been resized. Nothing that
  /// the file says about their shapes holds.
  llvm::DenseSet<int64_t> resized;
  /// The shapes of the tensors that have turned out to be empty. To the
  /// importer they are unknown.
  std::map<int32_t, Shape> empty;
};

/// Fixes the inputs, which take the `given` shapes, and gives each tensor of
/// `graph` the shape that follows, or marks it as unknown.
mlir::FailureOr<InferredShapes> inferShapes(const Model &model, Graph &graph,
                                            llvm::ArrayRef<InputShape> given,
                                            mlir::Location loc);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SHAPES_H
