//===- Functions.cpp - Quantised functions of one value -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Int32Tensor.h"
#include "Tables.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static LogicalResult importTable(OperatorImporter &op,
                                 const RealFunction &function) {
  float inputScale = op.getInput(0).getScale(),
        outputScale = op.output.getScale();
  if (op.output.getBits() == 8)
    return finishAsTable(op, [&, gain = 1 / outputScale](int32_t x) {
      return std::round(function(inputScale * static_cast<float>(x)) * gain);
    });
  return op.finish(
      interpolate(op.builder, op.getValue(0),
                  samplePoints(function, inputScale, 0, outputScale)));
}

/// The reference tabulates these in both widths.
template <BuiltinOperator code>
static LogicalResult importTabulated(OperatorImporter &op) {
  return importTable(op, getRealFunction(op.getOperator(), code));
}

/// For these it has no 16-bit kernel, and for most no 8-bit kernel either. So
/// each value gets what the float kernel would give, and none is interpolated.
template <BuiltinOperator code>
static LogicalResult importFunction(OperatorImporter &op) {
  if (op.output.getBits() == 8)
    return importTabulated<code>(op);
  RealFunction function = getRealFunction(op.getOperator(), code);
  SmallVector<int16_t, 0> results;
  for (int32_t x : llvm::seq_inclusive(INT16_MIN, INT16_MAX))
    results.push_back(static_cast<int16_t>(op.output.encode(
        std::round(function(op.getInput(0).getScale() * static_cast<float>(x)) /
                   op.output.getScale()))));
  TosaBuilder &builder = op.builder;
  Value table = builder.constant(
      RankedTensorType::get(std::ssize(results), builder.getI16Type()),
      ArrayRef(reinterpret_cast<const uint8_t *>(results.data()),
               results.size_in_bytes()));
  Value index =
      Int32Tensor(builder, builder.widen(op.getValue(0), 0)) - INT16_MIN;
  return op.finish(builder.take(table, 0, index), op.getInput(0).shape);
}

template <BuiltinOperator code, LogicalResult (*import16)(OperatorImporter &)>
static LogicalResult importSigmoid(OperatorImporter &op) {
  return op.output.getBits() == 16 ? import16(op) : importTabulated<code>(op);
}

static LogicalResult importLog(OperatorImporter &op) {
  float least =
      static_cast<float>(op.output.getMin() - op.output.getZeroPoint()) *
      op.output.getScale();
  return importTable(op, [&](float x) { return x > 0 ? std::log(x) : least; });
}

static int64_t multiplyFractions(int64_t lhs, int64_t rhs, int bits) {
  return roundingShiftRight(lhs * rhs, bits);
}

/// `2^20 / sqrt(x)` for a small positive number, by Newton-Raphson with 28
/// fraction bits, as the reference rounds it.
static int32_t getInverseRoot(int32_t x) {
  constexpr int resultBits = 20;
  constexpr int64_t one = 1 << 28;
  if (x == 1)
    return 1 << resultBits;
  // x * 4^pairs / 2^29 is in [1/4, 1).
  int pairs = (28 - static_cast<int>(llvm::Log2_32(x))) / 2;
  int64_t half = int64_t{x} << (2 * pairs - 2), root = one;
  auto multiply = [](int64_t lhs, int64_t rhs) {
    return multiplyFractions(lhs, rhs, 31);
  };
  for (int step = 0; step < 5; ++step) {
    int64_t cube =
        std::min<int64_t>(multiply(multiply(root, root), root) * 64, INT32_MAX);
    root = (multiply(one * 3 / 2, root) - multiply(half, cube)) * 8;
  }
  root = multiply(root, std::llround(std::ldexp(std::sqrt(0.5), 31)));
  return static_cast<int32_t>(
      roundingShiftRight(root, 42 - resultBits - pairs));
}

static LogicalResult importRsqrt(OperatorImporter &op) {
  float outputScale = op.output.getScale();
  if (op.output.getBits() == 16)
    return importTable(op, [&](float x) {
      return x > 0 ? 1 / std::sqrt(x) : INT16_MAX * outputScale;
    });
  FailureOr<FixedPointScale> scale = op.quantize(
      0x1p-20 / (std::sqrt(op.getInput(0).getScale()) * outputScale));
  if (failed(scale))
    return failure();
  return finishAsTable(op, [&](int32_t x) {
    return x > 0 ? static_cast<double>(
                       scaleRoundingTwice(getInverseRoot(x), *scale))
                 : INFINITY;
  });
}

static int64_t saturate16(int64_t value) {
  return std::clamp<int64_t>(value, INT16_MIN, INT16_MAX);
}

/// `value / 2^shift`, with halves away from zero.
static int64_t shiftSymmetrically(int64_t value, int shift) {
  int64_t magnitude = roundingShiftRight(std::abs(value), shift);
  return value < 0 ? -magnitude : magnitude;
}

/// The reference works in 16-bit fixed point, on an input with 7 more bits.
static LogicalResult importHardSwish(OperatorImporter &op) {
  if (op.output.getBits() == 16)
    return importFunction<BuiltinOperator::HARD_SWISH>(op);
  float fineScale = op.getInput(0).getScale() / 128;
  FailureOr<FixedPointScale> toOutput =
      op.quantize(fineScale / op.output.getScale());
  if (failed(toOutput))
    return failure();
  FailureOr<FixedPointScale> toGate = op.quantize(fineScale / (3.0f / 32768));
  if (failed(toGate))
    return failure();
  if (toOutput->shift < 31)
    return op.emitLimit() << "the scale of tensor " << op.output.label
                          << " must be more than 1/128 of its input's";
  auto multiply = [](int64_t value, FixedPointScale scale) {
    return multiplyFractions(
        value, saturate16(roundingShiftRight(scale.multiplier, 16)), 15);
  };
  return finishAsTable(op, [&](int32_t x) {
    // The gate goes from -1 at -3 to 1 at 3, and is then moved to [0, 1].
    int64_t fine = int64_t{x} * 128, gate = 0;
    if (int left = 31 - toGate->shift; left > 0)
      gate = saturate16(2 * multiply(saturate16(fine << (left - 1)), *toGate));
    else
      gate = shiftSymmetrically(multiply(fine, *toGate), -left);
    int64_t product = ((gate + 32768) >> 1) * multiply(fine, *toOutput) / 32768;
    return static_cast<double>(
        shiftSymmetrically(product, toOutput->shift - 31));
  });
}

ArrayRef<OperatorRule> tflite::getFunctionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {CEIL, {Activation}, importFunction<CEIL>},
      {COS, {Activation}, importFunction<COS>},
      {ELU, {Activation}, importFunction<ELU>},
      {EXP, {Activation}, importTabulated<EXP>},
      {FLOOR, {Activation}, importFunction<FLOOR>},
      {GELU, {Activation}, importFunction<GELU>},
      {HARD_SWISH, {Activation}, importHardSwish},
      {LOG, {Activation}, importLog},
      {LOGISTIC, {Activation}, importSigmoid<LOGISTIC, importLogistic16>},
      {ROUND, {Activation}, importFunction<ROUND>},
      {RSQRT, {Activation}, importRsqrt},
      {SIGN, {Activation}, importFunction<SIGN>},
      {SIN, {Activation}, importFunction<SIN>},
      {SQRT, {Activation}, importFunction<SQRT>},
      {SQUARE, {Activation}, importFunction<SQUARE>},
      {TANH, {Activation}, importSigmoid<TANH, importTanh16>},
  };
  return rules;
}
