//===- Quotients.cpp - Quantised operators that divide --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FixedPointMath.h"
#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The distances of an input from its zero point.
static Int32Tensor getSteps(OperatorImporter &op, size_t index) {
  return {op.builder,
          op.builder.widen(op.getValueOfRank(index, op.output.getRank()),
                           op.getInput(index).getZeroPoint())};
}

LogicalResult tflite::importQuantizedL2Normalization(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.resolveAxis(-1);
  const GraphTensor &input = op.getInput(0), &output = op.output;
  if (failed(axis) || failed(op.checkOutputShape(input.shape)))
    return failure();
  if (output.getBits() != 8 || output.getScale() != 1.0f / 128 ||
      output.getZeroPoint() != 0)
    return op.emitLimit() << "tensor " << output.label
                          << " must have 8 bits that stand for -1 to 127/128";
  if (input.shape.back() > kMaxNormalizedValues)
    return op.emitLimit() << "it normalises " << input.shape.back()
                          << " values, but at most " << kMaxNormalizedValues
                          << " are allowed";
  TosaBuilder &builder = op.builder;
  Int32Tensor x = getSteps(op, 0), sum = x * x;
  if (input.shape.back() > 1)
    sum = {builder, tosa::ReduceSumOp::create(builder, sum, *axis)};
  // The sum times 4^pairs has 28 or 29 bits.
  sum = sum.atLeast(1);
  Int32Tensor pairs = (sum.countLeadingZeros() - 3) >> 1;
  Int32Tensor factor = getInverseRoot(sum << (pairs * 2));
  // The result is x * factor / 2^(31 + 4 - pairs). The kernels for int8 and
  // uint8 differ in how much of that shift comes before the first rounding.
  Int32Tensor left = (pairs - 4).atLeast(input.isUnsigned() ? 7 : 0);
  Int32Tensor right = left - (pairs - 4);
  Int32Tensor result =
      shiftSymmetrically((x << left).multiplyAndShift(factor, 31), right);
  return op.finish(builder.narrow(result, op.getElementType()));
}

/// Both operands are shifted to fill 32 bits. A divisor of 0, for which the
/// reference fails, counts as one step.
LogicalResult tflite::importQuantizedDiv(OperatorImporter &op) {
  const auto *options = op.getOptions<DivOptions>();
  if (!options || failed(op.checkBroadcast()))
    return failure();
  // The reference works this out in single precision.
  float factor = op.getInput(0).getScale() /
                 (op.getInput(1).getScale() * op.output.getScale());
  FailureOr<FixedPointScale> scale = op.quantize(factor);
  if (failed(scale))
    return failure();
  if (int bits = op.output.getBits(); scale->shift < bits + 1)
    return op.emitLimit() << "the scales of its inputs and of tensor "
                          << op.output.label << " call for a factor of "
                          << factor << ", which is 2^" << 30 - bits
                          << " or more";
  Int32Tensor x = getSteps(op, 0), y = getSteps(op, 1);
  x = x * (y.atMost(0).atLeast(-1) * 2 + 1);
  y = y.abs().atLeast(1);
  Int32Tensor room = x.atLeast(x.subtractFrom(-1)).countLeadingZeros() - 1;
  Int32Tensor divisorRoom = y.countLeadingZeros() - 1;
  Int32Tensor reciprocal = doubleSaturating(getReciprocal(y << divisorRoom));
  Int32Tensor quotient = (x << room)
                             .multiplyAndShift(reciprocal, 31)
                             .multiplyAndShift(scale->multiplier, 31);
  Int32Tensor shift = room - divisorRoom + (scale->shift - 1);
  // A shift by more than 31 leaves nothing.
  quotient = quotient * shift.subtractFrom(32).atLeast(0).atMost(1);
  Int32Tensor steps = shiftSymmetrically(quotient, shift.atMost(31));
  // A rescale by 1 takes only 30 bits.
  steps = steps.atLeast(-(1 << 17)).atMost(1 << 17);
  return op.finish(
      op.builder.narrow(steps, op.getElementType(), op.output.getZeroPoint()),
      op.output.shape, options->fused_activation_function());
}
