//===- Convolutions.cpp - Converts convolutions ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "carina/EthosU/WeightCodec.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// With a larger sum of magnitudes in one channel, an accumulator may overflow.
constexpr int64_t kMaxWeightSum = int64_t(127) * 65536;

static int64_t findLargestWeightSum(ElementsAttr weights, int64_t zeroPoint) {
  int64_t count =
      weights.getNumElements() / weights.getShapedType().getDimSize(0);
  if (count * kMaxWeight <= kMaxWeightSum)
    return 0;
  std::vector<int8_t> values = getElements<int8_t>(weights);
  int64_t largest = 0;
  for (ArrayRef<int8_t> rest = values; !rest.empty();
       rest = rest.drop_front(count)) {
    int64_t sum = 0;
    for (int8_t weight : rest.take_front(count))
      sum += std::abs(weight - zeroPoint);
    largest = std::max(largest, sum);
  }
  return largest;
}

/// The hardware's depthwise convolution has one output for each input channel.
/// With more, it becomes a convolution that ignores the other inputs.
static ElementsAttr convertDepthwiseWeights(ElementsAttr weights,
                                            int64_t zeroPoint) {
  ArrayRef<int64_t> shape = weights.getShapedType().getShape();
  int64_t taps = shape[0] * shape[1], inputs = shape[2], multiplier = shape[3];
  if (multiplier == 1)
    return reshapeElements(weights, shape.drop_back());

  int64_t outputs = inputs * multiplier;
  std::vector<int8_t> values = getElements<int8_t>(weights);
  std::vector<uint8_t> spread(outputs * taps * inputs, zeroPoint);
  for (int64_t output = 0; output < outputs; ++output)
    for (int64_t tap = 0; tap < taps; ++tap)
      spread[(output * taps + tap) * inputs + output / multiplier] =
          values[tap * outputs + output];
  return reshapeElements(getBlobAttr(weights.getContext(), "spread", spread),
                         {outputs, shape[0], shape[1], inputs});
}

/// Puts the taps of `weights` `spacing` apart, with zeros in between.
static ElementsAttr spreadTaps(ElementsAttr weights, int64_t zeroPoint,
                               std::array<int64_t, 2> spacing) {
  auto shape = llvm::to_vector(weights.getShapedType().getShape());
  auto taps = MutableArrayRef(shape).take_back(3);
  int64_t height = taps[0], width = taps[1], depth = taps[2];
  for (int axis : {0, 1})
    taps[axis] = (taps[axis] - 1) * spacing[axis] + 1;

  std::vector<uint8_t> spread(llvm::product_of(shape), zeroPoint);
  for (auto [index, value] : llvm::enumerate(getElements<int8_t>(weights))) {
    int64_t tap = index / depth, x = tap % width, y = tap / width % height;
    int64_t row = tap / width / height * taps[0] + y * spacing[0];
    spread[(row * taps[1] + x * spacing[1]) * depth + index % depth] = value;
  }
  return reshapeElements(getBlobAttr(weights.getContext(), "spread", spread),
                         shape);
}

template <typename OpT>
static LogicalResult convertConvolution(OpT op, PatternRewriter &rewriter) {
  constexpr bool kIsDepthwise = std::is_same_v<OpT, tosa::DepthwiseConv2DOp>;
  if (failed(checkBits(rewriter, op, op.getWeight(), 8)) ||
      failed(checkBits(rewriter, op, op.getBias(), 32)) ||
      failed(checkBits(rewriter, op, op.getResult(), 32)))
    return failure();
  ElementsAttr weights = getConstant(op.getWeight());
  ElementsAttr bias = getConstant(op.getBias());
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> weightZp = getInteger(op.getWeightZp());
  if (!weights || !bias || !inputZp || !weightZp)
    return rewriter.notifyMatchFailure(
        op, "its weights, bias and zero points must be constants");

  ArrayRef<int64_t> taps = getShape(op.getWeight()).drop_front(!kIsDepthwise);
  // What the hardware cannot dilate is done in the weights.
  std::array<Axis, 2> axes;
  std::array<int64_t, 2> spacing;
  for (int axis : {0, 1}) {
    int64_t dilation = std::min(op.getDilation()[axis], kMaxMapExtent);
    spacing[axis] = dilation % 2 ? dilation : dilation / 2;
    axes[axis] = {(taps[axis] - 1) * spacing[axis] + 1, op.getStride()[axis],
                  dilation / spacing[axis]};
  }
  FailureOr<Windowed> windowed =
      matchWindowed(rewriter, op, KernelKind::Conv, axes, op.getPad());
  if (failed(windowed))
    return failure();

  int64_t outputs = windowed->outputShape.depth;
  if (kIsDepthwise) {
    if (taps[3] > 1 && weights.getNumElements() * taps[2] > INT32_MAX)
      return rewriter.notifyMatchFailure(
          op, "its depth multiplier needs more than 2 GiB of weights");
    weights = convertDepthwiseWeights(weights, *weightZp);
  } else if (int64_t sum = findLargestWeightSum(weights, *weightZp);
             sum > kMaxWeightSum) {
    return rewriter.notifyMatchFailure(
        op, "one channel's weights add up to " + Twine(sum) +
                ", but the NPU allows at most " + Twine(kMaxWeightSum));
  }
  if (spacing[0] > 1 || spacing[1] > 1)
    weights = spreadTaps(weights, *weightZp, spacing);
  if (bias.getNumElements() == 1)
    bias = DenseElementsAttr::get(bias.getShapedType().clone({outputs}),
                                  getElements<int32_t>(bias).front());

  Location loc = op.getLoc();
  replaceWithMap(
      rewriter, op,
      ConvOp::create(
          rewriter, loc,
          getMapType(windowed->outputShape, rewriter.getI32Type()),
          toMap(rewriter, loc, windowed->input, windowed->inputShape),
          windowed->window, weights, bias, *inputZp, *weightZp));
  return success();
}

void npu::populateConvolutionPatterns(RewritePatternSet &patterns) {
  patterns.add(convertConvolution<tosa::Conv2DOp>);
  patterns.add(convertConvolution<tosa::DepthwiseConv2DOp>);
}
