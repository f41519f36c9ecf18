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
#include "Term.h"

namespace carina::tflite {

/// With more, the sum of a row's exponentials may overflow.
constexpr int64_t kMaxSoftmaxClasses = 4095;
constexpr int64_t kMaxSoftmax16Classes = UINT16_MAX;
/// Unrolling makes over a hundred operations of each step, or twenty in floats.
constexpr int64_t kMaxLstmSteps = 1024;
constexpr int64_t kMaxFloatLstmSteps = 4096;
/// Each group of a convolution becomes a convolution of its own.
constexpr int64_t kMaxGroups = 4096;
/// These operators may list the source of each element along an axis.
constexpr int64_t kMaxResizedAxis = 1 << 16;
constexpr int64_t kMaxStridedAxis = 1 << 20;
/// Longer lists of integers are no shapes.
constexpr int64_t kMaxListSize = 1024;

/// Picking the next best value or box takes up to 50 operations each time.
constexpr int64_t kMaxSelections = 1024;

/// The elements of a tensor that only an operator's translation needs.
constexpr int64_t kMaxIntermediate = 1 << 27;

/// With more, the sum of the squares of 8-bit values may pass 29 bits.
constexpr int64_t kMaxNormalizedValues = 8192;

enum class OperandKind {
  /// int8, uint8 or int16 with one scale, of the same type as the output if
  /// that is one too. It may be a constant.
  Activation,
  /// An activation of any of the three types.
  AnyActivation,
  /// int8 or uint8, with one scale or one for each channel.
  Weights,
  /// A constant int32 or int64. It may be left out.
  Bias,
  /// An int32 or int64 that may be computed or left out.
  Shape,
  /// A constant int32 or int64.
  Indices,

  /// float32. It may be a constant.
  Float,
  OptionalFloat,
  /// float32, or a float16 or quantised constant, which becomes float32.
  FloatWeights,
  OptionalFloatWeights,
  /// A variable.
  Variable,
  /// bool.
  Mask,
  /// int16, int32 or int64. It may be a constant.
  Positions,
  /// Any type. All operands of this kind and the next two have the same.
  Data,
  /// float32 or an integer.
  Number,
  Integer,
  /// Left to the operator's function to check.
  Any,
  OptionalAny,
};

/// One operator whose operands are of the kinds that its rule asks for.
class OperatorImporter {
public:
  OperatorImporter(const Operator &op, Graph &graph, TosaBuilder &builder,
                   mlir::Location fileLoc, std::string description,
                   llvm::ArrayRef<const GraphTensor *> inputs,
                   llvm::ArrayRef<GraphTensor *> outputs)
      : builder(builder), graph(graph), output(*outputs.front()),
        outputs(outputs), op(op), fileLoc(fileLoc),
        description(std::move(description)), inputs(inputs) {}

  bool isQuantized() const { return output.isNarrow(); }
  mlir::Type getElementType() { return graph.getType(output).getElementType(); }

  const Operator &getOperator() const { return op; }

  /// Renumbers the inputs: the new input `n` is the old `order[n]`.
  void reorderInputs(llvm::ArrayRef<size_t> order);

  size_t getNumInputs() const { return inputs.size(); }
  bool hasInput(size_t index) const {
    return index < inputs.size() && inputs[index];
  }
  const GraphTensor &getInput(size_t index) const { return *inputs[index]; }

  /// The value of an input, in its own shape or in another. It is signed.
  mlir::Value getValue(size_t index) {
    return getValue(index, getInput(index).shape);
  }
  mlir::Value getValue(size_t index, llvm::ArrayRef<int64_t> shape) {
    return graph.getSignedValue(getInput(index), shape);
  }

  /// The value of an input, with leading axes added to reach `rank`.
  mlir::Value getValueOfRank(size_t index, int64_t rank);

  /// The same as `getValue`, for formulas.
  Term getTerm(size_t index) { return {builder, getValue(index)}; }

  /// The numbers that an input stores, in a type that TOSA computes in, with
  /// leading axes added to reach `rank`.
  Term getNumber(size_t index, int64_t rank = 0);

  /// A `Positions` input in 32 bits. One that does not fit stays out of range.
  Term getPositions(size_t index);

  /// The axis of input 0 that input `index` holds.
  mlir::FailureOr<int64_t> getAxis(size_t index, int64_t addedAxes = 0);

  /// The elements of an `Indices` input, which must have `count` of them.
  mlir::FailureOr<llvm::SmallVector<int64_t>> getIndices(size_t index,
                                                         int64_t count);

  /// Null if the operator has no options of this type.
  template <typename Options>
  const Options *findOptions() const {
    if constexpr (isLater<Options>)
      return op.builtin_options_2_as<Options>();
    else
      return op.builtin_options_as<Options>();
  }

  /// Emits an error and returns null if it has none.
  template <typename Options>
  const Options *getOptions() {
    const auto *options = findOptions<Options>();
    if (!options)
      emitError() << "its "
                  << (isLater<Options>
                          ? EnumNameBuiltinOptions2(
                                BuiltinOptions2Traits<Options>::enum_value)
                          : EnumNameBuiltinOptions(
                                BuiltinOptionsTraits<Options>::enum_value))
                  << " are missing";
    return options;
  }

  /// Starts a message with the operator's number, name and output.
  mlir::InFlightDiagnostic emitError();
  /// An error for an operator that is valid, but cannot be translated.
  mlir::InFlightDiagnostic emitLimit() {
    graph.hasHitLimit = true;
    return emitError();
  }

  mlir::LogicalResult checkRank(size_t index, int64_t rank);
  mlir::LogicalResult checkOutputShape(llvm::ArrayRef<int64_t> shape);

  /// Fails unless there is one output of each of these types.
  mlir::LogicalResult checkOutputTypes(llvm::ArrayRef<ElementType> types);

  /// Fails if the translation would need a tensor that is too large.
  mlir::LogicalResult checkIntermediate(llvm::ArrayRef<int64_t> shape);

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

  /// Clamps a value of the output's type to a range of real numbers.
  mlir::Value clampToReal(mlir::Value value, float min, float max);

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

  /// Stores numbers in the output's type. An integer wraps around.
  mlir::LogicalResult finishNumber(Term numbers);

  /// Makes the elements of input 0 the output, which has `shape`. A constant
  /// stays one.
  mlir::LogicalResult finishAsReshape(llvm::ArrayRef<int64_t> shape);

  /// Makes `values` the outputs.
  mlir::LogicalResult finishAll(mlir::ValueRange values);

  TosaBuilder &builder;
  Graph &graph;
  /// The first of `outputs`, and for most operators the only one.
  GraphTensor &output;
  llvm::ArrayRef<GraphTensor *> outputs;

private:
  /// Whether they are a member of the schema's second union.
  template <typename Options>
  static constexpr bool isLater =
      BuiltinOptions2Traits<Options>::enum_value != BuiltinOptions2::NONE;

  const Operator &op;
  mlir::Location fileLoc;
  std::string description;
  llvm::SmallVector<const GraphTensor *> inputs;
};

/// The real numbers that an activation lets through, if it is only a clamp.
std::optional<std::pair<float, float>>
getActivationRange(ActivationFunctionType activation);

struct OperatorRule {
  enum Arity { Fixed, ManyInputs, ManyOutputs };

  BuiltinOperator code;
  llvm::SmallVector<OperandKind, 4> inputs;
  mlir::LogicalResult (*import)(OperatorImporter &);
  /// If not given, that of its table: `Activation`, `Integer`, `Float` or
  /// `Data`.
  std::optional<OperandKind> output;
  /// Further inputs are of the kind of the last.
  Arity arity = Fixed;
};

struct ShapeQuery;

/// An operator that is not built in, but widely used.
struct CustomRule {
  llvm::StringLiteral name;
  OperatorRule rule;
  std::vector<int64_t> (*inferShape)(ShapeQuery &);
  /// For the table of operators.
  std::string limits;
};

/// Null if the operator is not supported on tensors of that kind. Those for any
/// type apply where the other three have none.
const OperatorRule *findIntegerRule(BuiltinOperator code);
const OperatorRule *findQuantizedRule(BuiltinOperator code);
const OperatorRule *findFloatRule(BuiltinOperator code);
const OperatorRule *findAnyTypeRule(BuiltinOperator code);

llvm::ArrayRef<CustomRule> getCustomRules();
/// Null unless `op` is one of those.
const CustomRule *findCustomRule(const Model &model, const Operator &op);

/// The rules for float models that a file of that name holds.
llvm::ArrayRef<OperatorRule> getFloatArithmeticRules();
llvm::ArrayRef<OperatorRule> getFloatFunctionRules();
llvm::ArrayRef<OperatorRule> getFloatRecurrentRules();
llvm::ArrayRef<OperatorRule> getFloatReductionRules();
llvm::ArrayRef<OperatorRule> getSuppressionRules();
llvm::ArrayRef<CustomRule> getMediaPipeRules();

/// The same for quantised models.
llvm::ArrayRef<OperatorRule> getActivationRules();
llvm::ArrayRef<OperatorRule> getArithmeticRules();
llvm::ArrayRef<OperatorRule> getFunctionRules();
llvm::ArrayRef<OperatorRule> getQuantizedRecurrentRules();
llvm::ArrayRef<OperatorRule> getQuantizedReductionRules();

/// The same for integers without a scale.
llvm::ArrayRef<OperatorRule> getIntegerArithmeticRules();
llvm::ArrayRef<OperatorRule> getIntegerReductionRules();

/// The same for models of any type.
llvm::ArrayRef<OperatorRule> getAnyTypeReductionRules();
llvm::ArrayRef<OperatorRule> getCastRules();
llvm::ArrayRef<OperatorRule> getFillRules();
llvm::ArrayRef<OperatorRule> getGatherRules();
llvm::ArrayRef<OperatorRule> getLogicRules();
llvm::ArrayRef<OperatorRule> getRearrangementRules();
llvm::ArrayRef<OperatorRule> getScatterRules();
llvm::ArrayRef<OperatorRule> getStablehloArithmeticRules();
llvm::ArrayRef<OperatorRule> getWindowRules();

/// As in "operator 3 (CONV_2D 'conv')".
std::string describeOperator(const Model &model, int64_t index);
/// The location of an operator's operations.
mlir::Location getOperatorLoc(mlir::MLIRContext *context, const Model &model,
                              int64_t index);
std::string describeUnwritten(const GraphTensor &tensor);

/// Checks the operands of the model's operator `index`, and builds its TOSA.
mlir::LogicalResult importOperator(const Model &model, int64_t index,
                                   Graph &graph, TosaBuilder &builder,
                                   mlir::Location fileLoc);

// Batches.cpp
mlir::LogicalResult importBatchToSpace(OperatorImporter &op);
mlir::LogicalResult importSpaceToBatch(OperatorImporter &op);

// DataMovement.cpp
mlir::LogicalResult importPad(OperatorImporter &op);
mlir::LogicalResult importMirrorPad(OperatorImporter &op);
mlir::LogicalResult importReshape(OperatorImporter &op);
mlir::LogicalResult importSqueeze(OperatorImporter &op);

// Detection.cpp
mlir::LogicalResult importDetectionPostProcess(OperatorImporter &op);
std::vector<int64_t> inferDetections(ShapeQuery &query);

// Gathers.cpp

/// The places in a tensor of `shape` whose coordinates are the rows of
/// `points`.
Term flattenCoordinates(Term points, llvm::ArrayRef<int64_t> shape);

/// Whether all are below `rank`, and none is there twice.
bool areAxes(llvm::ArrayRef<int64_t> axes, int64_t rank);

/// StableHLO's `indices` with a row for each point, if each has `axes`
/// coordinates along `vectorAxis`. `batch` gets the sizes of the other axes.
std::optional<Term> listPoints(Term indices, int64_t vectorAxis, int64_t axes,
                               llvm::SmallVectorImpl<int64_t> &batch);

// IntegerArithmetic.cpp

/// Folds the numbers of all inputs with `function`, into the output.
mlir::LogicalResult
combineInputs(OperatorImporter &op,
              llvm::function_ref<Term(Term, Term)> function,
              ActivationFunctionType activation = ActivationFunctionType::NONE);

template <Combiner combiner>
mlir::LogicalResult importCombination(OperatorImporter &op) {
  return combineInputs(
      op, [](Term lhs, Term rhs) { return lhs.combine(combiner, rhs); });
}

// Kernels.cpp
mlir::LogicalResult importAveragePool(OperatorImporter &op);
mlir::LogicalResult importConv(OperatorImporter &op);
mlir::LogicalResult importDepthwiseConv(OperatorImporter &op);
mlir::LogicalResult importFullyConnected(OperatorImporter &op);
mlir::LogicalResult importL2Pool(OperatorImporter &op);
mlir::LogicalResult importMaxPool(OperatorImporter &op);
mlir::LogicalResult importTransposeConv(OperatorImporter &op);

// Lstm.cpp
mlir::LogicalResult importBidirectionalLstm(OperatorImporter &op);
mlir::LogicalResult importLstm(OperatorImporter &op);
mlir::LogicalResult importSequenceLstm(OperatorImporter &op);

// Quantize.cpp
mlir::LogicalResult importDequantize(OperatorImporter &op);
mlir::LogicalResult importQuantize(OperatorImporter &op);
/// An input of CONCATENATION or PACK, in the output's quantisation.
mlir::FailureOr<mlir::Value> getJoinedValue(OperatorImporter &op, size_t index,
                                            llvm::ArrayRef<int64_t> shape);

// QuantizedLstm.cpp
mlir::LogicalResult importQuantizedLstm(OperatorImporter &op);

// QuantizedResize.cpp
mlir::LogicalResult interpolateIntegers(OperatorImporter &op,
                                        bool alignsCorners, bool centresPixels);

// Quotients.cpp
mlir::LogicalResult importQuantizedDiv(OperatorImporter &op);
mlir::LogicalResult importQuantizedL2Normalization(OperatorImporter &op);

// Ranking.cpp
mlir::LogicalResult importTopK(OperatorImporter &op);

/// These keep the axis. They give its size where nothing is found, and the
/// first position among equal values.
Term findFirst(Term mask, int64_t axis);
Term findBest(Term values, Term isCandidate);

/// The positions of the `count` largest values in each row, from the largest.
Term findLargest(TosaBuilder &builder, Term rows, int64_t count);

// Rearrangement.cpp
/// What Python's `[begin:end:stride]` picks from `size` elements.
struct SliceRange {
  SliceRange(std::optional<int64_t> begin, std::optional<int64_t> end,
             int64_t stride, int64_t size);
  llvm::SmallVector<int32_t> getIndices() const;

  int64_t first, stride, count;
};

// Resize.cpp
mlir::LogicalResult importResizeBilinear(OperatorImporter &op);
mlir::LogicalResult importResizeNearest(OperatorImporter &op);

// Scatters.cpp

/// For each of `wanted`, its last position in `list`, or -1.
Term findLast(Term list, Term wanted);

/// What a subgraph makes of two values; none if it returns the second.
mlir::FailureOr<std::optional<Combiner>> readCombiner(OperatorImporter &op,
                                                      int64_t subgraph);

// Sigmoid16.cpp
mlir::LogicalResult importLogistic16(OperatorImporter &op);
mlir::LogicalResult importTanh16(OperatorImporter &op);

// Softmax.cpp
mlir::LogicalResult importQuantizedLogSoftmax(OperatorImporter &op);
mlir::LogicalResult importSoftmax(OperatorImporter &op);

// Softmax16.cpp
mlir::LogicalResult importSoftmax16(OperatorImporter &op, double step);

// Volumes.cpp
mlir::LogicalResult importConv3D(OperatorImporter &op);
mlir::LogicalResult importTransposeConv3D(OperatorImporter &op);

// Windows.cpp
mlir::LogicalResult importLocalResponseNormalization(OperatorImporter &op);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_OPERATORS_H
