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

/// The Q0 exponentials of the distances -255 to 0, in steps of `step`.
static SmallVector<int32_t> getExpTable(double step) {
  // The reference scales a distance to Q5, and drops those that might not fit.
  constexpr int fractionBits = 26;
  int leftShift = 0;
  double fraction = std::frexp(
      std::min<double>(std::ldexp(step, fractionBits), INT32_MAX), &leftShift);
  FixedPointScale scale = *quantizeScale(fraction);
  leftShift += 31 - std::exchange(scale.shift, 31);
  int radius = (31 << fractionBits) >> leftShift;

  SmallVector<int32_t> table;
  for (int distance = -UINT8_MAX; distance <= 0; ++distance)
    table.push_back(distance < -radius ? 0
                                       : expOfNegative(scaleRoundingOnce(
                                             distance << leftShift, scale)));
  return table;
}

namespace {
class SoftmaxBuilder {
public:
  SoftmaxBuilder(TosaBuilder &builder, ArrayRef<int64_t> shape,
                 ArrayRef<int32_t> expTable)
      : builder(builder), shape(shape), expTable(expTable) {}

  /// The probabilities in units of 1/256, from 0 to 256.
  Value build(Value input);

private:
  Value getExponentials(Value input);
  Value getReciprocal(Value denominator);
  Value multiplyByReciprocal(Value exponentials, Value reciprocal);
  Value shiftToOutput(Value products, Value leadingZeros);

  Value constant(int32_t value) { return builder.scalar(value, shape.size()); }
  Value add(Value lhs, Value rhs) {
    return builder.binary<tosa::AddOp>(lhs, rhs);
  }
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

Value SoftmaxBuilder::getExponentials(Value input) {
  // (input + 128) - (max - 127) is the distance plus 255.
  Value max = tosa::ReduceMaxOp::create(builder, input, shape.size() - 1);
  Value wideInput = builder.widen(input, INT8_MIN);
  Value index = subtract(wideInput, builder.widen(max, INT8_MAX));

  int64_t count = llvm::product_of(shape);
  Value table = builder.constant({1, std::ssize(expTable), 1}, expTable);
  Value entries = tosa::GatherOp::create(
      builder, RankedTensorType::get({1, count, 1}, builder.getI32Type()),
      table, builder.reshape(index, {1, count}));
  return builder.reshape(entries, shape);
}

/// The Q2 reciprocal of a Q0 in [1/2, 1), by Newton-Raphson. It is at most 2.
Value SoftmaxBuilder::getReciprocal(Value denominator) {
  auto q2 = [&](double value) {
    return constant(std::lround(std::ldexp(value, 29)));
  };
  Value slope = multiplyFractions(denominator, q2(-32.0 / 17));
  Value estimate = add(slope, q2(48.0 / 17));
  for (int step = 0; step < 3; ++step) {
    Value product = multiplyFractions(denominator, estimate);
    Value correction = multiplyFractions(estimate, subtract(q2(1), product));
    // From Q4 to Q2. A smaller shift above would keep bits that TFLite drops.
    estimate =
        add(estimate,
            builder.withoutOverflow(builder.multiply(correction, constant(4))));
  }
  return estimate;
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

  // This negates everything below 2^30, and turns 2^30 into 1 - 2^30.
  Value negated = multiplyFractions(reciprocal, constant(-INT32_MAX));
  return multiplyFractions(exponentials, subtract(reciprocal, negated));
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
  Value exponentials = getExponentials(input);
  Value sum = tosa::ReduceSumOp::create(
      builder, shiftRight(exponentials, constant(kSumIntegerBits)),
      shape.size() - 1);
  Value leadingZeros = tosa::ClzOp::create(builder, sum.getType(), sum);
  Value normalized =
      builder.withoutOverflow(builder.binary<tosa::LogicalLeftShiftOp>(
          sum, subtract(leadingZeros, constant(1))));
  Value products =
      multiplyByReciprocal(exponentials, getReciprocal(normalized));
  return shiftToOutput(products, leadingZeros);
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
  if (input.shape.back() > kMaxSoftmaxClasses)
    return op.emitLimit() << "tensor " << input.label << " has "
                          << input.shape.back() << " classes, but their sum "
                          << "may overflow with more than "
                          << kMaxSoftmaxClasses;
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
