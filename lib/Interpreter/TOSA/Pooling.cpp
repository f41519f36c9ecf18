//===- Pooling.cpp - Maxima and averages of windows -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Window.h"
#include "carina/Support/FixedPoint.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

/// Makes each element of the result from the inputs in its window.
template <typename OpTy>
static LogicalResult pool(const Evaluation &eval, OpTy op,
                          function_ref<int64_t(ArrayRef<int64_t>)> combine) {
  const Array &input = eval[0];
  int64_t depth = input.shape[3];
  SmallVector<int64_t> values;
  return slide(eval, {op.getKernel(), op.getStride(), {1, 1}, op.getPad()},
               depth, [&](ArrayRef<Tap> taps, MutableArrayRef<int64_t> pixel) {
                 for (auto [channel, element] : llvm::enumerate(pixel)) {
                   values.clear();
                   for (Tap tap : taps)
                     values.push_back(
                         input.elements[tap.inputPixel * depth + channel]);
                   element = combine(values);
                 }
               });
}

static LogicalResult poolMaximum(const Evaluation &eval, tosa::MaxPool2dOp op) {
  return pool(eval, op, [&, mode = op.getNanMode()](ArrayRef<int64_t> values) {
    double result = eval[0].toReal(values.front());
    for (int64_t value : values.drop_front())
      result = getExtremum<true>(result, eval[0].toReal(value), mode);
    return eval.result.fromReal(result);
  });
}

/// A little more than `1 / count`, so that halves round away from zero.
static FixedPointScale getReciprocal(int64_t count) {
  int bits = llvm::Log2_64_Ceil(count);
  return {static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count),
          30 + bits};
}

static LogicalResult poolAverage(const Evaluation &eval, tosa::AvgPool2dOp op) {
  if (eval[0].isFloat)
    return pool(eval, op, [&](ArrayRef<int64_t> values) {
      double sum = 0;
      for (int64_t value : values)
        sum += eval[0].toReal(value);
      return eval.result.fromReal(sum / static_cast<double>(values.size()));
    });
  int64_t inputZp = eval.getScalar(1), outputZp = eval.getScalar(2);
  return pool(eval, op, [&](ArrayRef<int64_t> values) {
    int64_t count = std::ssize(values);
    int64_t sum = llvm::sum_of(values) - count * inputZp;
    if (!llvm::isInt<32>(sum))
      return sum; // To be reported as an overflow.
    return std::clamp(scaleRoundingOnce(sum, getReciprocal(count)) + outputZp,
                      eval.result.getMin(), eval.result.getMax());
  });
}

Outcome carina::interpreter::evaluatePooling(const Evaluation &eval) {
  using namespace tosa;
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case([&](AvgPool2dOp op) { return poolAverage(eval, op); })
      .Case([&](MaxPool2dOp op) { return poolMaximum(eval, op); })
      .Default([](Operation *) { return std::nullopt; });
}
