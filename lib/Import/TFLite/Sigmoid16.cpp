//===- Sigmoid16.cpp - 16-bit LOGISTIC and TANH ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reference interpolates between 256 points of the logistic function, at
// the magnitude of the input, and mirrors the result. Its segments do not line
// up with those of a TOSA table, so each one's line is looked up instead.
//
//===----------------------------------------------------------------------===//

#include "Sigmoid16.h"
#include "../Int32Tensor.h"
#include "Operators.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static constexpr int kLastPoint = 255;

/// `logistic(index / 24) - 1/2` with 16 fraction bits. A point takes half the
/// error that the middle of its segment would have.
static int32_t getPoint(int index) {
  auto curve = [](double x) { return 65536 / (1 + std::exp(-x / 24)) - 32768; };
  if (index >= kLastPoint)
    return INT16_MAX;
  double error = curve(index + 0.5) - (curve(index) + curve(index + 1)) / 2;
  return static_cast<int32_t>(std::lround(curve(index) + error / 2));
}

Value tflite::applySigmoid16(TosaBuilder &builder, Sigmoid kind, Value input,
                             FixedPointScale scale) {
  // tanh(x) is 2 * logistic(2 * x) - 1.
  bool isTanh = kind == Sigmoid::Tanh;
  int segmentBits = isTanh ? 8 : 9;
  SmallVector<int32_t> slopes, intercepts;
  for (int index = 0; index <= kLastPoint; ++index) {
    slopes.push_back(getPoint(index + 1) - getPoint(index));
    intercepts.push_back((getPoint(index) - index * slopes.back())
                         << segmentBits);
  }
  if (!isTanh)
    intercepts.back() = (INT16_MAX - 1) << segmentBits;

  Int32Tensor x(builder, builder.rescale(input, builder.getI32Type(), scale, 0,
                                         0, tosa::RoundingMode::SINGLE_ROUND));
  Int32Tensor magnitude = x.abs().atMost(kLastPoint << segmentBits);
  Value segment = magnitude >> segmentBits;
  auto lookUp = [&](ArrayRef<int32_t> table) {
    Value entries = builder.constant<int32_t>(std::ssize(table), table);
    return builder.reshape(builder.take(entries, 0, segment), getShape(input));
  };
  Int32Tensor line = magnitude * lookUp(slopes);
  line = (line + lookUp(intercepts)).shiftRounding(isTanh ? 8 : 10);
  Int32Tensor result = line * builder.widen(builder.clamp(input, -1, 1), 0);
  return builder.narrow(isTanh ? result : result + (1 << 14),
                        builder.getI16Type());
}

static LogicalResult importSigmoid16(OperatorImporter &op, Sigmoid kind) {
  if (op.output.getScaleExponent() != -15)
    return op.emitLimit() << "tensor " << op.output.label
                          << " must have the scale 1/32768";
  const GraphTensor &input = op.getInput(0);
  // The reference truncates the factor to 15 bits.
  double factor = double{input.getScale()} * 12288;
  if (factor > INT16_MAX)
    return op.emitLimit() << "tensor " << input.label << " has the scale "
                          << input.getScale() << ", expected less than 8/3";
  int shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift <= 30; ++shift)
    factor *= 2;
  FixedPointScale scale{static_cast<int32_t>(factor) << 16, shift + 16};
  if (int exponent = input.getScaleExponent().value_or(0);
      exponent == -12 || (exponent == -11 && kind == Sigmoid::Tanh))
    scale = getSigmoidScale(exponent);
  return op.finish(applySigmoid16(op.builder, kind, op.getValue(0), scale));
}

LogicalResult tflite::importLogistic16(OperatorImporter &op) {
  return importSigmoid16(op, Sigmoid::Logistic);
}

LogicalResult tflite::importTanh16(OperatorImporter &op) {
  return importSigmoid16(op, Sigmoid::Tanh);
}
