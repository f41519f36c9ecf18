//===- Kernels.cpp - Convolutions and pooling -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
/// Height and width.
using Extent = std::array<int64_t, 2>;

/// How a kernel slides over a feature map, in TOSA's terms.
struct Window {
  Extent kernel = {1, 1};
  Extent stride = {1, 1};
  Extent dilation = {1, 1};
  /// Top, bottom, left and right.
  std::array<int64_t, 4> pad = {};
  /// The part of the input that the kernel reaches.
  Value input;
  SmallVector<int64_t, 4> outputShape;
};
} // namespace

static Type getAccumulatorType(OperatorImporter &op) {
  return op.isQuantized() ? op.builder.getI32Type() : op.getElementType();
}

/// A window with the sizes that `options` give, once they are checked.
template <typename Options>
static FailureOr<Window> readWindow(OperatorImporter &op,
                                    const Options &options, Extent kernel) {
  Window window{kernel, {options.stride_h(), options.stride_w()}};
  if constexpr (requires { options.dilation_h_factor(); })
    window.dilation = {options.dilation_h_factor(),
                       options.dilation_w_factor()};
  for (auto [name, extent] : {std::pair("kernel", kernel),
                              {"stride", window.stride},
                              {"dilation", window.dilation}})
    if (extent[0] < 1 || extent[1] < 1)
      return op.emitError() << "the " << name << " is " << extent[0] << "x"
                            << extent[1] << ", expected at least 1x1";
  if (options.padding() != Padding::SAME && options.padding() != Padding::VALID)
    return op.emitError() << "the padding is " << int(options.padding())
                          << ", expected SAME or VALID";
  return window;
}

/// Slides a kernel over input 0. TOSA wants the last window to end exactly
/// where the padded input does, so rows and columns beyond it are cropped.
template <typename Options>
static FailureOr<Window> getWindow(OperatorImporter &op, const Options &options,
                                   Extent kernel, int64_t outputDepth) {
  FailureOr<Window> checked = readWindow(op, options, kernel);
  if (failed(checked))
    return failure();
  Window &window = *checked;
  bool isPadded = options.padding() == Padding::SAME;
  const GraphTensor &input = op.getInput(0);
  std::vector<int64_t> reached = input.shape;
  window.outputShape = {input.shape[0], 0, 0, outputDepth};
  for (int axis : {0, 1}) {
    int64_t size = input.shape[axis + 1], stride = window.stride[axis];
    int64_t span = (kernel[axis] - 1) * window.dilation[axis] + 1;
    if (span > (isPadded ? INT32_MAX : size))
      return op.emitError()
             << "the kernel spans " << span
             << (axis == 0 ? " rows" : " columns") << ", too many for tensor "
             << input.label << " of shape " << formatShape(input.shape);
    int64_t steps = (size - (isPadded ? 1 : span)) / stride;
    int64_t excess = steps * stride + span - size;
    window.outputShape[axis + 1] = steps + 1;
    if (excess < 0) {
      reached[axis + 1] += excess;
      continue;
    }
    window.pad[2 * axis] = excess / 2;
    window.pad[2 * axis + 1] = excess - excess / 2;
  }
  window.input = op.builder.crop(op.getValue(0), reached);
  return checked;
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

/// The scales from the accumulators to the output, for weights whose output
/// channels lie along `channelAxis`.
static FailureOr<SmallVector<FixedPointScale>>
getAccumulatorScales(OperatorImporter &op, int64_t channelAxis,
                     bool roundProduct) {
  const GraphTensor &weights = op.getInput(1);
  if (weights.scales.size() > 1 && weights.quantizedDimension != channelAxis)
    return op.emitError() << "the weights " << weights.label
                          << " are quantised along dimension "
                          << weights.quantizedDimension << ", expected "
                          << channelAxis;
  SmallVector<FixedPointScale> scales;
  for (double weightScale : weights.scales) {
    double product = op.getInput(0).getScale() * weightScale;
    if (roundProduct)
      product = static_cast<float>(product);
    FailureOr<FixedPointScale> scale =
        op.quantize(product / op.output.getScale());
    if (failed(scale))
      return failure();
    scales.push_back(*scale);
  }
  return scales;
}

static FailureOr<Value> getBias(OperatorImporter &op, int64_t channels) {
  if (!op.hasInput(2))
    return op.isQuantized() ? op.builder.constant<int32_t>(channels, 0)
                            : op.builder.floats(channels, 0.0f);
  const GraphTensor &bias = op.getInput(2);
  if (llvm::product_of(bias.shape) != channels)
    return op.emitError() << "the bias " << bias.label << " has the shape "
                          << formatShape(bias.shape) << ", expected ["
                          << channels << "]";
  return op.getValue(2, channels);
}

/// A convolution of inputs 0, 1 and 2, and in an int8 model its rescale.
template <typename OpTy>
static FailureOr<Value> convolve(OperatorImporter &op, const Window &window,
                                 ArrayRef<int64_t> weightShape,
                                 int64_t channelAxis,
                                 bool roundScaleProduct = false) {
  Value weights = op.getValue(1, weightShape);
  FailureOr<Value> bias = getBias(op, window.outputShape.back());
  if (failed(bias))
    return failure();
  TosaBuilder &builder = op.builder;
  Value inputZp =
      builder.zeroPoint(op.getElementType(),
                        op.isQuantized() ? op.getInput(0).getZeroPoint() : 0);
  Value weightZp = builder.zeroPoint(op.getElementType());
  Type accumulator = getAccumulatorType(op);
  Type type = RankedTensorType::get(window.outputShape, accumulator);
  Value sums;
  if constexpr (std::is_same_v<OpTy, tosa::TransposeConv2DOp>)
    sums = OpTy::create(builder, type, window.input, weights, *bias, inputZp,
                        weightZp, window.pad, window.stride, accumulator);
  else
    sums = OpTy::create(builder, type, window.input, weights, *bias, inputZp,
                        weightZp, window.pad, window.stride, window.dilation,
                        accumulator);
  if (!op.isQuantized())
    return sums;
  auto scales = getAccumulatorScales(op, channelAxis, roundScaleProduct);
  if (failed(scales))
    return failure();
  return op.requantize(sums, *scales);
}

static LogicalResult emitWeightMismatch(OperatorImporter &op,
                                        StringRef expectation) {
  const GraphTensor &input = op.getInput(0), &weights = op.getInput(1);
  return op.emitError() << "the weights " << weights.label << " of shape "
                        << formatShape(weights.shape) << " do not fit tensor "
                        << input.label << " of shape "
                        << formatShape(input.shape) << ": " << expectation;
}

LogicalResult tflite::importConv(OperatorImporter &op) {
  const auto *options = op.getOptions<Conv2DOptions>();
  if (!options || failed(op.checkRank(0, 4)) || failed(op.checkRank(1, 4)))
    return failure();
  ArrayRef<int64_t> weights = op.getInput(1).shape;
  int64_t depth = op.getInput(0).shape[3];
  if (weights[3] != depth)
    return emitWeightMismatch(op, depth % weights[3] == 0
                                      ? "groups are not supported"
                                      : "their depths differ");
  FailureOr<Window> window =
      getWindow(op, *options, {weights[1], weights[2]}, weights[0]);
  if (failed(window))
    return failure();
  FailureOr<Value> result =
      convolve<tosa::Conv2DOp>(op, *window, weights, /*channelAxis=*/0);
  if (failed(result))
    return failure();
  return op.finish(*result, window->outputShape,
                   options->fused_activation_function());
}

LogicalResult tflite::importDepthwiseConv(OperatorImporter &op) {
  const auto *options = op.getOptions<DepthwiseConv2DOptions>();
  if (!options || failed(op.checkRank(0, 4)) || failed(op.checkRank(1, 4)))
    return failure();
  // TFLite too takes the depth multiplier from the shapes, not the options.
  ArrayRef<int64_t> weights = op.getInput(1).shape;
  int64_t depth = op.getInput(0).shape[3];
  if (weights[0] != 1 || weights[3] % depth != 0)
    return emitWeightMismatch(
        op, "expected [1, height, width, a multiple of its depth]");
  FailureOr<Window> window =
      getWindow(op, *options, {weights[1], weights[2]}, weights[3]);
  if (failed(window))
    return failure();
  FailureOr<Value> result = convolve<tosa::DepthwiseConv2DOp>(
      op, *window, {weights[1], weights[2], depth, weights[3] / depth},
      /*channelAxis=*/3);
  if (failed(result))
    return failure();
  return op.finish(*result, window->outputShape,
                   options->fused_activation_function());
}

LogicalResult tflite::importTransposeConv(OperatorImporter &op) {
  // The input, weights and bias go where other convolutions have them.
  op.reorderInputs({2, 1, 3, 0});
  const auto *options = op.getOptions<TransposeConvOptions>();
  if (!options || failed(op.checkRank(0, 4)) || failed(op.checkRank(1, 4)))
    return failure();
  ArrayRef<int64_t> input = op.getInput(0).shape,
                    weights = op.getInput(1).shape;
  if (weights[3] != input[3])
    return emitWeightMismatch(op, "their depths differ");
  FailureOr<SmallVector<int64_t>> shape = op.getIndices(3, 4);
  if (failed(shape) || failed(op.checkOutputShape(*shape)))
    return failure();
  FailureOr<Window> window = readWindow(op, *options, {weights[1], weights[2]});
  if (failed(window))
    return failure();

  // The padding is that of the convolution from the output to the input.
  window->input = op.getValue(0);
  window->outputShape = {input[0], (*shape)[1], (*shape)[2], weights[0]};
  for (int axis : {0, 1}) {
    int64_t size = (*shape)[axis + 1], kernel = window->kernel[axis];
    int64_t stride = window->stride[axis],
            last = (input[axis + 1] - 1) * stride;
    int64_t least = last + (options->padding() == Padding::SAME ? 1 : kernel);
    if (size < least || size >= least + stride)
      return op.emitError()
             << "the output has " << size << (axis == 0 ? " rows" : " columns")
             << ", but its input, stride and padding call for " << least
             << " to " << least + stride - 1;
    int64_t excess = last + kernel - size,
            before = std::max<int64_t>(excess, 0) / 2;
    window->pad[2 * axis] = -before;
    window->pad[2 * axis + 1] = before - excess;
  }
  FailureOr<Value> result = convolve<tosa::TransposeConv2DOp>(
      op, *window, weights, /*channelAxis=*/0);
  if (failed(result))
    return failure();
  return op.finish(*result, window->outputShape,
                   options->fused_activation_function());
}

LogicalResult tflite::importFullyConnected(OperatorImporter &op) {
  const auto *options = op.getOptions<FullyConnectedOptions>();
  if (!options || failed(op.checkRank(1, 2)))
    return failure();
  if (options->weights_format() != FullyConnectedOptionsWeightsFormat::DEFAULT)
    return op.emitError() << "shuffled weights are not supported";
  const GraphTensor &input = op.getInput(0), &weights = op.getInput(1);
  int64_t units = weights.shape[0], depth = weights.shape[1];
  int64_t elements = llvm::product_of(input.shape), rows = elements / depth;
  if (elements % depth != 0)
    return emitWeightMismatch(op, "it is no whole number of their rows");
  std::vector<int64_t> shape = {rows, units};
  if (options->keep_num_dims()) {
    if (input.shape.empty() || input.shape.back() != depth)
      return emitWeightMismatch(op, "their depths differ");
    shape = input.shape;
    shape.back() = units;
  }

  Window window{.input = op.getValue(0, {1, rows, 1, depth}),
                .outputShape = {1, rows, 1, units}};
  // The reference multiplies a per-tensor scale in single precision.
  FailureOr<Value> result = convolve<tosa::Conv2DOp>(
      op, window, {units, 1, 1, depth}, /*channelAxis=*/0,
      /*roundScaleProduct=*/weights.scales.size() == 1);
  if (failed(result))
    return failure();
  return op.finish(*result, shape, options->fused_activation_function());
}

//===----------------------------------------------------------------------===//
// Pooling
//===----------------------------------------------------------------------===//

static LogicalResult
importPool(OperatorImporter &op,
           function_ref<Value(Type, const Window &)> createPool) {
  const auto *options = op.getOptions<Pool2DOptions>();
  if (!options || failed(op.checkRank(0, 4)))
    return failure();
  FailureOr<Window> window = getWindow(
      op, *options, {options->filter_height(), options->filter_width()},
      op.getInput(0).shape[3]);
  if (failed(window))
    return failure();
  Type type = RankedTensorType::get(window->outputShape, op.getElementType());
  return op.finish(createPool(type, *window), window->outputShape,
                   options->fused_activation_function());
}

LogicalResult tflite::importAveragePool(OperatorImporter &op) {
  return importPool(op, [&](Type type, const Window &window) {
    // The reference rounds the average of the stored values, not the real ones.
    Value zero = op.builder.zeroPoint(op.getElementType());
    return tosa::AvgPool2dOp::create(op.builder, type, window.input, zero, zero,
                                     window.kernel, window.stride, window.pad,
                                     getAccumulatorType(op));
  });
}

LogicalResult tflite::importMaxPool(OperatorImporter &op) {
  return importPool(op, [&](Type type, const Window &window) {
    return tosa::MaxPool2dOp::create(op.builder, type, window.input,
                                     window.kernel, window.stride, window.pad);
  });
}
