//===- Softmax16.cpp - 16-bit SOFTMAX -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The reference interpolates in two tables: the exponential on [-10, 0], and
// 1 / (1 + x) on [0, 1] for the normalised sum of a row.
//
//===----------------------------------------------------------------------===//

#include "../Int32Tensor.h"
#include "Overflow.h"
#include "Tables.h"
#include "carina/Dialect/Tosa/Ranges.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

LogicalResult tflite::importSoftmax16(OperatorImporter &op, double step) {
  constexpr double range = UINT16_MAX;
  const GraphTensor &input = op.getInput(0);
  if (input.shape.back() > kMaxSoftmax16Classes)
    return op.emitLimit() << "tensor " << input.label << " has "
                          << input.shape.back() << " classes, but their sum "
                          << "may overflow with more than "
                          << kMaxSoftmax16Classes;
  if (std::abs(op.output.getScale() * 32768 - 1) > 0.001)
    return op.emitError() << "tensor " << op.output.label
                          << " must have the scale 1/32768";
  // For this type the reference multiplies beta and the scale as floats.
  FailureOr<FixedPointScale> scale =
      op.quantize(static_cast<float>(step) / (10.0 / range));
  if (failed(scale))
    return failure();

  TosaBuilder &builder = op.builder;
  Type i16 = builder.getI16Type();
  auto apply = [&](const std::function<double(double)> &function, double width,
                   int32_t zero, Int32Tensor x) {
    Value result =
        interpolate(builder, builder.narrow(x, i16),
                    samplePoints(function, width / range, zero, 2 / range));
    return Int32Tensor(builder, builder.widen(result, 0));
  };
  Value values = op.getValue(0);
  int64_t axis = input.getRank() - 1;
  Int32Tensor max(
      builder,
      builder.widen(tosa::ReduceMaxOp::create(builder, values, axis), 0));
  Int32Tensor distance = Int32Tensor(builder, builder.widen(values, 0)) - max;
  distance = {builder,
              rescaleWrapping(builder, distance, builder.getI32Type(), *scale)};
  // A rescale by 1 takes only 30 bits.
  if (!getRange(distance).fits(29))
    distance = distance.atLeast(-UINT16_MAX).atMost(0);
  Int32Tensor powers = apply([](double x) { return std::exp(x); }, 10,
                             INT16_MAX, distance + INT16_MAX);

  Int32Tensor sum(builder,
                  tosa::ReduceSumOp::create(builder, Value(powers), axis));
  Int32Tensor zeros(builder, builder.unary<tosa::ClzOp>(sum));
  // From [2^16, 2^17] to the range of 16 bits.
  Int32Tensor mantissa = (sum << (zeros - 1)).shiftRounding(14) - (3 << 15);
  Int32Tensor reciprocal =
      apply([](double x) { return 1 / (1 + x); }, 1, INT16_MIN, mantissa);
  Int32Tensor products = powers * reciprocal;
  return op.finish(
      builder.narrow(products.shiftRounding(zeros.subtractFrom(31)), i16));
}
