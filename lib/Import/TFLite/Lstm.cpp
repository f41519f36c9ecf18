//===- Lstm.cpp - The LSTM over a sequence, unrolled ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The gates' weights are stacked, so one 1x1 convolution projects the whole
// input, and each step needs one more. Values keep the input's order of batch
// and time as their height and width, which saves all transposes.
//
//===----------------------------------------------------------------------===//

#include "Lstm.h"

#include "RecurrentLayer.h"

using namespace carina;
using namespace carina::tflite;
using namespace carina::tflite::lstm;
using namespace mlir;

namespace {
class LstmLayer : public RecurrentLayer {
public:
  using RecurrentLayer::RecurrentLayer;

private:
  LogicalResult check() override;
  Value build() override;

  LogicalResult checkConstant(size_t index, ArrayRef<int64_t> shape,
                              bool isOptional = false);
  LogicalResult checkState(Input index, int64_t size);
  Value stack(Input first, ArrayRef<int64_t> rowShape);
  Value project(Value input, Value weights, Value bias = {});
  Value normalize(Value sums, Gate gate);
  Value clip(Value value, float limit);
  void step(Value sums);

  /// Without weights of its own, the input gate is 1 less the forget gate.
  int64_t firstGate = InputGate;
  /// If so, the biases are added afterwards.
  bool isNormalized = false;
  int64_t cells = 0, outputs = 0;
  Value cell, hidden;
};
} // namespace

LogicalResult LstmLayer::checkConstant(size_t index, ArrayRef<int64_t> shape,
                                       bool isOptional) {
  if (!op.hasInput(index))
    return isOptional
               ? success()
               : op.emitError() << "its input " << index << " is missing";
  const GraphTensor &tensor = op.getInput(index);
  if (!tensor.isConstant() || ArrayRef(tensor.shape) != shape)
    return op.emitLimit() << "tensor " << tensor.label
                          << " must be a constant of shape "
                          << formatShape(shape);
  return success();
}

LogicalResult LstmLayer::check() {
  if (failed(checkSequence()))
    return failure();
  firstGate = op.hasInput(InputWeights) ? InputGate : ForgetGate;
  isNormalized = op.hasInput(LayerNormWeights + int{ForgetGate});
  size_t recurrent = RecurrentWeights + int{OutputGate};
  if (!op.hasInput(recurrent))
    return op.emitError() << "its input " << recurrent << " is missing";
  if (failed(op.checkRank(recurrent, 2)))
    return failure();
  cells = op.getInput(recurrent).shape[0];
  outputs =
      op.hasInput(ProjectionWeights) ? op.getInput(recurrent).shape[1] : cells;
  SmallVector<int64_t> input = getInputShape();
  for (int64_t gate = firstGate; gate < NumGates; ++gate) {
    if (failed(checkConstant(InputWeights + gate, {cells, input[2]})) ||
        failed(checkConstant(RecurrentWeights + gate, {cells, outputs})) ||
        failed(checkConstant(Biases + gate, cells)) ||
        failed(checkConstant(LayerNormWeights + gate, cells, !isNormalized)))
      return failure();
  }
  for (Input peephole : {InputPeephole, ForgetPeephole, OutputPeephole})
    if (failed(checkConstant(peephole, cells, /*isOptional=*/true)))
      return failure();
  return success(
      succeeded(checkConstant(ProjectionWeights, {outputs, cells},
                              /*isOptional=*/true)) &&
      succeeded(checkConstant(ProjectionBias, outputs, /*isOptional=*/true)) &&
      succeeded(checkState(HiddenState, outputs)) &&
      succeeded(checkState(CellState, cells)));
}

LogicalResult LstmLayer::checkState(Input index, int64_t size) {
  const GraphTensor &tensor = op.getInput(index);
  int64_t batch = getInputShape()[settings.isTimeMajor];
  if (tensor.type == ElementType::Float32 &&
      llvm::product_of(tensor.shape) == batch * size)
    return success();
  return op.emitError() << "tensor " << tensor.label << " is "
                        << formatType(tensor.type, tensor.shape)
                        << ", expected "
                        << formatType(ElementType::Float32,
                                      std::array{batch, size});
}

/// The constants of all gates, one after the other.
Value LstmLayer::stack(Input first, ArrayRef<int64_t> rowShape) {
  std::vector<float> values;
  for (int64_t gate = firstGate; gate < NumGates; ++gate)
    llvm::append_range(values, op.getInput(first + gate).readFloats());
  SmallVector<int64_t> shape = {(NumGates - firstGate) * cells};
  llvm::append_range(shape, rowShape);
  return builder.floats(shape, values);
}

Value LstmLayer::project(Value input, Value weights, Value bias) {
  SmallVector<int64_t> shape(getShape(input));
  shape.back() = getShape(weights)[0];
  if (!bias)
    bias = builder.floats(shape.back(), 0.0f);
  Type f32 = builder.getF32Type();
  Value zero = builder.zeroPoint(f32);
  std::array<int64_t, 4> pad = {};
  std::array<int64_t, 2> ones = {1, 1};
  return tosa::Conv2DOp::create(builder, RankedTensorType::get(shape, f32),
                                input, weights, bias, zero, zero, pad, ones,
                                ones, f32);
}

Value LstmLayer::normalize(Value sums, Gate gate) {
  if (!isNormalized)
    return sums;
  auto getMean = [&](Term x) {
    return x.reduce(Combiner::Sum, -1) * (1.0 / double(cells));
  };
  Term x(builder, sums);
  x = x - getMean(x);
  x = x * (getMean(x * x) + 1e-8).apply<tosa::RsqrtOp>();
  x = x * op.getTerm(LayerNormWeights + int{gate});
  return x + op.getTerm(Biases + int{gate});
}

Value LstmLayer::clip(Value value, float limit) {
  return limit > 0 ? builder.clampFloat(value, -limit, limit) : value;
}

/// Updates the state from the gates' weighted sums.
void LstmLayer::step(Value sums) {
  auto getSum = [&](Gate gate) {
    return builder.sliceAxis(sums, 3, (gate - firstGate) * cells, cells);
  };
  auto getGate = [&](Gate gate, Input peephole) {
    Value sum = getSum(gate);
    if (op.hasInput(peephole))
      sum = builder.binary<tosa::AddOp>(
          sum, builder.multiply(cell, op.getValueOfRank(peephole, 4)));
    return builder.unary<tosa::SigmoidOp>(normalize(sum, gate));
  };
  bool isCoupled = firstGate != InputGate;
  Value forget = getGate(ForgetGate, ForgetPeephole);
  Value admit =
      isCoupled ? builder.binary<tosa::SubOp>(builder.splat(1, forget), forget)
                : getGate(InputGate, InputPeephole);
  Value next =
      builder.multiply(admit, activate(normalize(getSum(CellGate), CellGate)));
  next = builder.binary<tosa::AddOp>(next, builder.multiply(forget, cell));
  cell = clip(next, settings.cellClip);

  Value emit = getGate(OutputGate, OutputPeephole);
  hidden = builder.multiply(emit, activate(cell));
  if (!op.hasInput(ProjectionWeights))
    return;
  Value weights = op.getValue(ProjectionWeights, {outputs, 1, 1, cells});
  Value bias =
      op.hasInput(ProjectionBias) ? op.getValue(ProjectionBias) : Value();
  hidden = clip(project(hidden, weights, bias), settings.projectionClip);
}

Value LstmLayer::build() {
  Value input = op.getValueOfRank(0, 4);
  Value weights = stack(InputWeights, {1, 1, getShape(input)[3]});
  Value recurrent = stack(RecurrentWeights, {1, 1, outputs});
  Value projected =
      project(input, weights, isNormalized ? Value() : stack(Biases, {}));
  int64_t timeAxis = settings.isTimeMajor ? 1 : 2;
  SmallVector<int64_t> shape(getShape(input));
  shape[timeAxis] = 1;
  State &hiddenState = op.graph.getState(op.getInput(HiddenState));
  State &cellState = op.graph.getState(op.getInput(CellState));
  hidden = builder.reshape(hiddenState.value, {1, shape[1], shape[2], outputs});
  cell = builder.reshape(cellState.value, {1, shape[1], shape[2], cells});
  SmallVector<Value> results(getShape(input)[timeAxis]);
  for (int64_t time : getTimes(std::ssize(results))) {
    Value sums = builder.sliceAxis(projected, timeAxis, time, 1);
    step(builder.binary<tosa::AddOp>(project(hidden, recurrent), sums));
    results[time] = hidden;
  }
  hiddenState.value = builder.reshape(hidden, hiddenState.info.shape);
  cellState.value = builder.reshape(cell, cellState.info.shape);
  return builder.concatenate(results, timeAxis);
}

template <typename Options>
static RecurrentLayer::Settings getSettings(const Options &options) {
  RecurrentLayer::Settings settings{options.fused_activation_function()};
  if constexpr (requires { options.time_major(); })
    settings.isTimeMajor = options.time_major();
  settings.cellClip = options.cell_clip();
  settings.projectionClip = options.proj_clip();
  return settings;
}

LogicalResult tflite::importLstm(OperatorImporter &op) {
  const auto *options = op.getOptions<LSTMOptions>();
  return options ? LstmLayer(op, getSettings(*options)).import() : failure();
}

LogicalResult tflite::importSequenceLstm(OperatorImporter &op) {
  const auto *options = op.getOptions<UnidirectionalSequenceLSTMOptions>();
  if (!options || failed(op.checkRank(0, 3)))
    return failure();
  return LstmLayer(op, getSettings(*options)).import();
}

/// Its inputs are the weights of each direction, and then the states of each.
LogicalResult tflite::importBidirectionalLstm(OperatorImporter &op) {
  constexpr size_t weights = ProjectionBias, firstState = 1 + 2 * weights;
  const auto *options = op.getOptions<BidirectionalSequenceLSTMOptions>();
  if (!options)
    return failure();
  if (op.hasInput(firstState + 4))
    return op.emitLimit() << "an auxiliary input is not supported";
  auto getLayer = [&](size_t direction) {
    SmallVector<size_t> order = {0};
    for (size_t index : llvm::seq_inclusive<size_t>(1, weights))
      order.push_back(direction * weights + index);
    order.append({firstState + 2 * direction, firstState + 2 * direction + 1});
    OperatorImporter own = op;
    own.reorderInputs(order);
    return LstmLayer(own, getSettings(*options));
  };
  LstmLayer backward = getLayer(1);
  return getLayer(0).importWith(backward, options->merge_outputs());
}
