//===- Products.cpp - Convolutions and matrix products --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Window.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

namespace {
/// The two factors of a sum of products, less their zero points. They are held
/// in 16 bits, which compilers turn into fast vector code.
class IntegerFactors {
public:
  using Sum = int64_t;

  /// The zero points are the operands from `zeroPointIndex` on.
  LogicalResult load(const Evaluation &eval, const Array &right,
                     size_t zeroPointIndex);
  Sum dot(int64_t lhsStart, int64_t rhsStart, int64_t count) const;
  static Sum read(const Array &, int64_t element) { return element; }
  static int64_t write(const Array &, Sum sum) { return sum; }

  std::vector<int16_t> lhs, rhs;

private:
  /// So many products are sure to fit in 32 bits.
  int64_t safeCount = 1;
};

/// Floats are summed in double precision whatever the accumulator's type, and
/// rounded once. Any order of summation that TOSA allows is close to that.
struct FloatFactors {
  using Sum = double;

  LogicalResult load(const Evaluation &eval, const Array &right, size_t);
  Sum dot(int64_t lhsStart, int64_t rhsStart, int64_t count) const;
  static Sum read(const Array &array, int64_t element) {
    return array.toReal(element);
  }
  static int64_t write(const Array &array, Sum sum) {
    return array.fromReal(sum);
  }

  std::vector<double> lhs, rhs;
};
} // namespace

LogicalResult IntegerFactors::load(const Evaluation &eval, const Array &right,
                                   size_t zeroPointIndex) {
  int64_t largestProduct = 1;
  for (auto [array, narrow] : {std::pair(&eval[0], &lhs), {&right, &rhs}}) {
    int64_t zeroPoint = eval.getScalar(zeroPointIndex++);
    if (array->bits > 8 && zeroPoint != 0)
      return eval.op->emitOpError() << "requires the zero point 0 for 16 bits";
    narrow->reserve(array->elements.size());
    for (int64_t value : array->elements)
      narrow->push_back(static_cast<int16_t>(value - zeroPoint));
    largestProduct *= array->bits > 8 ? -INT16_MIN : UINT8_MAX;
  }
  safeCount = INT32_MAX / largestProduct;
  return success();
}

int64_t IntegerFactors::dot(int64_t lhsStart, int64_t rhsStart,
                            int64_t count) const {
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

LogicalResult FloatFactors::load(const Evaluation &eval, const Array &right,
                                 size_t) {
  for (auto [array, reals] : {std::pair(&eval[0], &lhs), {&right, &rhs}}) {
    reals->reserve(array->elements.size());
    for (int64_t element : array->elements)
      reals->push_back(array->toReal(element));
  }
  return success();
}

double FloatFactors::dot(int64_t lhsStart, int64_t rhsStart,
                         int64_t count) const {
  const double *left = &lhs[lhsStart], *right = &rhs[rhsStart];
  // Independent sums, which can be vectorised without reordering.
  constexpr int64_t lanes = 4;
  double sums[lanes] = {};
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes)
    for (int64_t lane = 0; lane < lanes; ++lane)
      sums[lane] += left[index + lane] * right[index + lane];
  for (; index < count; ++index)
    sums[0] += left[index] * right[index];
  return llvm::sum_of(sums);
}

/// Slides the kernel of a convolution, and starts each sum with its bias.
template <typename Factors, typename Accumulate>
static LogicalResult sumTaps(const Evaluation &eval, const Window &window,
                             int64_t depth, Accumulate accumulate) {
  const Array &bias = eval[2];
  bool isBiasShared = bias.elements.size() == 1;
  Factors factors;
  if ((!isBiasShared && failed(eval.checkShape("bias", bias.shape, depth))) ||
      failed(factors.load(eval, eval[1], 3)))
    return failure();
  std::vector<typename Factors::Sum> sums;
  return slide(eval, window, depth,
               [&](ArrayRef<Tap> taps, MutableArrayRef<int64_t> pixel) {
                 sums.clear();
                 for (int64_t channel = 0; channel < depth; ++channel)
                   sums.push_back(Factors::read(
                       bias, bias.elements[isBiasShared ? 0 : channel]));
                 for (Tap tap : taps)
                   accumulate(factors, tap, sums.data());
                 for (auto [element, sum] : llvm::zip_equal(pixel, sums))
                   element = Factors::write(eval.result, sum);
               });
}

/// A convolution whose weights are `[filters, kernel..., depth]`.
template <typename Factors>
static LogicalResult convolve(const Evaluation &eval, Window window) {
  const Shape &weights = eval[1].shape;
  int64_t filters = weights.front(), depth = eval[0].shape.back();
  window.kernel = ArrayRef(weights).drop_front().drop_back();
  int64_t area = llvm::product_of(window.kernel);
  return sumTaps<Factors>(
      eval, window, filters, [&](const Factors &factors, Tap tap, auto *sums) {
        for (int64_t filter = 0; filter < filters; ++filter)
          sums[filter] +=
              factors.dot(tap.inputPixel * depth,
                          (filter * area + tap.kernelPixel) * depth, depth);
      });
}

template <typename Factors>
static LogicalResult convolveDepthwise(const Evaluation &eval, Window window) {
  const Shape &weights = eval[1].shape;
  int64_t depth = eval[0].shape[3], multiplier = weights[3];
  window.kernel = ArrayRef(weights).take_front(2);
  return sumTaps<Factors>(
      eval, window, depth * multiplier,
      [&](const Factors &factors, Tap tap, auto *sums) {
        const auto *input = &factors.lhs[tap.inputPixel * depth];
        const auto *weight = &factors.rhs[tap.kernelPixel * depth * multiplier];
        for (int64_t copy = 0; copy < multiplier; ++copy)
          for (int64_t channel = 0; channel < depth; ++channel)
            sums[channel * multiplier + copy] +=
                input[channel] * weight[channel * multiplier + copy];
      });
}

template <typename Factors>
static LogicalResult multiplyMatrices(const Evaluation &eval) {
  const Shape &lhs = eval[0].shape, &rhs = eval[1].shape;
  int64_t batches = lhs[0], rows = lhs[1], depth = lhs[2], columns = rhs[2];
  if (failed(eval.checkResultShape({batches, rows, columns})))
    return failure();
  Array transposed({batches, columns, depth}, eval[1].bits, eval[1].isFloat);
  transposed.elements =
      readView(eval[1], transposed.shape, {depth * columns, 1, columns}, 0);
  Factors factors;
  if (failed(factors.load(eval, transposed, 2)))
    return failure();
  int64_t *next = eval.result.elements.data();
  for (int64_t row = 0; row < batches * rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      *next++ = Factors::write(
          eval.result,
          factors.dot(row * depth, (row / rows * columns + column) * depth,
                      depth));
  return success();
}

template <typename Factors>
static Outcome evaluateWith(const Evaluation &eval) {
  using namespace tosa;
  auto getWindow = [](auto op) {
    return Window{.stride = op.getStride(),
                  .dilation = op.getDilation(),
                  .pad = op.getPad()};
  };
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .template Case<Conv2DOp, Conv3DOp>(
          [&](auto op) { return convolve<Factors>(eval, getWindow(op)); })
      .Case([&](DepthwiseConv2DOp op) {
        return convolveDepthwise<Factors>(eval, getWindow(op));
      })
      .Case([&](TransposeConv2DOp op) {
        return convolve<Factors>(eval, {.stride = op.getStride(),
                                        .pad = op.getOutPad(),
                                        .isTransposed = true});
      })
      .Case([&](MatMulOp) { return multiplyMatrices<Factors>(eval); })
      .Default([](Operation *) { return std::nullopt; });
}

Outcome carina::interpreter::evaluateProduct(const Evaluation &eval) {
  return eval.involvesFloats() ? evaluateWith<FloatFactors>(eval)
                               : evaluateWith<IntegerFactors>(eval);
}
