//===- Kernels.cpp - Convolutions and pooling -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Product.h"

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

/// Inputs 0, 1 and 2 as a convolution's input, weights and bias.
template <typename Options>
static Product getProduct(OperatorImporter &op, const Options &options,
                          int64_t channelAxis = 0) {
  Product product{op,
                  op.getInput(0),
                  op.getInput(1),
                  op.hasInput(2) ? &op.getInput(2) : nullptr,
                  op.getElementType(),
                  channelAxis};
  if (!op.isQuantized())
    return product;
  product.accumulator =
      op.builder.getIntegerType(op.output.getBits() == 16 ? 48 : 32);
  if (product.bias)
    product.sumsIn32Bits = product.bias->type == ElementType::Int32;
  else if constexpr (requires { options.quantized_bias_type(); })
    product.sumsIn32Bits =
        options.quantized_bias_type() == tflite::TensorType::INT32;
  return product;
}

/// A convolution with the weights of as many output channels as `window` has,
/// from `firstChannel` on, and in a quantised model its rescale.
template <typename OpTy>
static FailureOr<Value> convolve(const Product &product, const Window &window,
                                 ArrayRef<int64_t> weightShape,
                                 int64_t firstChannel = 0) {
  if (failed(product.check()))
    return failure();
  TosaBuilder &builder = product.op.builder;
  Product::Channels channels{firstChannel, window.outputShape.back()};
  Value weights = product.getWeights(channels, weightShape);
  Value bias = product.getBias(channels);
  Value inputZp = product.getZeroPoint(product.input);
  Value weightZp = product.getZeroPoint(product.weights);
  Type type = RankedTensorType::get(window.outputShape, product.accumulator);
  Value sums;
  if constexpr (std::is_same_v<OpTy, tosa::TransposeConv2DOp>)
    sums =
        OpTy::create(builder, type, window.input, weights, bias, inputZp,
                     weightZp, window.pad, window.stride, product.accumulator);
  else
    sums = OpTy::create(builder, type, window.input, weights, bias, inputZp,
                        weightZp, window.pad, window.stride, window.dilation,
                        product.accumulator);
  return product.requantize(sums, channels);
}

static LogicalResult emitWeightMismatch(OperatorImporter &op,
                                        StringRef expectation) {
  const GraphTensor &input = op.getInput(0), &weights = op.getInput(1);
  return op.emitError() << "the weights " << weights.label << " of shape "
                        << formatShape(weights.shape) << " do not fit tensor "
                        << input.label << " of shape "
                        << formatShape(input.shape) << ": " << expectation;
}

/// Keras writes a depthwise layer that was given as `groups` in this way.
static LogicalResult importAsDepthwise(OperatorImporter &op,
                                       const Conv2DOptions &options) {
  Product product = getProduct(op, options);
  GraphTensor weights = product.weights;
  int64_t depth = weights.shape[0], height = weights.shape[1],
          width = weights.shape[2], size = getElementBytes(weights.type);
  FailureOr<Window> window = getWindow(op, options, {height, width}, depth);
  if (failed(window) || failed(product.check()))
    return failure();
  std::vector<uint8_t> bytes;
  for (int64_t place = 0; place < height * width; ++place)
    for (int64_t channel = 0; channel < depth; ++channel)
      llvm::append_range(
          bytes,
          weights.data.slice((channel * height * width + place) * size, size));
  weights.data = op.graph.keep(bytes);
  weights.shape = {1, height, width, depth};
  weights.quantizedDimension = 3;
  FailureOr<Value> result = convolve<tosa::DepthwiseConv2DOp>(
      {op, product.input, weights, product.bias, product.accumulator,
       /*channelAxis=*/3, /*isMatrix=*/false, product.sumsIn32Bits},
      *window, {height, width, depth, 1});
  if (failed(result))
    return failure();
  return op.finish(*result, window->outputShape,
                   options.fused_activation_function());
}

LogicalResult tflite::importConv(OperatorImporter &op) {
  const auto *options = op.getOptions<Conv2DOptions>();
  if (!options || failed(op.checkRank(0, 4)) || failed(op.checkRank(1, 4)))
    return failure();
  ArrayRef<int64_t> weights = op.getInput(1).shape;
  int64_t depth = op.getInput(0).shape[3];
  int64_t groups = depth / weights[3];
  if (depth % weights[3] != 0)
    return emitWeightMismatch(op, "their depths differ");
  if (weights[0] % groups != 0)
    return emitWeightMismatch(op, "their groups differ in size");
  if (groups > 1 && groups == depth && weights[0] == depth &&
      op.getInput(1).isConstant())
    return importAsDepthwise(op, *options);
  if (groups > kMaxGroups)
    return op.emitLimit() << "it has " << groups << " groups, but at most "
                          << kMaxGroups << " are allowed";
  FailureOr<Window> window =
      getWindow(op, *options, {weights[1], weights[2]}, weights[0] / groups);
  if (failed(window))
    return failure();
  Product product = getProduct(op, *options);
  int64_t channels = weights[0] / groups;
  SmallVector<Value> parts;
  for (int64_t group = 0; group < groups; ++group) {
    Window part = *window;
    part.input =
        op.builder.sliceAxis(part.input, 3, group * weights[3], weights[3]);
    FailureOr<Value> result = convolve<tosa::Conv2DOp>(
        product, part, {channels, weights[1], weights[2], weights[3]},
        group * channels);
    if (failed(result))
      return failure();
    FailureOr<Value> activated =
        op.activate(*result, options->fused_activation_function());
    if (failed(activated))
      return failure();
    parts.push_back(*activated);
  }
  return op.finish(op.builder.concatenate(parts, 3));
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
      getProduct(op, *options, /*channelAxis=*/3), *window,
      {weights[1], weights[2], depth, weights[3] / depth});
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
  // As in TFLite Micro, a shape that is given at run time is not read.
  FailureOr<SmallVector<int64_t>> shape = llvm::to_vector(op.output.shape);
  if (op.hasInput(3) && op.getInput(3).isConstant())
    shape = op.getIndices(3, 4);
  if (failed(shape) || failed(op.checkOutputShape(*shape)))
    return failure();
  if (shape->size() != 4)
    return op.emitError() << "tensor " << op.output.label << " has the shape "
                          << formatShape(*shape) << ", expected 4 dimensions";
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
      getProduct(op, *options), *window, weights);
  if (failed(result))
    return failure();
  return op.finish(*result, window->outputShape,
                   options->fused_activation_function());
}

/// An 8-bit FULLY_CONNECTED whose weights are computed.
static FailureOr<Value> multiplyMatrices(const Product &product, int64_t rows) {
  OperatorImporter &op = product.op;
  TosaBuilder &builder = op.builder;
  if (failed(product.check()))
    return failure();
  int64_t units = product.weights.shape[0], depth = product.weights.shape[1];
  Value lhs = op.getValue(0, {1, rows, depth});
  Value rhs = builder.transpose(op.getValueOfRank(1, 3), {0, 2, 1});
  Value lhsZp = product.getZeroPoint(product.input);
  Value sums = tosa::MatMulOp::create(
      builder, RankedTensorType::get({1, rows, units}, product.accumulator),
      lhs, rhs, lhsZp, product.getZeroPoint(product.weights));
  if (product.bias)
    sums = builder.binary<tosa::AddOp>(sums, op.getValue(2, {1, 1, units}));
  return product.requantize(sums, {0, units});
}

LogicalResult tflite::importFullyConnected(OperatorImporter &op) {
  const auto *options = op.getOptions<FullyConnectedOptions>();
  if (!options || failed(op.checkRank(1, 2)))
    return failure();
  if (options->weights_format() != FullyConnectedOptionsWeightsFormat::DEFAULT)
    return op.emitLimit() << "shuffled weights are not supported";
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

  Product product = getProduct(op, *options);
  product.isMatrix = true;
  FailureOr<Value> result =
      input.getBits() == 8 && !weights.isConstant()
          ? multiplyMatrices(product, rows)
          : convolve<tosa::Conv2DOp>(
                product,
                {.input = op.getValue(0, {1, rows, 1, depth}),
                 .outputShape = {1, rows, 1, units}},
                {units, 1, 1, depth});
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
    Value zero = op.builder.zeroPoint(op.getElementType(),
                                      op.output.isUnsigned() ? INT8_MIN : 0);
    return tosa::AvgPool2dOp::create(op.builder, type, window.input, zero, zero,
                                     window.kernel, window.stride, window.pad,
                                     op.isQuantized() ? op.builder.getI32Type()
                                                      : op.getElementType());
  });
}

LogicalResult tflite::importL2Pool(OperatorImporter &op) {
  return importPool(op, [&](Type type, const Window &window) {
    TosaBuilder &builder = op.builder;
    Value squares = builder.multiply(window.input, window.input);
    Value zero = builder.zeroPoint(op.getElementType());
    Value mean = tosa::AvgPool2dOp::create(builder, type, squares, zero, zero,
                                           window.kernel, window.stride,
                                           window.pad, op.getElementType());
    return builder.unary<tosa::ReciprocalOp>(
        builder.unary<tosa::RsqrtOp>(mean));
  });
}

LogicalResult tflite::importMaxPool(OperatorImporter &op) {
  return importPool(op, [&](Type type, const Window &window) {
    return tosa::MaxPool2dOp::create(op.builder, type, window.input,
                                     window.kernel, window.stride, window.pad);
  });
}
