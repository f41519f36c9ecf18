//===- MediaPipe.cpp - MediaPipe's custom operators -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Their options are the bytes of a structure of TFLite's C interface: 32-bit
// numbers for the padding, the strides and, in a pool, its size and activation.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "ShapeRules.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
struct Options {
  static std::optional<Options> read(const Operator &op, bool isPool);

  bool isPadded;
  /// Height and width.
  std::array<int64_t, 2> stride, kernel;
  ActivationFunctionType activation;
};

/// The output's shape, and the rows and columns of padding before the first.
struct Geometry {
  Shape shape;
  std::array<int64_t, 2> before = {};
};
} // namespace

std::optional<Options> Options::read(const Operator &op, bool isPool) {
  constexpr int32_t same = 1, valid = 2;
  std::array<int32_t, 6> words = {0, 0, 0, 1, 1, 0};
  int64_t count = isPool ? 6 : 3;
  if (getSize(op.custom_options()) < 4 * count)
    return std::nullopt;
  for (int64_t index : llvm::seq(count))
    words[index] = int32_t(llvm::support::endian::read32le(
        op.custom_options()->data() + 4 * index));
  auto [padding, strideX, strideY, width, height, activation] = words;
  if ((padding != same && padding != valid) ||
      std::min({strideX, strideY, width, height}) < 1 || activation < 0 ||
      activation > int(ActivationFunctionType::RELU6))
    return std::nullopt;
  return Options{padding == same,
                 {strideY, strideX},
                 {height, width},
                 ActivationFunctionType(activation)};
}

static LogicalResult emitUnreadable(OperatorImporter &op) {
  return op.emitLimit() << "its options are missing or not understood";
}

static Geometry getPooled(Shape shape, const Options &options) {
  Geometry result{shape};
  for (int axis : {0, 1}) {
    int64_t size = shape[axis + 1], stride = options.stride[axis],
            kernel = options.kernel[axis];
    int64_t steps =
        llvm::divideFloorSigned(size - (options.isPadded ? 1 : kernel), stride);
    result.shape[axis + 1] = steps + 1;
    result.before[axis] =
        std::max<int64_t>(steps * stride + kernel - size, 0) / 2;
  }
  return result;
}

static Geometry getUnpooled(Shape shape, const Options &options) {
  for (int axis : {0, 1})
    shape[axis + 1] *= options.kernel[axis];
  return {shape};
}

/// Its padding is not that of TRANSPOSE_CONV: it follows from the input's size.
static Geometry getTransposed(Shape shape, const Shape &weights,
                              const Options &options) {
  Geometry result{shape};
  result.shape[3] = weights[0];
  for (int axis : {0, 1}) {
    int64_t last = shape[axis + 1] - 1, stride = options.stride[axis],
            kernel = weights[axis + 1];
    int64_t padding =
        options.isPadded ? std::max<int64_t>(kernel - last % stride - 1, 0) : 0;
    result.shape[axis + 1] = last * stride + kernel - padding;
    result.before[axis] = padding / 2;
  }
  return result;
}

static Shape giveUp(ShapeQuery &query) {
  query.outcome = ShapeQuery::Dynamic;
  return {};
}

template <Geometry (*getGeometry)(Shape, const Options &)>
static Shape inferPool(ShapeQuery &query) {
  std::optional<Options> options = Options::read(query.op, /*isPool=*/true);
  return options ? getGeometry(query.getShape(0, 4), *options).shape
                 : giveUp(query);
}

static Shape inferTransposed(ShapeQuery &query) {
  std::optional<Options> options = Options::read(query.op, /*isPool=*/false);
  return options ? getTransposed(query.getShape(0, 4), query.getShape(1, 4),
                                 *options)
                       .shape
                 : giveUp(query);
}

static LogicalResult importTransposeConvBias(OperatorImporter &op) {
  std::optional<Options> options =
      Options::read(op.getOperator(), /*isPool=*/false);
  if (!options)
    return emitUnreadable(op);
  if (failed(op.checkRank(0, 4)) || failed(op.checkRank(1, 4)))
    return failure();
  const Shape &input = op.getInput(0).shape, &weights = op.getInput(1).shape;
  if (weights[3] != input[3] || op.getInput(2).shape != Shape{weights[0]})
    return op.emitError() << "the depths of its operands differ";
  auto [shape, before] = getTransposed(input, weights, *options);
  if (failed(op.checkOutputShape(shape)))
    return failure();
  SmallVector<int64_t> pad;
  for (int axis : {0, 1}) {
    int64_t full =
        (input[axis + 1] - 1) * options->stride[axis] + weights[axis + 1];
    pad.append({-before[axis], shape[axis + 1] + before[axis] - full});
  }
  Type f32 = op.getElementType();
  std::array operands = {op.getValue(0), op.getValue(1), op.getValue(2),
                         op.builder.zeroPoint(f32)};
  return op.finish(tosa::TransposeConv2DOp::create(
      op.builder, RankedTensorType::get(shape, f32), operands[0], operands[1],
      operands[2], operands[3], operands[3], pad, options->stride, f32));
}

/// The second output is the place of the maximum in its window, as a float.
static LogicalResult importPoolWithArgmax(OperatorImporter &op) {
  std::optional<Options> options =
      Options::read(op.getOperator(), /*isPool=*/true);
  if (!options)
    return emitUnreadable(op);
  if (failed(op.checkRank(0, 4)) ||
      failed(op.checkOutputTypes(SmallVector(2, ElementType::Float32))))
    return failure();
  auto [shape, before] = getPooled(op.getInput(0).shape, *options);
  auto [height, width] = options->kernel;
  if (failed(op.checkOutputShape(shape)) ||
      failed(op.checkIntermediate({llvm::product_of(shape), height, width})))
    return failure();
  Term windows = op.getTerm(0);
  for (int axis : {1, 0}) {
    int64_t count = shape[axis + 1], kernel = options->kernel[axis],
            stride = options->stride[axis];
    int64_t after = (count - 1) * stride + kernel - before[axis] -
                    windows.getSize(axis + 1);
    windows = windows.pad(axis + 1, before[axis], after,
                          std::numeric_limits<float>::lowest());
    if (kernel == stride)
      continue;
    Term starts = Term::getIota(op.builder, count).reshape({count, 1}) * stride;
    windows = windows.take(
        axis + 1, (starts + Term::getIota(op.builder, kernel)).flatten());
  }
  int64_t rows = shape[0] * shape[1];
  windows = windows.reshape({rows, height, shape[2], width * shape[3]})
                .transpose({0, 2, 1, 3})
                .reshape({rows * shape[2], height * width, shape[3]});
  Term best = windows.reduce(Combiner::Max, 1);
  // MediaPipe adds this so that truncation is safe.
  Term places = findFirst(windows.equals(best), 1).toFloat() + 0.1;
  FailureOr<Value> activated = op.activate(best, options->activation);
  if (failed(activated))
    return failure();
  return op.finishAll(
      {op.builder.reshape(*activated, shape), places.reshape(shape)});
}

static LogicalResult importUnpool(OperatorImporter &op) {
  std::optional<Options> options =
      Options::read(op.getOperator(), /*isPool=*/true);
  if (!options)
    return emitUnreadable(op);
  if (options->stride != options->kernel)
    return op.emitLimit() << "its stride must be the size of its window";
  const Shape &input = op.getInput(0).shape;
  if (failed(op.checkRank(0, 4)) ||
      failed(op.checkOutputShape(getUnpooled(input, *options).shape)))
    return failure();
  if (op.getInput(1).shape != input)
    return op.emitError() << "tensor " << op.getInput(1).label
                          << " must have the shape " << formatShape(input);
  auto [height, width] = options->kernel;
  Shape spread = {input[0] * input[1], 1, input[2], 1, input[3]};
  Term places = Term::getIota(op.builder, height * width)
                    .toFloat()
                    .reshape({height, 1, width, 1});
  Term isMaximum = op.getTerm(1).floor().reshape(spread).equals(places);
  return op.finish(isMaximum.select(op.getTerm(0).reshape(spread), 0),
                   op.output.shape);
}

ArrayRef<CustomRule> tflite::getMediaPipeRules() {
  using enum OperandKind;
  constexpr BuiltinOperator custom = BuiltinOperator::CUSTOM;
  static const CustomRule rules[] = {
      {"Convolution2DTransposeBias",
       {custom, {Float, FloatWeights, Float}, importTransposeConvBias},
       inferTransposed,
       "MediaPipe's"},
      {"MaxPoolingWithArgmax2D",
       {custom,
        {Float},
        importPoolWithArgmax,
        Float,
        OperatorRule::ManyOutputs},
       inferPool<getPooled>,
       "MediaPipe's"},
      {"MaxUnpooling2D",
       {custom, {Float, Float}, importUnpool},
       inferPool<getUnpooled>,
       "MediaPipe's. The stride is the window's size"},
  };
  return rules;
}
