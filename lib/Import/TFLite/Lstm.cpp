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

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace carina::tflite::lstm;
using namespace mlir;

namespace {
class LstmBuilder {
public:
  LstmBuilder(OperatorImporter &op,
              const UnidirectionalSequenceLSTMOptions &options)
      : op(op), builder(op.builder), options(options),
        firstGate(op.hasInput(InputWeights) ? InputGate : ForgetGate) {}

  LogicalResult check();
  LogicalResult build();

private:
  LogicalResult checkConstant(size_t index, ArrayRef<int64_t> shape,
                              bool isOptional = false);
  /// Null after an error.
  State *getState(Input index, int64_t batch, int64_t size);
  Value stack(Input first, ArrayRef<int64_t> rowShape);
  Value project(Value input, Value weights, Value bias = {});
  Value activate(Value value);
  Value clip(Value value, float limit);
  void step(Value sums);

  OperatorImporter &op;
  TosaBuilder &builder;
  const UnidirectionalSequenceLSTMOptions &options;
  /// Without weights of its own, the input gate is 1 less the forget gate.
  int64_t firstGate;
  int64_t cells = 0, outputs = 0;
  Value cell, hidden;
};
} // namespace

LogicalResult LstmBuilder::checkConstant(size_t index, ArrayRef<int64_t> shape,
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

LogicalResult LstmBuilder::check() {
  if (failed(op.checkRank(0, 3)))
    return failure();
  size_t recurrent = RecurrentWeights + int{OutputGate};
  if (!op.hasInput(recurrent))
    return op.emitError() << "its input " << recurrent << " is missing";
  if (failed(op.checkRank(recurrent, 2)))
    return failure();
  cells = op.getInput(recurrent).shape[0];
  outputs =
      op.hasInput(ProjectionWeights) ? op.getInput(recurrent).shape[1] : cells;
  ArrayRef<int64_t> input = op.getInput(0).shape;
  for (int64_t gate = firstGate; gate < NumGates; ++gate) {
    if (op.hasInput(LayerNormWeights + gate))
      return op.emitLimit() << "layer normalisation is not supported";
    if (failed(checkConstant(InputWeights + gate, {cells, input[2]})) ||
        failed(checkConstant(RecurrentWeights + gate, {cells, outputs})) ||
        failed(checkConstant(Biases + gate, cells)))
      return failure();
  }
  for (Input peephole : {InputPeephole, ForgetPeephole, OutputPeephole})
    if (failed(checkConstant(peephole, cells, /*isOptional=*/true)))
      return failure();
  if (int64_t steps = input[options.time_major() ? 0 : 1];
      steps > kMaxFloatLstmSteps)
    return op.emitLimit() << "it has " << steps << " steps, but at most "
                          << kMaxFloatLstmSteps << " can be unrolled";
  if (ActivationFunctionType kind = options.fused_activation_function();
      kind > ActivationFunctionType::TANH ||
      kind < ActivationFunctionType::NONE)
    return op.emitLimit() << "the activation " << int(kind)
                          << " is not supported";
  return success(
      succeeded(checkConstant(ProjectionWeights, {outputs, cells},
                              /*isOptional=*/true)) &&
      succeeded(checkConstant(ProjectionBias, outputs, /*isOptional=*/true)) &&
      succeeded(op.checkOutputShape({input[0], input[1], outputs})));
}

State *LstmBuilder::getState(Input index, int64_t batch, int64_t size) {
  const GraphTensor &tensor = op.getInput(index);
  if (tensor.type == ElementType::Float32)
    if (State &state = op.graph.getState(tensor);
        llvm::product_of(getShape(state.value)) == batch * size)
      return &state;
  op.emitError() << "tensor " << tensor.label << " is "
                 << formatType(tensor.type, tensor.shape) << ", expected "
                 << formatType(ElementType::Float32, {batch, size});
  return nullptr;
}

/// The constants of all gates, one after the other.
Value LstmBuilder::stack(Input first, ArrayRef<int64_t> rowShape) {
  std::vector<float> values;
  for (int64_t gate = firstGate; gate < NumGates; ++gate)
    llvm::append_range(values, op.getInput(first + gate).readFloats());
  SmallVector<int64_t> shape = {(NumGates - firstGate) * cells};
  llvm::append_range(shape, rowShape);
  return builder.floats(shape, values);
}

Value LstmBuilder::project(Value input, Value weights, Value bias) {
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

Value LstmBuilder::activate(Value value) {
  ActivationFunctionType kind = options.fused_activation_function();
  if (kind == ActivationFunctionType::TANH)
    return builder.unary<tosa::TanhOp>(value);
  return op.activate(value, kind).value_or(value);
}

Value LstmBuilder::clip(Value value, float limit) {
  return limit > 0 ? builder.clampFloat(value, -limit, limit) : value;
}

/// Updates the state from the gates' weighted sums.
void LstmBuilder::step(Value sums) {
  auto getSum = [&](Gate gate) {
    return builder.sliceAxis(sums, 3, (gate - firstGate) * cells, cells);
  };
  auto getGate = [&](Gate gate, Input peephole) {
    Value sum = getSum(gate);
    if (op.hasInput(peephole))
      sum = builder.binary<tosa::AddOp>(
          sum, builder.multiply(cell, op.getValueOfRank(peephole, 4)));
    return builder.unary<tosa::SigmoidOp>(sum);
  };
  bool isCoupled = firstGate != InputGate;
  Value forget = getGate(ForgetGate, ForgetPeephole);
  Value admit =
      isCoupled ? builder.binary<tosa::SubOp>(builder.splat(1, forget), forget)
                : getGate(InputGate, InputPeephole);
  Value next = builder.multiply(admit, activate(getSum(CellGate)));
  next = builder.binary<tosa::AddOp>(next, builder.multiply(forget, cell));
  cell = clip(next, options.cell_clip());

  Value emit = getGate(OutputGate, OutputPeephole);
  hidden = builder.multiply(emit, activate(cell));
  if (!op.hasInput(ProjectionWeights))
    return;
  Value weights = op.getValue(ProjectionWeights, {outputs, 1, 1, cells});
  Value bias =
      op.hasInput(ProjectionBias) ? op.getValue(ProjectionBias) : Value();
  hidden = clip(project(hidden, weights, bias), options.proj_clip());
}

LogicalResult LstmBuilder::build() {
  Value input = op.getValueOfRank(0, 4);
  Value weights = stack(InputWeights, {1, 1, getShape(input)[3]});
  Value recurrent = stack(RecurrentWeights, {1, 1, outputs});
  Value projected = project(input, weights, stack(Biases, {}));
  int64_t timeAxis = options.time_major() ? 1 : 2;
  SmallVector<int64_t> shape(getShape(input));
  shape[timeAxis] = 1;
  int64_t batch = shape[1] * shape[2];
  State *hiddenState = getState(HiddenState, batch, outputs);
  State *cellState = hiddenState ? getState(CellState, batch, cells) : nullptr;
  if (!cellState)
    return failure();
  hidden =
      builder.reshape(hiddenState->value, {1, shape[1], shape[2], outputs});
  cell = builder.reshape(cellState->value, {1, shape[1], shape[2], cells});
  SmallVector<Value> results;
  for (int64_t time = 0; time < getShape(input)[timeAxis]; ++time) {
    Value sums = builder.sliceAxis(projected, timeAxis, time, 1);
    step(builder.binary<tosa::AddOp>(project(hidden, recurrent), sums));
    results.push_back(hidden);
  }
  hiddenState->value = builder.reshape(hidden, hiddenState->info.shape);
  cellState->value = builder.reshape(cell, cellState->info.shape);
  return op.finish(builder.concatenate(results, timeAxis), op.output.shape);
}

LogicalResult tflite::importSequenceLstm(OperatorImporter &op) {
  const auto *options = op.getOptions<UnidirectionalSequenceLSTMOptions>();
  if (!options)
    return failure();
  LstmBuilder lstm(op, *options);
  return failed(lstm.check()) ? failure() : lstm.build();
}
