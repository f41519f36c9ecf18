//===- Operators.h - How operators are imported -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each operator has a rule: what its operands must be, and a function that
// builds its TOSA. The importer checks the operands, so the function is left
// with shapes and options.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_OPERATORS_H
#define CARINA_LIB_IMPORT_TFLITE_OPERATORS_H

#include "Graph.h"

namespace carina::tflite {

enum class OperandKind {
  /// int8 with one scale. It may be a constant.
  Activation,
  /// A constant int8 with zero point 0, and one scale or one for each channel.
  Weights,
  /// A constant int32. It may be left out.
  Bias,
  /// A constant int32 or int64.
  Indices,
  /// Indices that may be left out.
  OptionalIndices,
  /// float32. It may be a constant.
  Float,
  OptionalFloat,
  /// float32, or a float16 or quantised constant, which becomes float32.
  FloatWeights,
  OptionalFloatWeights,
  /// A float32 variable.
  State,
  /// bool.
  Mask,
  /// int32. It may be a constant.
  Positions,
  /// float32, bool or int32: whichever the output is.
  Data,
  /// Left to the operator's function to check.
  Any,
};

/// One operator whose operands are of the kinds that its rule asks for.
class OperatorImporter {
public:
  OperatorImporter(const Operator &op, Graph &graph, TosaBuilder &builder,
                   mlir::Location fileLoc, std::string description,
                   llvm::ArrayRef<const GraphTensor *> inputs,
                   llvm::ArrayRef<GraphTensor *> outputs)
      : builder(builder), output(*outputs.front()), outputs(outputs), op(op),
        graph(graph), fileLoc(fileLoc), description(std::move(description)),
        inputs(inputs) {}

  bool isQuantized() const { return output.type == ElementType::Int8; }
  mlir::Type getElementType() { return graph.getType(output).getElementType(); }

  /// Renumbers the inputs: the new input `n` is the old `order[n]`.
  void reorderInputs(llvm::ArrayRef<size_t> order);

  size_t getNumInputs() const { return inputs.size(); }
  bool hasInput(size_t index) const {
    return index < inputs.size() && inputs[index];
  }
  const GraphTensor &getInput(size_t index) const { return *inputs[index]; }

  /// The value of an input, in its own shape or in another.
  mlir::Value getValue(size_t index) {
    return getValue(index, getInput(index).shape);
  }
  mlir::Value getValue(size_t index, llvm::ArrayRef<int64_t> shape) {
    return graph.getValue(getInput(index), shape);
  }

  /// The value of an input, with leading axes added to reach `rank`.
  mlir::Value getValueOfRank(size_t index, int64_t rank);

  /// The elements of an `Indices` input, which must have `count` of them.
  mlir::FailureOr<llvm::SmallVector<int64_t>> getIndices(size_t index,
                                                         int64_t count);

  /// Null if the operator has no options of this type.
  template <typename Options>
  const Options *findOptions() const {
    return op.builtin_options_as<Options>();
  }

  /// Emits an error and returns null if it has none.
  template <typename Options>
  const Options *getOptions() {
    const auto *options = findOptions<Options>();
    if (!options)
      emitError() << "its "
                  << EnumNameBuiltinOptions(
                         BuiltinOptionsTraits<Options>::enum_value)
                  << " are missing";
    return options;
  }

  /// Starts a message with the operator's number, name and output.
  mlir::InFlightDiagnostic emitError();

  mlir::LogicalResult checkRank(size_t index, int64_t rank);
  mlir::LogicalResult checkOutputShape(llvm::ArrayRef<int64_t> shape);

  /// Fails unless the inputs broadcast to the output's shape.
  mlir::LogicalResult checkBroadcast();

  /// Turns an axis of input 0 that may count from the end into one that
  /// does not. It may be one of those that the operator adds.
  mlir::FailureOr<int64_t> resolveAxis(int64_t axis, int64_t addedAxes = 0);

  /// Fails if the scale is too large for fixed point.
  mlir::FailureOr<FixedPointScale> quantize(double scale);

  /// Rescales to the output's type and zero point.
  mlir::Value requantize(mlir::Value value,
                         llvm::ArrayRef<FixedPointScale> scales,
                         int64_t inputZp = 0);

  /// Applies a fused activation to a value of the output's type.
  mlir::FailureOr<mlir::Value> activate(mlir::Value value,
                                        ActivationFunctionType activation);

  /// Applies `activation`, reshapes to `shape`, and makes that the output.
  mlir::LogicalResult
  finish(mlir::Value value, llvm::ArrayRef<int64_t> shape,
         ActivationFunctionType activation = ActivationFunctionType::NONE);

  mlir::LogicalResult finish(mlir::Value value) {
    return finish(value, getShape(value));
  }

  /// Makes the elements of input 0 the output, which has `shape`. A constant
  /// stays one.
  mlir::LogicalResult finishAsReshape(llvm::ArrayRef<int64_t> shape);

  /// Makes `values` the outputs.
  mlir::LogicalResult finishAll(mlir::ValueRange values);

  TosaBuilder &builder;
  /// The first of `outputs`, and for most operators the only one.
  GraphTensor &output;
  llvm::ArrayRef<GraphTensor *> outputs;

private:
  const Operator &op;
  Graph &graph;
  mlir::Location fileLoc;
  std::string description;
  llvm::SmallVector<const GraphTensor *> inputs;
};

struct OperatorRule {
  enum Arity { Fixed, ManyInputs, ManyOutputs };

  BuiltinOperator code;
  llvm::SmallVector<OperandKind, 4> inputs;
  mlir::LogicalResult (*import)(OperatorImporter &);
  /// If not given, `Activation` or `Float`.
  std::optional<OperandKind> output;
  /// Further inputs are of the kind of the last.
  Arity arity = Fixed;
};

/// Null if the operator is not supported in int8 or float models, respectively.
const OperatorRule *findQuantizedRule(BuiltinOperator code);
const OperatorRule *findFloatRule(BuiltinOperator code);

/// The rules for float models that a file of that name holds.
llvm::ArrayRef<OperatorRule> getFloatArithmeticRules();
llvm::ArrayRef<OperatorRule> getFloatReductionRules();
llvm::ArrayRef<OperatorRule> getRearrangementRules();

/// Checks the operands of the model's operator `index`, and builds its TOSA.
mlir::LogicalResult importOperator(const Model &model, int64_t index,
                                   Graph &graph, TosaBuilder &builder,
                                   mlir::Location fileLoc);

// Activations.cpp
mlir::LogicalResult importLogistic(OperatorImporter &op);
mlir::LogicalResult importRelu(OperatorImporter &op);
mlir::LogicalResult importRelu6(OperatorImporter &op);
mlir::LogicalResult importReluN1To1(OperatorImporter &op);
mlir::LogicalResult importTanh(OperatorImporter &op);

// Arithmetic.cpp
mlir::LogicalResult importAdd(OperatorImporter &op);
mlir::LogicalResult importMean(OperatorImporter &op);
mlir::LogicalResult importMul(OperatorImporter &op);
mlir::LogicalResult importSub(OperatorImporter &op);

// DataMovement.cpp
mlir::LogicalResult importPad(OperatorImporter &op);
mlir::LogicalResult importMirrorPad(OperatorImporter &op);
mlir::LogicalResult importReshape(OperatorImporter &op);
mlir::LogicalResult importSqueeze(OperatorImporter &op);

// Kernels.cpp
mlir::LogicalResult importAveragePool(OperatorImporter &op);
mlir::LogicalResult importConv(OperatorImporter &op);
mlir::LogicalResult importDepthwiseConv(OperatorImporter &op);
mlir::LogicalResult importFullyConnected(OperatorImporter &op);
mlir::LogicalResult importMaxPool(OperatorImporter &op);
mlir::LogicalResult importTransposeConv(OperatorImporter &op);

// Lstm.cpp
mlir::LogicalResult importSequenceLstm(OperatorImporter &op);

// Resize.cpp
mlir::LogicalResult importResizeBilinear(OperatorImporter &op);
mlir::LogicalResult importResizeNearest(OperatorImporter &op);

// Softmax.cpp
mlir::LogicalResult importSoftmax(OperatorImporter &op);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_OPERATORS_H
