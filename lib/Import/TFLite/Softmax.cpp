//===- Softmax.cpp - SOFTMAX in integers ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reference looks at each value's distance from its row's maximum, takes
// the exponential in fixed point, and multiplies by the reciprocal of the row's
// sum. Every rounding of it is kept here, in operations that an NPU has.
// "Qn" is a 32-bit number with n integer bits and 31 - n fraction bits.
//
//===----------------------------------------------------------------------===//

#include "FixedPointMath.h"
#include "Operators.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The sum of a row's exponentials is Q12, and each of them is at most 1.
static constexpr int kSumIntegerBits = 12;
static_assert(kMaxSoftmaxClasses < 1 << kSumIntegerBits);

/// A Q0 product becomes an 8-bit output by this right shift, less the leading
/// zeros of the sum.
static constexpr int kOutputShift = kSumIntegerBits + 31 - 8;

/// With this many classes that shift can exceed 31.
static constexpr int64_t kManyClasses = 512;

/// The Q5 values of the distances -255 to 0, in steps of `step`.
static SmallVector<std::optional<int32_t>> scaleDistances(double step) {
  // The reference scales a distance to Q5, and drops those that might not fit.
  constexpr int fractionBits = 26;
  int leftShift = 0;
  double fraction = std::frexp(
      std::min<double>(std::ldexp(step, fractionBits), INT32_MAX), &leftShift);
  FixedPointScale scale = *quantizeScale(fraction);
  leftShift += 31 - std::exchange(scale.shift, 31);
  int radius = (31 << fractionBits) >> leftShift;

  SmallVector<std::optional<int32_t>> values(UINT8_MAX + 1);
  for (int distance = std::max(-UINT8_MAX, -radius); distance <= 0; ++distance)
    values[distance + UINT8_MAX] =
        scaleRoundingOnce(distance << leftShift, scale);
  return values;
}

/// Their Q0 exponentials.
static SmallVector<int32_t> getExpTable(double step) {
  return llvm::map_to_vector(scaleDistances(step), [](auto value) {
    return value ? expOfNegative(*value) : 0;
  });
}

namespace {
class SoftmaxBuilder {
public:
  SoftmaxBuilder(TosaBuilder &builder, ArrayRef<int64_t> shape,
                 ArrayRef<int32_t> expTable)
      : builder(builder), shape(shape), expTable(expTable) {}

  /// The probabilities in units of 1/256, from 0 to 256.
  Value build(Value input);

  /// Their logarithms in units of 1/16, given the Q5 value of each distance.
  Value buildLogarithms(Value input, ArrayRef<int32_t> distances);

private:
  Value getIndices(Value input);
  Value lookUp(ArrayRef<int32_t> table, Value indices);
  Value sumRows(Value exponentials);
  Value multiplyByReciprocal(Value exponentials, Value reciprocal);
  Value shiftToOutput(Value products, Value leadingZeros);

  Value constant(int32_t value) { return builder.scalar(value, shape.size()); }
  Value subtract(Value lhs, Value rhs) {
    return builder.binary<tosa::SubOp>(lhs, rhs);
  }
  Value multiplyFractions(Value lhs, Value rhs) {
    return builder.multiply(lhs, rhs, 31);
  }
  Value shiftRight(Value value, Value amount) {
    return builder.binary<tosa::ArithmeticRightShiftOp>(value, amount,
                                                        /*round=*/true);
  }

  TosaBuilder &builder;
  ArrayRef<int64_t> shape;
  ArrayRef<int32_t> expTable;
};
} // namespace

Value SoftmaxBuilder::getIndices(Value input) {
  // (input + 128) - (max - 127) is the distance plus 255.
  Value max = tosa::ReduceMaxOp::create(builder, input, shape.size() - 1);
  Value wideInput = builder.widen(input, INT8_MIN);
  return subtract(wideInput, builder.widen(max, INT8_MAX));
}

Value SoftmaxBuilder::lookUp(ArrayRef<int32_t> table, Value indices) {
  int64_t count = llvm::product_of(shape);
  Value values = builder.constant({1, std::ssize(table), 1}, table);
  Value entries = tosa::GatherOp::create(
      builder, RankedTensorType::get({1, count, 1}, builder.getI32Type()),
      values, builder.reshape(indices, {1, count}));
  return builder.reshape(entries, shape);
}

Value SoftmaxBuilder::sumRows(Value exponentials) {
  return tosa::ReduceSumOp::create(
      builder, shiftRight(exponentials, constant(kSumIntegerBits)),
      shape.size() - 1);
}

/// The reference doubles the reciprocal first, which saturates at 2^31 - 1 if
/// the sum is a power of two. That takes 1 off the products above 2^30.
Value SoftmaxBuilder::multiplyByReciprocal(Value exponentials,
                                           Value reciprocal) {
  // The 1 shows only in a product that the last shift finds exactly half way.
  constexpr int32_t smallestHalf = 1 << (kOutputShift - kSumIntegerBits - 1);
  if (llvm::none_of(expTable, [](int32_t entry) {
        return entry > 1 << 30 && entry % smallestHalf == 0;
      }))
    return builder.multiply(exponentials, reciprocal, 30);

  return multiplyFractions(exponentials,
                           doubleSaturating({builder, reciprocal}));
}

Value SoftmaxBuilder::shiftToOutput(Value products, Value leadingZeros) {
  if (shape.back() < kManyClasses)
    return shiftRight(products, subtract(constant(kOutputShift), leadingZeros));

  // Multiply by 2^(31 - shift) instead, or by 0 if the shift exceeds 31 and so
  // leaves nothing. 2^n - 1 rounds up to a power of two until it drops to 0.
  constexpr int bits = kSumIntegerBits + 1;
  Value amount = subtract(constant(bits), leadingZeros);
  Value factor =
      shiftRight(constant((1 << (bits + 31 - kOutputShift)) - 1), amount);
  return multiplyFractions(products, factor);
}

Value SoftmaxBuilder::build(Value input) {
  Value exponentials = lookUp(expTable, getIndices(input));
  Value sum = sumRows(exponentials);
  Value leadingZeros = tosa::ClzOp::create(builder, sum.getType(), sum);
  Value normalized =
      builder.withoutOverflow(builder.binary<tosa::LogicalLeftShiftOp>(
          sum, subtract(leadingZeros, constant(1))));
  Value products =
      multiplyByReciprocal(exponentials, getReciprocal({builder, normalized}));
  return shiftToOutput(products, leadingZeros);
}

Value SoftmaxBuilder::buildLogarithms(Value input,
                                      ArrayRef<int32_t> distances) {
  Value indices = getIndices(input);
  Int32Tensor logarithm =
      getLogarithm({builder, sumRows(lookUp(expTable, indices))});
  // The results are not positive, so 1 less rounds halves away from zero.
  Int32Tensor scaled(builder, lookUp(distances, indices));
  return (scaled - (logarithm + 1)).shiftRounding(26 - 4);
}

static LogicalResult checkClasses(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  if (input.shape.back() <= kMaxSoftmaxClasses)
    return success();
  return op.emitLimit() << "tensor " << input.label << " has "
                        << input.shape.back() << " classes, but their sum "
                        << "may overflow with more than " << kMaxSoftmaxClasses;
}

LogicalResult tflite::importQuantizedLogSoftmax(OperatorImporter &op) {
  if (failed(op.resolveAxis(-1)) || failed(checkClasses(op)))
    return failure();
  const GraphTensor &input = op.getInput(0), &output = op.output;
  if (output.getBits() != 8 || output.getScale() != 1.0f / 16 ||
      output.getZeroPoint() != INT8_MAX)
    return op.emitLimit() << "tensor " << output.label
                          << " must have 8 bits that stand for -255/16 to 0";
  double step = input.getScale();
  if (step <= 0x1p-26 || step >= 16)
    return op.emitLimit() << "the scale of tensor " << input.label << " is "
                          << step << ", expected one between 2^-26 and 16";
  // What is lower saturates anyway, and might overflow.
  constexpr int32_t least = -17 * (1 << 26);
  auto distances = llvm::map_to_vector(scaleDistances(step), [&](auto value) {
    return std::max(value.value_or(least), least);
  });
  SmallVector<int32_t> table = getExpTable(step);
  Value steps = SoftmaxBuilder(op.builder, input.shape, table)
                    .buildLogarithms(op.getValue(0), distances);
  return op.finish(op.builder.narrow(steps, op.getElementType(), INT8_MAX));
}

LogicalResult tflite::importSoftmax(OperatorImporter &op) {
  const auto *options = op.getOptions<SoftmaxOptions>();
  if (!options || failed(op.resolveAxis(-1)))
    return failure();
  const GraphTensor &input = op.getInput(0);
  if (!std::isfinite(options->beta()) || options->beta() < 0)
    return op.emitError() << "its beta is " << options->beta()
                          << ", expected a positive number";
  double step = double{options->beta()} * input.getScale();
  if (!(step > 0x1p-26))
    return op.emitLimit() << "beta times the scale of tensor " << input.label
                          << " is " << step << ", expected more than 2^-26";
  if (input.getBits() == 16)
    return importSoftmax16(op, step);
  if (failed(checkClasses(op)))
    return failure();
  // The reference allows the scale this much error, and then ignores it.
  if (op.output.getZeroPoint() != INT8_MIN ||
      std::abs(op.output.getScale() * 256 - 1) > 0.001)
    return op.emitError() << "tensor " << op.output.label
                          << " must have the scale 1/256 and the zero point "
                          << (op.output.isUnsigned() ? 0 : INT8_MIN);

  SmallVector<int32_t> table = getExpTable(step);
  Value probabilities =
      SoftmaxBuilder(op.builder, input.shape, table).build(op.getValue(0));
  return op.finish(op.builder.narrow(probabilities, op.getElementType(),
                                     op.output.getZeroPoint()),
                   input.shape);
}
