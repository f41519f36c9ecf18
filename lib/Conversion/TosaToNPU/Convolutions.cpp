//===- Convolutions.cpp - Converts convolutions and products --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"
#include "Slider.h"

#include "carina/EthosU/WeightCodec.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// The constants of a convolution.
struct Filter {
  /// One hardware operation, as `Slider` asks for it.
  Value build(OpBuilder &builder, Location loc, Value map, WindowAttr window,
              Shape output) const {
    SmallVector<int64_t> shape(window.getKernel().asArrayRef());
    shape.push_back(getMapShape(map).depth);
    if (!isDepthwise())
      shape.insert(shape.begin(), output.depth);
    return createConv(builder, loc, map, window, output,
                      reshapeElements(weights, shape), bias, inputZp, weightZp);
  }
  bool isDepthwise() const { return weights.getShapedType().getRank() == 3; }

  ElementsAttr weights, bias;
  int64_t inputZp = 0, weightZp = 0;
};
} // namespace

/// With a large sum of magnitudes in one channel, an accumulator may overflow.
static std::optional<std::string> findWeightFault(OpBuilder &builder,
                                                  const Filter &filter) {
  const Limit &limit = getAccelerator(builder).limits.weightSum;
  int64_t count = filter.weights.getNumElements() /
                  filter.weights.getShapedType().getDimSize(0);
  if (filter.isDepthwise() || count * kMaxWeight <= limit.most)
    return std::nullopt;
  std::vector<int8_t> values = getElements<int8_t>(filter.weights);
  int64_t largest = 0;
  for (ArrayRef<int8_t> rest = values; !rest.empty();
       rest = rest.drop_front(count)) {
    int64_t sum = 0;
    for (int8_t weight : rest.take_front(count))
      sum += std::abs(weight - filter.weightZp);
    largest = std::max(largest, sum);
  }
  return limit.check(largest);
}

template <typename OpT>
static FailureOr<Filter> matchFilter(OpT op, PatternRewriter &rewriter) {
  unsigned accumulator = getElementBits(op.getInput()) == 8 ? 32 : 48;
  if (failed(checkBits(rewriter, op, op.getInput(), {8, 16})) ||
      failed(checkBits(rewriter, op, op.getWeight(), {4, 8})) ||
      failed(checkBits(rewriter, op, op.getResult(), accumulator)))
    return failure();
  ElementsAttr weights = getConstant(op.getWeight());
  std::optional<SmallVector<int64_t>> bias = getIntegers(op.getBias());
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> weightZp = getInteger(op.getWeightZp());
  if (!weights || !bias || !inputZp || !weightZp)
    return rewriter.notifyMatchFailure(
        op, "its weights, bias and zero points must be constants");
  auto [least, most] = std::ranges::minmax(*bias);
  if (failed(check(
          rewriter, op,
          getAccelerator(rewriter).limits.bias.check(std::max(~least, most)))))
    return failure();

  bias->resize(getShape(op).back(), bias->front());
  DenseElementsAttr biasAttr =
      accumulator == 32
          ? rewriter.getI32TensorAttr(llvm::to_vector_of<int32_t>(*bias))
          : rewriter.getI64TensorAttr(*bias);
  return Filter{weights, biasAttr, *inputZp, *weightZp};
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
  std::vector<int8_t> spread(outputs * taps * inputs, zeroPoint);
  for (int64_t output = 0; output < outputs; ++output)
    for (int64_t tap = 0; tap < taps; ++tap)
      spread[(output * taps + tap) * inputs + output / multiplier] =
          values[tap * outputs + output];
  return getWeightsAttr(weights.getContext(),
                        {outputs, shape[0], shape[1], inputs}, spread);
}

template <typename OpT>
static LogicalResult convertConvolution(OpT op, PatternRewriter &rewriter) {
  constexpr bool kIsDepthwise = std::is_same_v<OpT, tosa::DepthwiseConv2DOp>;
  FailureOr<Filter> filter = matchFilter(op, rewriter);
  if (failed(filter))
    return failure();
  ArrayRef<int64_t> taps = getShape(op.getWeight()).drop_front(!kIsDepthwise);
  if (kIsDepthwise) {
    if (taps[3] > 1 && failed(check(rewriter, op,
                                    limits::kElements.check(
                                        llvm::product_of(taps) * taps[2]))))
      return failure();
    filter->weights =
        convertDepthwiseWeights(filter->weights, filter->weightZp);
  }
  if (failed(check(rewriter, op, findWeightFault(rewriter, *filter))))
    return failure();

  auto getAxis = [&](int axis) {
    return Axis{taps[axis], op.getStride()[axis], op.getDilation()[axis]};
  };
  return replaceWindowed(rewriter, op,
                         filter->isDepthwise() ? KernelKind::Depthwise
                                               : KernelKind::Conv,
                         {getAxis(0), getAxis(1)}, op.getPad(), filter->inputZp,
                         std::bind_front(&Filter::build, *filter,
                                         std::ref(rewriter), op.getLoc()));
}

/// The planes under the kernel are put side by side as channels, which leaves a
/// two-dimensional convolution of one image for each plane of the result.
static LogicalResult convertConv3D(tosa::Conv3DOp op,
                                   PatternRewriter &rewriter) {
  FailureOr<Filter> filter = matchFilter(op, rewriter);
  if (failed(filter) ||
      failed(check(rewriter, op, findWeightFault(rewriter, *filter))))
    return failure();
  ArrayRef<int64_t> taps = getShape(op.getWeight()), result = getShape(op);
  ArrayRef<int64_t> pad = op.getPad(), stride = op.getStride();
  auto shape = llvm::to_vector(getShape(op.getInput()));
  int64_t planes = taps[1], pixels = shape[2] * shape[3], depth = shape[4];
  shape[1] += std::min(pad[0], kMaxMapExtent) + std::min(pad[1], kMaxMapExtent);
  SmallVector<int64_t> stacked{result[0] * result[1], shape[2], shape[3],
                               planes * depth};
  if (failed(check(rewriter, op,
                   limits::kElements.check(std::max(
                       llvm::product_of(shape), llvm::product_of(stacked))))))
    return failure();

  Location loc = op.getLoc();
  Type element = getElementTypeOrSelf(op.getInput());
  Assembler padded(rewriter, loc, RankedTensorType::get(shape, element));
  padded.insertPadded(op.getInput(), {0, 0, pad[0], pad[1], 0, 0, 0, 0, 0, 0},
                      filter->inputZp);
  Value input = padded.finish();
  if (!input)
    return check(rewriter, op, padded.getFault());
  Assembler images(rewriter, loc, RankedTensorType::get(stacked, element));
  int64_t plane = pixels * depth, image = planes * plane;
  images.copy(input, 0, 0,
              {{shape[0], shape[1] * plane, result[1] * image},
               {result[1], stride[0] * plane, image},
               {pixels, depth, planes * depth},
               {planes, op.getDilation()[0] * plane, depth},
               {depth, 1, 1}});
  input = images.finish();
  if (!input)
    return check(rewriter, op, images.getFault());

  std::vector<int8_t> values = getElements<int8_t>(filter->weights), reordered;
  int64_t area = taps[2] * taps[3];
  for (int64_t tap = 0; tap < taps[0] * area; ++tap)
    for (int64_t z = 0; z < planes; ++z)
      llvm::append_range(
          reordered,
          ArrayRef(values).slice(
              ((tap / area * planes + z) * area + tap % area) * depth, depth));
  filter->weights = getWeightsAttr(
      op.getContext(), {taps[0], taps[2], taps[3], planes * depth}, reordered);
  auto getSweep = [&](int axis) {
    return Sweep{{taps[axis + 1], stride[axis], op.getDilation()[axis]},
                 -pad[2 * axis],
                 result[axis + 1]};
  };
  Slider slider(
      rewriter, loc,
      RankedTensorType::get({stacked[0], result[2], result[3], result[4]},
                            getElementTypeOrSelf(op)),
      KernelKind::Conv);
  slider.slide(
      input, filter->inputZp, getSweep(1), getSweep(2),
      std::bind_front(&Filter::build, *filter, std::ref(rewriter), loc));
  return replaceWithAssembly(rewriter, op, slider.assembler);
}

//===----------------------------------------------------------------------===//
// Transposed convolutions
//===----------------------------------------------------------------------===//

namespace {
/// Every `stride`-th output along one axis, which a plain convolution gives.
struct Phase {
  Sweep sweep;
  /// Its taps among the transposed convolution's. Without any, it has one of 0.
  SmallVector<int64_t> taps;
};
} // namespace

static SmallVector<Phase> getPhases(tosa::TransposeConv2DOp op, int axis) {
  int64_t stride = op.getStride()[axis], size = getShape(op)[axis + 1];
  int64_t kernel = getShape(op.getWeight())[axis + 1];
  SmallVector<Phase> phases;
  for (int64_t first = 0; first < std::min(stride, size); ++first) {
    int64_t position = first - op.getOutPad()[2 * axis];
    Phase &phase = phases.emplace_back();
    for (int64_t tap = llvm::mod(position, stride); tap < kernel; tap += stride)
      phase.taps.insert(phase.taps.begin(), tap);
    int64_t taps = std::max<int64_t>(phase.taps.size(), 1);
    phase.sweep = {.axis = {taps},
                   .start =
                       llvm::divideFloorSigned(position, stride) - taps + 1,
                   .count = llvm::divideCeilSigned(size - first, stride),
                   .firstOutput = first,
                   .outputStep = stride};
  }
  return phases;
}

static LogicalResult convertTransposeConv(tosa::TransposeConv2DOp op,
                                          PatternRewriter &rewriter) {
  FailureOr<Filter> filter = matchFilter(op, rewriter);
  if (failed(filter) ||
      failed(check(rewriter, op, findWeightFault(rewriter, *filter))))
    return failure();
  ArrayRef<int64_t> shape = getShape(op.getWeight());
  std::vector<int8_t> values = getElements<int8_t>(filter->weights);
  auto selectWeights = [&](const Phase &y, const Phase &x) {
    SmallVector<int64_t> part{shape[0], y.sweep.axis.taps, x.sweep.axis.taps,
                              shape[3]};
    std::vector<int8_t> selected;
    for (int64_t output = 0; output < shape[0]; ++output)
      for (int64_t row : y.taps)
        for (int64_t column : x.taps)
          llvm::append_range(
              selected,
              ArrayRef(values).slice(
                  ((output * shape[1] + row) * shape[2] + column) * shape[3],
                  shape[3]));
    selected.resize(llvm::product_of(part), filter->weightZp);
    return getWeightsAttr(op.getContext(), part, selected);
  };

  Slider slider(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()),
                KernelKind::Conv);
  SmallVector<Phase> rows = getPhases(op, 0), columns = getPhases(op, 1);
  if (!slider.assembler.reserve(rows.size() * columns.size()))
    rows.clear();
  for (const Phase &y : rows) {
    for (const Phase &x : columns) {
      filter->weights = selectWeights(y, x);
      slider.slide(op.getInput(), filter->inputZp, y.sweep, x.sweep,
                   std::bind_front(&Filter::build, *filter, std::ref(rewriter),
                                   op.getLoc()));
    }
  }
  return replaceWithAssembly(rewriter, op, slider.assembler);
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

/// One matrix of a constant right-hand side, as 1x1 weights.
static ElementsAttr getMatrixWeights(ElementsAttr matrices, int64_t index) {
  ArrayRef<int64_t> shape = matrices.getShapedType().getShape();
  int64_t depth = shape[1], columns = shape[2];
  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> matrix =
      getBytes(matrices, storage).slice(index * depth * columns);
  std::vector<int8_t> weights;
  for (int64_t column = 0; column < columns; ++column)
    for (int64_t row = 0; row < depth; ++row)
      weights.push_back(int8_t(matrix[row * columns + column]));
  return getWeightsAttr(matrices.getContext(), {columns, 1, 1, depth}, weights);
}

/// Weights must be encoded ahead of time. A computed right-hand side is
/// transposed instead, multiplied with each row, and summed.
static LogicalResult convertMatMul(tosa::MatMulOp op,
                                   PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getA(), 8)) ||
      failed(checkBits(rewriter, op, op, 32)))
    return failure();
  std::optional<int64_t> lhsZp = getInteger(op.getAZp());
  std::optional<int64_t> rhsZp = getInteger(op.getBZp());
  if (!lhsZp || !rhsZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");
  int64_t batches = getShape(op)[0], rows = getShape(op)[1];
  int64_t columns = getShape(op)[2], depth = getShape(op.getA())[2];
  ElementsAttr constant = getConstant(op.getB());
  Shape products{rows, columns, depth};
  if (failed(checkMaps(rewriter, op, products)) ||
      (!constant &&
       failed(check(rewriter, op,
                    limits::kElements.check(products.getNumElements())))))
    return failure();

  Location loc = op.getLoc();
  MapBuilder builder(rewriter, loc);
  Assembler result(rewriter, loc, cast<RankedTensorType>(op.getType()));
  for (int64_t batch = 0; batch < batches && result.reserve(batches - batch);
       ++batch) {
    Value lhs = ExtractOp::createOrReshape(
        rewriter, loc, op.getA(),
        Access::getDense({rows, 1, depth}, batch * rows * depth));
    if (constant) {
      Filter filter{getMatrixWeights(constant, batch), {}, *lhsZp, *rhsZp};
      result.check(findWeightFault(rewriter, filter));
      result.place(filter.build(rewriter, loc, lhs,
                                WindowAttr::get(op.getContext()),
                                {rows, 1, columns}),
                   batch * rows * columns, columns, columns);
      continue;
    }
    Assembler rhs(rewriter, loc,
                  getMapType({1, columns, depth}, rewriter.getI8Type()));
    rhs.copy(op.getB(), batch * depth * columns, 0,
             {{columns, 1, depth}, {depth, columns, 1}});
    lhs = builder.widen(lhs, *lhsZp);
    Value product = builder.multiply(lhs, builder.widen(rhs.finish(), *rhsZp));
    result.place(ReduceSumOp::create(
                     rewriter, loc,
                     getMapType({rows, columns, 1}, rewriter.getI32Type()),
                     product),
                 batch * rows * columns, columns, 1);
  }
  return replaceWithAssembly(rewriter, op, result);
}

void npu::populateConvolutionPatterns(RewritePatternSet &patterns) {
  patterns.add(convertConvolution<tosa::Conv2DOp>);
  patterns.add(convertConvolution<tosa::DepthwiseConv2DOp>);
  patterns.add(convertConv3D);
  patterns.add(convertTransposeConv);
  patterns.add(convertMatMul);
}
