//===- Kernels.cpp - Convolutions, pools and matmul -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"
#include "carina/Support/FixedPoint.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

namespace {
/// One position of a kernel that lies inside the input. Both members count
/// pixels in row-major order.
struct Tap {
  int64_t inputPixel;
  int64_t kernelPixel;
};

/// Each member holds height and width; `pad` has two entries for each.
struct Window {
  ArrayRef<int64_t> kernel, stride, dilation, pad;
};
} // namespace

/// Calls `visit` for each pixel of the result, with its taps and its channels.
static LogicalResult
slide(const Evaluation &eval, Window window, int64_t depth,
      function_ref<void(ArrayRef<Tap>, MutableArrayRef<int64_t>)> visit) {
  for (ArrayRef<int64_t> sizes :
       {window.kernel, window.stride, window.dilation, window.pad})
    if (failed(eval.checkRange("window sizes", sizes, 0, INT32_MAX)))
      return failure();
  const Shape &in = eval[0].shape, &out = eval.result.shape;
  if (failed(eval.checkResultShape({in[0], out[1], out[2], depth})))
    return failure();

  // The pairs of input and kernel coordinates under one output coordinate.
  auto getOverlap = [&](int axis, int64_t position) {
    int64_t origin = position * window.stride[axis] - window.pad[2 * axis];
    int64_t dilation = window.dilation[axis];
    SmallVector<std::pair<int64_t, int64_t>, 8> overlap;
    for (int64_t k = origin < 0 ? llvm::divideCeil(-origin, dilation) : 0;
         k < window.kernel[axis] && origin + k * dilation < in[axis + 1]; ++k)
      overlap.emplace_back(origin + k * dilation, k);
    return overlap;
  };
  SmallVector<Tap> taps;
  int64_t *channels = eval.result.elements.data();
  for (int64_t row = 0; row < out[0] * out[1]; ++row) {
    int64_t batch = row / out[1];
    auto rows = getOverlap(0, row % out[1]);
    for (int64_t column = 0; column < out[2]; ++column, channels += depth) {
      auto columns = getOverlap(1, column);
      taps.clear();
      for (auto [y, ky] : rows)
        for (auto [x, kx] : columns)
          taps.push_back(
              {(batch * in[1] + y) * in[2] + x, ky * window.kernel[1] + kx});
      visit(taps, MutableArrayRef(channels, depth));
    }
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Sums of products
//===----------------------------------------------------------------------===//

namespace {
/// The two factors of a sum of products, less their zero points. They are held
/// in 16 bits, which compilers turn into fast vector code.
class Factors {
public:
  /// The zero points are the operands from `zeroPointIndex` on.
  static FailureOr<Factors> get(const Evaluation &eval, const Array &rhs,
                                size_t zeroPointIndex);

  int64_t dot(int64_t lhsStart, int64_t rhsStart, int64_t count) const;

  std::vector<int16_t> lhs, rhs;

private:
  /// So many products are sure to fit in 32 bits.
  int64_t safeCount = 1;
};
} // namespace

FailureOr<Factors> Factors::get(const Evaluation &eval, const Array &rhs,
                                size_t zeroPointIndex) {
  Factors factors;
  int64_t largestProduct = 1;
  for (auto [array, narrow] :
       {std::pair(&eval[0], &factors.lhs), {&rhs, &factors.rhs}}) {
    int64_t zeroPoint = eval.getScalar(zeroPointIndex++);
    if (array->bits > 16 || (array->bits > 8 && zeroPoint != 0))
      return eval.op->emitOpError() << "requires factors of 8 bits, or of 16 "
                                       "bits with the zero point 0";
    narrow->reserve(array->elements.size());
    for (int64_t value : array->elements)
      narrow->push_back(static_cast<int16_t>(value - zeroPoint));
    largestProduct *= array->bits > 8 ? -INT16_MIN : UINT8_MAX;
  }
  factors.safeCount = INT32_MAX / largestProduct;
  return factors;
}

int64_t Factors::dot(int64_t lhsStart, int64_t rhsStart, int64_t count) const {
  const int16_t *left = &lhs[lhsStart], *right = &rhs[rhsStart];
  int64_t sum = 0;
  for (int64_t index = 0; index < count;) {
    int32_t part = 0;
    for (int64_t end = std::min(count, index + safeCount); index < end; ++index)
      part += left[index] * right[index];
    sum += part;
  }
  return sum;
}

/// Slides the kernel of a convolution, and starts each sum with its bias.
template <typename OpTy>
static LogicalResult
convolve(const Evaluation &eval, OpTy op, ArrayRef<int64_t> kernel,
         int64_t depth,
         function_ref<void(const Factors &, Tap, MutableArrayRef<int64_t>)>
             accumulate) {
  ArrayRef<int64_t> bias = eval[2].elements;
  if (bias.size() != 1 && failed(eval.checkShape("bias", eval[2].shape, depth)))
    return failure();
  FailureOr<Factors> factors = Factors::get(eval, eval[1], 3);
  if (failed(factors))
    return failure();
  Window window{kernel, op.getStride(), op.getDilation(), op.getPad()};
  return slide(eval, window, depth,
               [&](ArrayRef<Tap> taps, MutableArrayRef<int64_t> sums) {
                 if (bias.size() == 1)
                   llvm::fill(sums, bias.front());
                 else
                   llvm::copy(bias, sums.begin());
                 for (Tap tap : taps)
                   accumulate(*factors, tap, sums);
               });
}

static LogicalResult convolve(const Evaluation &eval, tosa::Conv2DOp op) {
  const Shape &weights = eval[1].shape;
  int64_t depth = eval[0].shape[3], area = weights[1] * weights[2];
  if (failed(eval.checkShape("kernel", weights,
                             {weights[0], weights[1], weights[2], depth})))
    return failure();
  return convolve(
      eval, op, {weights[1], weights[2]}, weights[0],
      [&](const Factors &factors, Tap tap, MutableArrayRef<int64_t> sums) {
        for (auto [channel, sum] : llvm::enumerate(sums))
          sum += factors.dot(tap.inputPixel * depth,
                             (channel * area + tap.kernelPixel) * depth, depth);
      });
}

static LogicalResult convolve(const Evaluation &eval,
                              tosa::DepthwiseConv2DOp op) {
  const Shape &weights = eval[1].shape;
  int64_t depth = eval[0].shape[3], multiplier = weights[3];
  if (failed(eval.checkShape("kernel", weights,
                             {weights[0], weights[1], depth, multiplier})))
    return failure();
  return convolve(
      eval, op, {weights[0], weights[1]}, depth * multiplier,
      [&](const Factors &factors, Tap tap, MutableArrayRef<int64_t> sums) {
        const int16_t *input = &factors.lhs[tap.inputPixel * depth];
        const int16_t *weight = &factors.rhs[tap.kernelPixel * sums.size()];
        int64_t *sum = sums.data();
        for (int64_t copy = 0; copy < multiplier; ++copy)
          for (int64_t channel = 0; channel < depth; ++channel)
            sum[channel * multiplier + copy] +=
                input[channel] * weight[channel * multiplier + copy];
      });
}

static LogicalResult multiplyMatrices(const Evaluation &eval) {
  const Shape &lhs = eval[0].shape, &rhs = eval[1].shape;
  int64_t batches = lhs[0], rows = lhs[1], depth = lhs[2], columns = rhs[2];
  if (failed(
          eval.checkShape("right operand", rhs, {batches, depth, columns})) ||
      failed(eval.checkResultShape({batches, rows, columns})))
    return failure();
  Array transposed({batches, columns, depth}, eval[1].bits);
  transposed.elements =
      readView(eval[1], transposed.shape, {depth * columns, 1, columns}, 0);
  FailureOr<Factors> factors = Factors::get(eval, transposed, 2);
  if (failed(factors))
    return failure();
  int64_t *next = eval.result.elements.data();
  for (int64_t row = 0; row < batches * rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      *next++ = factors->dot(row * depth,
                             (row / rows * columns + column) * depth, depth);
  return success();
}

//===----------------------------------------------------------------------===//
// Pooling
//===----------------------------------------------------------------------===//

/// Makes each element of the result from the inputs in its window.
template <typename OpTy>
static LogicalResult pool(const Evaluation &eval, OpTy op,
                          function_ref<int64_t(ArrayRef<int64_t>)> combine) {
  const Array &input = eval[0];
  if (input.bits > 16)
    return op.emitOpError() << "requires an input of 8 or 16 bits";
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
  return pool(eval, op, [](ArrayRef<int64_t> values) {
    return *llvm::max_element(values);
  });
}

/// A little more than `1 / count`, so that halves round away from zero.
static FixedPointScale getReciprocal(int64_t count) {
  int bits = llvm::Log2_64_Ceil(count);
  return {static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count),
          30 + bits};
}

static LogicalResult poolAverage(const Evaluation &eval, tosa::AvgPool2dOp op) {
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

Outcome carina::interpreter::evaluateKernel(const Evaluation &eval) {
  using namespace tosa;
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case<Conv2DOp, DepthwiseConv2DOp>(
          [&](auto op) { return convolve(eval, op); })
      .Case([&](MatMulOp) { return multiplyMatrices(eval); })
      .Case([&](AvgPool2dOp op) { return poolAverage(eval, op); })
      .Case([&](MaxPool2dOp op) { return poolMaximum(eval, op); })
      .Default([](Operation *) { return std::nullopt; });
}
