//===- Layers.cpp - Runs layers on tensors --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Floats are summed in double precision and rounded once, as by TOSA's
// interpreter. Any order in which a kernel may sum them is close to that.
//
//===----------------------------------------------------------------------===//

#include "Layers.h"

#include "Body.h"
#include "carina/Dialect/CLGPU/IR/CLGPU.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace carina;
using namespace carina::clgpu;
using namespace carina::interpreter;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

/// `Number` is double for floats, and uint64_t for integers, which wrap around.
template <typename Number>
static std::vector<Number> getFactors(ArrayRef<int64_t> elements,
                                      int64_t zeroPoint) {
  std::vector<Number> factors(elements.size());
  llvm::transform(elements, factors.begin(), [&](int64_t element) {
    return std::bit_cast<Number>(element) - Number(zeroPoint);
  });
  return factors;
}

/// The weights by image (if they differ), tap, input and output channel. Those
/// of a depthwise convolution have one input channel.
static std::vector<int64_t> arrangeWeights(ConvOp conv, const Array &weights) {
  auto [height, width] = conv.getWindow();
  int64_t taps = height * width, outputs = conv.getType().getDimSize(3);
  if (conv.isPacked()) {
    constexpr int64_t block = ConvOp::kBlockChannels;
    int64_t words = weights.shape[3], count = conv.getWordChannels(),
            bits = conv.getWeightBits();
    int64_t depth = bits ? conv.getInput().getType().getDimSize(3) : words;
    std::vector<int64_t> arranged;
    for (int64_t row = 0; row < taps * depth; ++row) {
      int64_t word = row / depth * words + row % depth / count;
      for (int64_t output = 0; output < outputs; ++output) {
        int64_t element =
            weights.elements[(output / block * taps * words + word) * block +
                             output % block];
        arranged.push_back(
            bits ? llvm::SignExtend64(element >> (row % depth % count * bits),
                                      bits)
                 : element);
      }
    }
    return arranged;
  }
  if (conv.getKind() == ConvKind::Depthwise ||
      conv.getKind() == ConvKind::Matmul)
    return weights.elements;
  int64_t rows = taps * weights.shape[3];
  return readView(weights, {rows, outputs}, {1, rows}, 0);
}

/// For each position of the result along `axis`, the taps that lie inside the
/// input, with their positions in it.
static std::vector<SmallVector<std::pair<int64_t, int64_t>>>
findTaps(ConvOp conv, int axis) {
  int64_t inputs = conv.getInput().getType().getDimSize(1 + axis);
  int64_t outputs = conv.getType().getDimSize(1 + axis);
  bool isTransposed = conv.getKind() == ConvKind::Transposed;
  int64_t stride = conv.getStrides()[axis], padding = conv.getPadding()[axis];
  std::vector<SmallVector<std::pair<int64_t, int64_t>>> taps(outputs);
  for (int64_t tap : llvm::seq(conv.getWindow()[axis])) {
    int64_t reach = tap * conv.getDilations()[axis];
    for (int64_t step : llvm::seq(isTransposed ? inputs : outputs)) {
      int64_t other =
          step * stride + reach + (isTransposed ? padding : -padding);
      int64_t input = isTransposed ? step : other;
      int64_t output = isTransposed ? other : step;
      if (input >= 0 && input < inputs && output >= 0 && output < outputs)
        taps[output].emplace_back(tap, input);
    }
  }
  return taps;
}

template <typename Number>
static std::vector<int64_t> sumProducts(ConvOp conv, const Values &values) {
  const Array &image = values.at(conv.getInput());
  auto input = getFactors<Number>(image.elements, conv.getInputZp());
  const Array &stored = values.at(conv.getWeights());
  std::vector<int64_t> arranged = arrangeWeights(conv, stored);
  if (image.isFloat && !stored.isFloat)
    for (int64_t &weight : arranged)
      weight = std::bit_cast<int64_t>(static_cast<double>(weight));
  auto weights = getFactors<Number>(arranged, conv.getWeightZp());
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  int64_t depth = image.shape[3], outputs = conv.getType().getDimSize(3);
  int64_t width = conv.getWindow()[1], multiplier = outputs / depth;
  int64_t tapSize = isDepthwise ? outputs : depth * outputs;
  int64_t imageStride = conv.getKind() == ConvKind::Matmul ? tapSize : 0;

  std::vector<Number> sums(outputs);
  auto addTap = [&](const Number *pixel, const Number *filter) {
    if (isDepthwise) {
      for (int64_t copy = 0; copy < multiplier; ++copy)
        for (int64_t i = 0, o = copy; i < depth; ++i, o += multiplier)
          sums[o] += pixel[i] * filter[o];
      return;
    }
    for (int64_t i = 0; i < depth; ++i, filter += outputs) {
      Number factor = pixel[i];
      for (auto [sum, weight] : llvm::zip(sums, ArrayRef(filter, outputs)))
        sum += factor * weight;
    }
  };

  std::vector<int64_t> result;
  result.reserve(conv.getType().getNumElements());
  auto rows = findTaps(conv, 0), columns = findTaps(conv, 1);
  for (int64_t n = 0; n < image.shape[0]; ++n) {
    for (const auto &rowTaps : rows) {
      for (const auto &columnTaps : columns) {
        llvm::fill(sums, 0);
        for (auto [ky, y] : rowTaps)
          for (auto [kx, x] : columnTaps)
            addTap(
                &input[((n * image.shape[1] + y) * image.shape[2] + x) * depth],
                &weights[n * imageStride + (ky * width + kx) * tapSize]);
        for (Number sum : sums)
          result.push_back(std::bit_cast<int64_t>(sum));
      }
    }
  }
  return result;
}

static int64_t combine(arith::AtomicRMWKind kind, int64_t lhs, int64_t rhs) {
  using enum arith::AtomicRMWKind;
  auto real = [](double value) { return std::bit_cast<int64_t>(value); };
  double a = asReal(lhs), b = asReal(rhs);
  switch (kind) {
  case addi:
    return uint64_t(lhs) + rhs;
  case muli:
    return uint64_t(lhs) * rhs;
  case maxs:
    return std::max(lhs, rhs);
  case mins:
    return std::min(lhs, rhs);
  case addf:
    return real(a + b);
  case mulf:
    return real(a * b);
  case maximumf:
    return real(getMaximum(a, b));
  case minimumf:
    return real(getMinimum(a, b));
  case maxnumf:
    return real(std::fmax(a, b));
  case minnumf:
    return real(std::fmin(a, b));
  default:
    llvm_unreachable("the verifier refuses other kinds");
  }
}

static Expected<std::vector<int64_t>> combineTerms(ReduceOp op,
                                                   const Values &values) {
  std::vector<int64_t> totals;
  uint64_t terms = 1, left = 0;
  for (uint64_t extent : op.getExtents())
    terms *= extent;
  arith::AtomicRMWKind kind = op.getKind();
  if (Error error = runRegion(
          op.getTerm(), values, {}, [&](int64_t, ArrayRef<int64_t> yielded) {
            for (int64_t term : yielded) {
              if (left-- > 0) {
                totals.back() = combine(kind, totals.back(), term);
                continue;
              }
              totals.push_back(term);
              left = terms - 1;
            }
          }))
    return error;
  return totals;
}

static Error runLayer(Layer layer, const Values &values, Array &result) {
  std::vector<int64_t> sums;
  Region &body = layer.getBody();
  if (auto conv = dyn_cast<ConvOp>(*layer))
    sums = conv.getSumType().isF32() ? sumProducts<double>(conv, values)
                                     : sumProducts<uint64_t>(conv, values);
  if (auto reduce = dyn_cast<ReduceOp>(*layer))
    if (Error error = combineTerms(reduce, values).moveInto(sums))
      return error;
  if (body.getNumArguments()) {
    Type type = body.getArgument(0).getType();
    bool isFloat = type.isF32();
    unsigned bits = type.getIntOrFloatBitWidth();
    for (int64_t &sum : sums)
      sum = isFloat ? makeSingle(asReal(sum)) : llvm::SignExtend64(sum, bits);
  }
  return runRegion(body, values, sums,
                   [&](int64_t first, ArrayRef<int64_t> yielded) {
                     for (int64_t value : yielded)
                       result.elements[first++] =
                           result.isFloat ? result.fromReal(asReal(value))
                                          : result.wrap(value);
                   });
}

static void joinInputs(ConcatOp op, const Values &values, Array &result) {
  Shape strides = computeStrides(result.shape);
  int64_t start = 0;
  for (Value value : op.getPieces()) {
    const Array &piece = values.at(value);
    const int64_t *next = piece.elements.data();
    forEachOffset(piece.shape, strides, start * strides[op.getAxis()],
                  [&](int64_t at) { result.elements[at] = *next++; });
    start += piece.shape[op.getAxis()];
  }
}

Expected<Array> interpreter::evaluateCLGPU(Operation *op,
                                           const Values &values) {
  if (!isa<Layer, ViewOp, ConcatOp>(op))
    return refuse(op);
  auto type = cast<ShapedType>(op->getResult(0).getType());
  Array result = makeArray(type.clone(getStorageType(type)));
  if (auto view = dyn_cast<ViewOp>(op))
    std::copy_n(&values.at(view.getSource()).elements[view.getStart()],
                result.elements.size(), result.elements.begin());
  else if (auto concat = dyn_cast<ConcatOp>(op))
    joinInputs(concat, values, result);
  else if (Error error = runLayer(cast<Layer>(op), values, result))
    return error;
  return result;
}
