//===- Activations.cpp - Clamps and tables --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static LogicalResult importClamp(OperatorImporter &op,
                                 ActivationFunctionType activation) {
  const GraphTensor &input = op.getInput(0);
  Value value = op.getValue(0);
  if (input.getScale() != op.output.getScale() ||
      input.getZeroPoint() != op.output.getZeroPoint()) {
    // The reference divides in single precision.
    FailureOr<FixedPointScale> scale =
        op.quantize(input.getScale() / op.output.getScale());
    if (failed(scale))
      return failure();
    value = op.requantize(value, *scale, input.getZeroPoint());
  }
  return op.finish(value, input.shape, activation);
}

LogicalResult tflite::importRelu(OperatorImporter &op) {
  return importClamp(op, ActivationFunctionType::RELU);
}

LogicalResult tflite::importRelu6(OperatorImporter &op) {
  return importClamp(op, ActivationFunctionType::RELU6);
}

LogicalResult tflite::importReluN1To1(OperatorImporter &op) {
  return importClamp(op, ActivationFunctionType::RELU_N1_TO_1);
}

/// Tabulates `function` in single precision, as the reference does.
static LogicalResult importTable(OperatorImporter &op,
                                 float (*function)(float)) {
  const GraphTensor &input = op.getInput(0);
  float inverseScale = 1 / op.output.getScale();
  if (failed(op.quantize(inverseScale)))
    return failure();
  SmallVector<int8_t, 256> entries;
  for (int value = INT8_MIN; value <= INT8_MAX; ++value) {
    float real = function(input.getScale() * (value - input.getZeroPoint()));
    float entry = std::round(real * inverseScale) + op.output.getZeroPoint();
    entries.push_back(
        static_cast<int8_t>(std::clamp<float>(entry, INT8_MIN, INT8_MAX)));
  }
  Value value = op.getValue(0);
  Value table = op.builder.constant<int8_t>(std::ssize(entries), entries);
  return op.finish(
      tosa::TableOp::create(op.builder, value.getType(), value, table),
      input.shape);
}

LogicalResult tflite::importLogistic(OperatorImporter &op) {
  return importTable(op, [](float x) { return 1 / (1 + std::exp(-x)); });
}

LogicalResult tflite::importTanh(OperatorImporter &op) {
  return importTable(op, [](float x) { return std::tanh(x); });
}
