//===- Convolutions.cpp - Converts convolutions ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Products.h"
#include "Slider.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static auto bindFilter(const Filter &filter, OpBuilder &builder, Location loc,
                       Slider &slider) {
  return std::bind_front(&Filter::build, filter, std::ref(builder), loc,
                         std::ref(slider.assembler));
}

/// A tensor of `shape` that one copy from `source` fills. Null after a fault,
/// which `slider` is told.
static Value rearrange(OpBuilder &builder, Slider &slider, Value source,
                       ArrayRef<int64_t> shape, ArrayRef<Assembler::Loop> loops,
                       int64_t from = 0, int64_t to = 0) {
  if (!slider.assembler.check(limits::kElements.check(llvm::product_of(shape))))
    return nullptr;
  Assembler copies(builder, builder.getInsertionPoint()->getLoc(),
                   RankedTensorType::get(shape, getElementTypeOrSelf(source)));
  copies.copy(source, from, to, loops);
  Value result = copies.finish();
  slider.assembler.check(copies.getFault());
  return result;
}

template <typename OpT>
static FailureOr<Filter> matchFilter(OpT op, PatternRewriter &rewriter) {
  unsigned accumulator = getElementBits(op.getInput()) == 8 ? 32 : 48;
  if (failed(checkBits(rewriter, op, op.getInput(), {8, 16})) ||
      failed(checkBits(rewriter, op, op.getWeight(), {4, 8})) ||
      failed(checkBits(rewriter, op, op.getResult(), accumulator)))
    return failure();
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> weightZp = getInteger(op.getWeightZp());
  if (!inputZp || !weightZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");
  Filter filter{.weights = getConstant(op.getWeight()),
                .inputZp = *inputZp,
                .weightZp = *weightZp};
  if (!filter.weights)
    filter.computedWeights = getStored(rewriter, op.getWeight());
  if (!filter.weights && accumulator == 48) {
    Shape shape = getFittingShape(op.getWeight());
    if (failed(checkMaps(rewriter, op, shape)))
      return failure();
    filter.computedWeights = createUnitRescale(
        rewriter, op.getLoc(),
        toMap(rewriter, op.getLoc(), filter.computedWeights, shape), 16,
        std::exchange(filter.weightZp, 0));
  }

  std::optional<SmallVector<int64_t>> bias = getIntegers(op.getBias());
  const Limit &limit = getAccelerator(rewriter).limits.bias;
  if (!bias && (getElementBits(op.getBias()) != accumulator ||
                limit.check(llvm::maxIntN(accumulator))))
    return rewriter.notifyMatchFailure(
        op, "its bias must be a constant unless the sums have 32 bits");
  if (!bias) {
    filter.computedBias = op.getBias();
    bias.emplace(1, 0);
  }
  auto [least, most] = std::ranges::minmax(*bias);
  if (failed(check(rewriter, op, limit.check(std::max(~least, most)))))
    return failure();

  bias->resize(getShape(op).back(), bias->front());
  filter.bias =
      accumulator == 32
          ? rewriter.getI32TensorAttr(llvm::to_vector_of<int32_t>(*bias))
          : rewriter.getI64TensorAttr(*bias);
  return filter;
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
  Value input = op.getInput();
  int64_t multiplier = kIsDepthwise ? taps[3] : 1;
  filter->isDepthwise = kIsDepthwise && (multiplier == 1 || !filter->weights);
  if (kIsDepthwise && filter->weights) {
    if (multiplier > 1 && failed(check(rewriter, op,
                                       limits::kElements.check(
                                           llvm::product_of(taps) * taps[2]))))
      return failure();
    filter->weights =
        convertDepthwiseWeights(filter->weights, filter->weightZp);
  }
  if (failed(check(rewriter, op, filter->findFault(rewriter))))
    return failure();

  Slider slider(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()),
                filter->isDepthwise ? KernelKind::Depthwise : KernelKind::Conv);
  // Computed weights meet an input whose channels are repeated.
  if (filter->isDepthwise && multiplier > 1) {
    auto shape = llvm::to_vector(getShape(input));
    int64_t count = llvm::product_of(shape);
    shape.back() *= multiplier;
    input = rearrange(rewriter, slider, input, shape,
                      {{count, 1, multiplier}, {multiplier, 0, 1}});
  }
  auto getAxis = [&](int axis) {
    return Axis{taps[axis], op.getStride()[axis], op.getDilation()[axis]};
  };
  bool isCut = filter->weights && !filter->isDepthwise && !filter->computedBias;
  SmallVector<Span> runs =
      splitEvenly(getShape(op).back(), isCut ? kMaxMapExtent : 0);
  for (Span channels : runs) {
    slider.channels = channels;
    if (!slider.assembler.getFault())
      slider.slide(
          input, filter->inputZp, {getAxis(0), getAxis(1)}, op.getPad(),
          bindFilter(runs.size() > 1 ? filter->slice(channels) : *filter,
                     rewriter, op.getLoc(), slider));
  }
  return replaceWithAssembly(rewriter, op, slider.assembler);
}

/// The planes under the kernel are put side by side as channels, which leaves a
/// two-dimensional convolution of one image for each plane of the result.
static LogicalResult convertConv3D(tosa::Conv3DOp op,
                                   PatternRewriter &rewriter) {
  FailureOr<Filter> filter = matchFilter(op, rewriter);
  if (failed(filter) ||
      failed(check(rewriter, op, filter->findFault(rewriter))))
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
  Slider slider(
      rewriter, loc,
      RankedTensorType::get({stacked[0], result[2], result[3], result[4]},
                            getElementTypeOrSelf(op)),
      KernelKind::Conv);
  int64_t plane = pixels * depth, image = planes * plane;
  input = rearrange(rewriter, slider, input, stacked,
                    {{shape[0], shape[1] * plane, result[1] * image},
                     {result[1], stride[0] * plane, image},
                     {pixels, depth, planes * depth},
                     {planes, op.getDilation()[0] * plane, depth},
                     {depth, 1, 1}});

  int64_t area = taps[2] * taps[3], channel = planes * area * depth;
  SmallVector<int64_t> flat{taps[0], taps[2], taps[3], planes * depth};
  if (filter->weights) {
    std::vector<int8_t> values = getElements<int8_t>(filter->weights),
                        reordered;
    for (int64_t tap = 0; tap < taps[0] * area; ++tap)
      for (int64_t z = 0; z < planes; ++z)
        llvm::append_range(
            reordered,
            ArrayRef(values).slice(
                ((tap / area * planes + z) * area + tap % area) * depth,
                depth));
    filter->weights = getWeightsAttr(op.getContext(), flat, reordered);
  } else {
    filter->computedWeights =
        rearrange(rewriter, slider, filter->computedWeights, flat,
                  {{taps[0], channel, channel},
                   {area, depth, planes * depth},
                   {planes, area * depth, depth},
                   {depth, 1, 1}});
  }
  auto getSweep = [&](int axis) {
    return Sweep{{taps[axis + 1], stride[axis], op.getDilation()[axis]},
                 -pad[2 * axis],
                 result[axis + 1]};
  };
  if (!slider.assembler.getFault())
    slider.slide(input, filter->inputZp, getSweep(1), getSweep(2),
                 bindFilter(*filter, rewriter, loc, slider));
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

/// The part of `filter` that has the taps of a phase on each axis.
static Filter selectTaps(OpBuilder &builder, Slider &slider,
                         tosa::TransposeConv2DOp op, Filter filter,
                         const Phase &y, const Phase &x) {
  ArrayRef<int64_t> shape = getShape(op.getWeight());
  int64_t depth = shape[3], row = shape[2] * depth, channel = shape[1] * row;
  SmallVector<int64_t> part{shape[0], y.sweep.axis.taps, x.sweep.axis.taps,
                            depth};
  if (!filter.weights && !y.taps.empty() && !x.taps.empty()) {
    int64_t area = part[1] * part[2];
    filter.computedWeights = rearrange(
        builder, slider, filter.computedWeights, part,
        {{shape[0], channel, area * depth},
         {part[1], op.getStride()[0] * row, -part[2] * depth},
         {part[2], op.getStride()[1] * depth, -depth},
         {depth, 1, 1}},
        y.taps.back() * row + x.taps.back() * depth, (area - 1) * depth);
    return filter;
  }
  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> values;
  if (filter.weights)
    values = getBytes(filter.weights, storage);
  std::vector<int8_t> selected;
  for (int64_t output = 0; output < shape[0]; ++output)
    for (int64_t down : y.taps)
      for (int64_t across : x.taps)
        llvm::append_range(
            selected,
            values.slice(output * channel + down * row + across * depth,
                         depth));
  selected.resize(llvm::product_of(part), int8_t(filter.weightZp));
  filter.weights = getWeightsAttr(op.getContext(), part, selected);
  return filter;
}

static LogicalResult convertTransposeConv(tosa::TransposeConv2DOp op,
                                          PatternRewriter &rewriter) {
  FailureOr<Filter> filter = matchFilter(op, rewriter);
  if (failed(filter) ||
      failed(check(rewriter, op, filter->findFault(rewriter))))
    return failure();
  Slider slider(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()),
                KernelKind::Conv);
  SmallVector<Phase> rows = getPhases(op, 0), columns = getPhases(op, 1);
  if (!slider.assembler.reserve(rows.size() * columns.size()))
    rows.clear();
  for (const Phase &y : rows) {
    for (const Phase &x : columns) {
      Filter part = selectTaps(rewriter, slider, op, *filter, y, x);
      if (!slider.assembler.getFault())
        slider.slide(op.getInput(), filter->inputZp, y.sweep, x.sweep,
                     bindFilter(part, rewriter, op.getLoc(), slider));
    }
  }
  return replaceWithAssembly(rewriter, op, slider.assembler);
}

void npu::populateConvolutionPatterns(RewritePatternSet &patterns) {
  patterns.add(convertConvolution<tosa::Conv2DOp>);
  patterns.add(convertConvolution<tosa::DepthwiseConv2DOp>);
  patterns.add(convertConv3D);
  patterns.add(convertTransposeConv);
}
