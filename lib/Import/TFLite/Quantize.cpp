//===- Quantize.cpp - Changes of quantisation -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Tables.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static LogicalResult checkQuantized(OperatorImporter &op,
                                    const GraphTensor &tensor) {
  if (!tensor.isNarrow() && tensor.type != ElementType::Int32)
    return op.emitLimit() << "tensor " << tensor.label << " is "
                          << getElementTypeName(tensor.type)
                          << ", expected int8, uint8, int16 or int32";
  if (tensor.scales.size() != 1 || (tensor.getScale() == 0 && !tensor.isZero()))
    return op.emitError() << "tensor " << tensor.label
                          << " must have one positive scale";
  if (tensor.getBits() > 8 && tensor.getZeroPoint() != 0)
    return op.emitLimit() << "tensor " << tensor.label << " is "
                          << getElementTypeName(tensor.type)
                          << " with the zero point " << tensor.getZeroPoint()
                          << ", expected 0";
  return success();
}

static int64_t quantizeFloat(const GraphTensor &tensor, float x) {
  return tensor.encode(std::round(x / tensor.getScale()));
}

/// The least float that is quantised to more than `stored`.
static float getThreshold(const GraphTensor &tensor, int64_t stored) {
  float x = (static_cast<float>(stored - tensor.getZeroPoint()) + 0.5f) *
            tensor.getScale();
  while (quantizeFloat(tensor, x) > stored)
    x = std::nextafter(x, -INFINITY);
  while (quantizeFloat(tensor, x) <= stored)
    x = std::nextafter(x, INFINITY);
  return x;
}

/// TOSA has no division, and multiplying by the reciprocal rounds differently.
/// That leaves two candidates, and the threshold between them decides.
static LogicalResult importFloatQuantize(OperatorImporter &op) {
  TosaBuilder &builder = op.builder;
  const GraphTensor &output = op.output;
  float gain = 1 / output.getScale();
  if (!std::isnormal(gain) || !output.isNarrow())
    return op.emitLimit() << "floats cannot be quantised to "
                          << getElementTypeName(output.type)
                          << " with the scale " << output.getScale();
  std::vector<float> thresholds;
  for (int64_t stored = output.getMin(); stored < output.getMax(); ++stored)
    thresholds.push_back(getThreshold(output, stored));

  // These count from the least stored value.
  auto add = [&](Value value, int64_t addend) {
    return builder.binary<tosa::AddOp>(
        value, builder.splat(static_cast<float>(addend), value));
  };
  Value x = op.getValue(0);
  Value lower = builder.unary<tosa::FloorOp>(builder.scale(x, gain));
  lower =
      builder.clampFloat(add(lower, output.getZeroPoint() - output.getMin()), 0,
                         static_cast<float>(thresholds.size() - 1));
  Value index = builder.convert(lower, builder.getI32Type());
  Value threshold = builder.take(
      builder.floats(std::ssize(thresholds), thresholds), 0, index);
  Value isUpper = builder.compare<tosa::GreaterEqualOp>(
      x, builder.reshape(threshold, getShape(x)));
  lower = add(lower, output.getMin());
  return op.finish(builder.convert(
      builder.select(isUpper, add(lower, 1), lower), op.getElementType()));
}

LogicalResult tflite::importQuantize(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0), &output = op.output;
  if (failed(checkQuantized(op, output)))
    return failure();
  if (const GraphTensor *argument = input.argument;
      argument && output.getBits() == 8)
    return op.finish(
        lookUp(op.builder, op.graph.getSignedValue(*argument, input.shape),
               [&](int32_t stored) {
                 return quantizeFloat(output, input.results[stored - INT8_MIN]);
               }));
  if (input.type == ElementType::Float32)
    return importFloatQuantize(op);
  if (failed(checkQuantized(op, input)))
    return failure();
  FailureOr<FixedPointScale> scale =
      op.quantize(double{input.getScale()} / output.getScale());
  if (failed(scale))
    return failure();
  Value value = op.getValue(0);
  if (input.getBits() != output.getBits() ||
      input.getScale() != output.getScale() ||
      input.getZeroPoint() != output.getZeroPoint())
    value = op.requantize(value, *scale, input.getZeroPoint());
  return op.finish(value);
}

LogicalResult tflite::importDequantize(OperatorImporter &op) {
  TosaBuilder &builder = op.builder;
  const GraphTensor &input = op.getInput(0);
  Value steps = builder.convert(op.getValue(0), op.getElementType());
  if (int64_t zeroPoint = input.getZeroPoint())
    steps = builder.binary<tosa::SubOp>(
        steps, builder.splat(static_cast<float>(zeroPoint), steps));
  return op.finish(builder.scale(steps, input.getScale()));
}

FailureOr<Value> tflite::getJoinedValue(OperatorImporter &op, size_t index,
                                        ArrayRef<int64_t> shape) {
  const GraphTensor &input = op.getInput(index), &output = op.output;
  Value value = op.getValue(index, shape);
  if (!input.isNarrow() || input.scales.empty() || output.scales.empty() ||
      input.isQuantizedLike(output))
    return value;
  if (failed(checkQuantized(op, input)) || failed(checkQuantized(op, output)))
    return failure();
  FailureOr<FixedPointScale> scale =
      op.quantize(double{input.getScale()} / output.getScale());
  if (failed(scale))
    return failure();

  // The reference converts uint8 in floats, and refuses the other types.
  float factor = input.getScale() * (1 / output.getScale());
  float offset = static_cast<float>(-input.zeroPoints[0]) * factor;
  auto convert = [&](int32_t stored) {
    float product = static_cast<float>(stored - INT8_MIN) * factor;
    return output.encode(std::round(product + offset));
  };
  auto differs = [&](int32_t stored) {
    auto steps = static_cast<int32_t>(stored - input.getZeroPoint());
    return convert(stored) !=
           output.encode(static_cast<double>(scaleRoundingOnce(steps, *scale)));
  };
  if (input.isUnsigned() &&
      llvm::any_of(llvm::seq_inclusive(INT8_MIN, INT8_MAX), differs))
    return lookUp(op.builder, value, convert);
  return op.builder.rescale(value, op.getElementType(), *scale,
                            input.getZeroPoint(), output.getZeroPoint(),
                            tosa::RoundingMode::SINGLE_ROUND);
}
