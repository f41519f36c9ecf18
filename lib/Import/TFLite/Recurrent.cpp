//===- Recurrent.cpp - Plain recurrent layers, and SVDF -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Overflow.h"
#include "RecurrentLayer.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The rows of `x` times those of the constant or computed input `weights`.
static Term project(OperatorImporter &op, Term x, size_t weights,
                    Value bias = {}) {
  TosaBuilder &builder = op.builder;
  const GraphTensor &tensor = op.getInput(weights);
  int64_t units = tensor.shape[0], depth = tensor.shape[1];
  int64_t rows = x.getNumElements() / depth;
  SmallVector<int64_t> shape(x.getShape());
  shape.back() = units;
  Type type = x.isFloat() ? x.getElementType() : builder.getI32Type();
  Value input = x.reshape({1, rows, 1, depth});
  Value filters = op.getValue(weights, {units, 1, 1, depth});
  Value inputZp = builder.zeroPoint(
      x.getElementType(), x.isFloat() ? 0 : op.getInput(0).getZeroPoint());
  Value weightZp = builder.zeroPoint(x.getElementType());
  if (!bias)
    bias = builder.constant(cast<ElementsAttr>(
        builder.getZeroAttr(RankedTensorType::get(units, type))));
  std::array<int64_t, 4> pad = {};
  std::array<int64_t, 2> ones = {1, 1};
  return Term(builder,
              tosa::Conv2DOp::create(
                  builder, RankedTensorType::get({1, rows, 1, units}, type),
                  input, filters, bias, inputZp, weightZp, pad, ones, ones,
                  type))
      .reshape(shape);
}

static LogicalResult checkOperand(OperatorImporter &op, size_t index,
                                  ElementType type, ArrayRef<int64_t> shape) {
  const GraphTensor &tensor = op.getInput(index);
  if (tensor.type == type && ArrayRef(tensor.shape) == shape)
    return success();
  return op.emitLimit() << "tensor " << tensor.label << " is "
                        << formatType(tensor.type, tensor.shape)
                        << ", expected " << formatType(type, shape);
}

//===----------------------------------------------------------------------===//
// RNN
//===----------------------------------------------------------------------===//

namespace {
/// Inputs 1 to 4 are the weights, recurrent weights, bias and state.
struct RnnLayer : RecurrentLayer {
  using RecurrentLayer::RecurrentLayer;

  LogicalResult check() override;
  Value build() override;
};
} // namespace

LogicalResult RnnLayer::check() {
  if (failed(checkSequence()) || failed(op.checkRank(1, 2)))
    return failure();
  constexpr ElementType f32 = ElementType::Float32;
  int64_t units = op.getInput(1).shape[0];
  return success(
      succeeded(checkOperand(op, 1, f32, {units, getInputShape()[2]})) &&
      succeeded(checkOperand(op, 2, f32, {units, units})) &&
      succeeded(checkOperand(op, 3, f32, units)) &&
      succeeded(checkOperand(op, 4, f32,
                             {getInputShape()[settings.isTimeMajor], units})));
}

Value RnnLayer::build() {
  Term input(builder, op.getValue(0, getInputShape()));
  Term projected = project(op, input, 1, op.getValue(3));
  int64_t timeAxis = !settings.isTimeMajor, steps = input.getSize(timeAxis);
  SmallVector<int64_t> shape(projected.getShape());
  shape[timeAxis] = 1;
  State &state = op.graph.getState(op.getInput(4));
  Term hidden = Term(builder, state.value).reshape(shape);
  SmallVector<Value> results(steps);
  for (int64_t time : getTimes(steps)) {
    Term sums = project(op, hidden, 2);
    results[time] = activate(sums + projected.slice(timeAxis, time, 1));
    hidden = {builder, results[time]};
  }
  state.value = hidden.reshape(state.info.shape);
  return builder.concatenate(results, timeAxis);
}

static LogicalResult importRnn(OperatorImporter &op) {
  const auto *options = op.getOptions<RNNOptions>();
  if (!options || failed(op.checkRank(0, 2)))
    return failure();
  return RnnLayer(op, {options->fused_activation_function()}).import();
}

static LogicalResult importSequenceRnn(OperatorImporter &op) {
  const auto *options = op.getOptions<SequenceRNNOptions>();
  if (!options || failed(op.checkRank(0, 3)))
    return failure();
  return RnnLayer(op,
                  {options->fused_activation_function(), options->time_major()})
      .import();
}

static LogicalResult importBidirectionalRnn(OperatorImporter &op) {
  const auto *options = op.getOptions<BidirectionalSequenceRNNOptions>();
  if (!options)
    return failure();
  if (op.hasInput(9))
    return op.emitLimit() << "an auxiliary input is not supported";
  RecurrentLayer::Settings settings{options->fused_activation_function(),
                                    options->time_major()};
  RnnLayer forward(op, settings), backward(op, settings);
  backward.op.reorderInputs({0, 5, 6, 7, 8});
  return forward.importWith(backward, options->merge_outputs());
}

//===----------------------------------------------------------------------===//
// SVDF
//===----------------------------------------------------------------------===//

namespace {
enum SvdfInput { Features = 1, TimeWeights, SvdfBias, Memory };
} // namespace

static LogicalResult checkSvdf(OperatorImporter &op, int64_t rank) {
  using enum ElementType;
  for (size_t index : {0, 1, 2})
    if (failed(op.checkRank(index, 2)))
      return failure();
  ArrayRef<int64_t> input = op.getInput(0).shape;
  int64_t filters = op.getInput(Features).shape[0],
          length = op.getInput(TimeWeights).shape[1];
  if (rank < 1 || filters % rank != 0)
    return op.emitError() << "the rank " << rank << " does not divide its "
                          << filters << " filters";
  auto check = [&](size_t index, ElementType type, ArrayRef<int64_t> shape) {
    return succeeded(
        checkOperand(op, index, op.isQuantized() ? type : Float32, shape));
  };
  if (!check(0, Int8, input) || !check(Features, Int8, {filters, input[1]}) ||
      !check(TimeWeights, Int16, {filters, length}) ||
      (op.hasInput(SvdfBias) && !check(SvdfBias, Int32, filters / rank)) ||
      !check(Memory, Int16, {input[0], filters * length}))
    return failure();
  for (size_t index : {Features, TimeWeights, Memory})
    if (const GraphTensor &tensor = op.getInput(index);
        op.isQuantized() &&
        (tensor.scales.size() != 1 || tensor.getZeroPoint()))
      return op.emitLimit() << "tensor " << tensor.label
                            << " must have one scale and the zero point 0";
  return op.checkOutputShape({input[0], filters / rank});
}

/// Each filter remembers its last results and weighs them. A unit is the sum of
/// `rank` filters.
static LogicalResult importSvdf(OperatorImporter &op) {
  const auto *options = op.getOptions<SVDFOptions>();
  if (!options || failed(checkSvdf(op, options->rank())))
    return failure();
  ActivationFunctionType activation = options->fused_activation_function();
  if (failed(checkRecurrentActivation(op, activation)))
    return failure();
  // The reference works these out in single precision.
  FailureOr<FixedPointScale> toMemory = FixedPointScale(), toOutput = toMemory;
  auto getScale = [&](size_t index) { return op.getInput(index).getScale(); };
  if (op.isQuantized()) {
    toMemory = op.quantize(getScale(0) * getScale(Features) / getScale(Memory));
    if (failed(toMemory))
      return failure();
    toOutput = op.quantize(getScale(Memory) * getScale(TimeWeights) /
                           op.output.getScale());
    if (failed(toOutput))
      return failure();
  }

  TosaBuilder &builder = op.builder;
  Term latest = project(op, op.getTerm(0), Features);
  if (op.isQuantized())
    latest = {builder, rescaleWrapping(builder, latest, builder.getI16Type(),
                                       *toMemory)};
  int64_t batch = latest.getSize(0), filters = latest.getSize(1);
  int64_t length = op.getInput(TimeWeights).shape[1];
  State &state = op.graph.getState(op.getInput(Memory));
  Term memory = latest.reshape({batch, filters, 1});
  if (length > 1)
    memory = Term::concatenate({Term(builder, state.value)
                                    .reshape({batch, filters, length})
                                    .slice(2, 1, length - 1),
                                memory},
                               2);
  state.value = memory.reshape(state.info.shape);

  Term weights = op.getNumber(TimeWeights);
  Term sums =
      (memory.convert(weights.getElementType()) * weights)
          .reshape({batch, op.output.shape[1], options->rank() * length})
          .reduce(Combiner::Sum, 2)
          .reshape(op.output.shape);
  if (op.hasInput(SvdfBias))
    sums = sums.combine(Combiner::Sum, op.getTerm(SvdfBias));
  // The quantised reference leaves the activation to the output's range.
  return op.finish(op.isQuantized() ? op.requantize(sums, *toOutput)
                                    : activateRecurrent(op, sums, activation));
}

ArrayRef<OperatorRule> tflite::getFloatRecurrentRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  constexpr OperandKind weights = FloatWeights;
  static const OperatorRule rules[] = {
      {BIDIRECTIONAL_SEQUENCE_RNN,
       {Float, weights, weights, Float, Variable, weights, weights, Float,
        Variable, OptionalAny, OptionalAny, OptionalAny},
       importBidirectionalRnn,
       Float,
       OperatorRule::ManyOutputs},
      {RNN, {Float, weights, weights, Float, Variable}, importRnn},
      {SVDF, {Float, weights, weights, OptionalFloat, Variable}, importSvdf},
      {UNIDIRECTIONAL_SEQUENCE_RNN,
       {Float, weights, weights, Float, Variable},
       importSequenceRnn},
  };
  return rules;
}

ArrayRef<OperatorRule> tflite::getQuantizedRecurrentRules() {
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BuiltinOperator::SVDF,
       {Activation, Weights, Any, Bias, Variable},
       importSvdf},
  };
  return rules;
}
