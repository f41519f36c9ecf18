//===- Convolution.cpp - Kernels of convolutions --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A work-item keeps the sums of a few pixels of one row, for a few vectors of
// channels, in registers. For each tap it picks a pointer per pixel, to the
// input or to a row of zero points, so that the innermost loop has no test.
//
// A transposed convolution is the same kernel. Results that lie a stride apart
// use the same taps, so a tile takes its pixels from one such phase and steps
// through that phase's taps only. No product is ever made with an inserted
// zero.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <map>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

namespace {
/// One spatial axis. Tap k of result o meets the input at
/// `(o * stride + k * step - padding) / phases`, if that is a whole number.
template <typename T>
struct Axis {
  T inputs, outputs, taps, stride, step, padding, phases;
};

class ConvGenerator {
public:
  ConvGenerator(ConvOp conv, PlanAttr plan);

  Kernel generate();

private:
  Axis<Number> getParameters(const Axis<int64_t> &axis);
  Value getPadding();

  /// Visits the taps that reach `output`, with the input's position for each.
  using TapBody =
      function_ref<Numbers(Number tap, Number position, const Numbers &)>;
  Numbers loopOverTaps(const Axis<Number> &axis, Number output,
                       const Numbers &sums, TapBody body);
  /// Visits the window's rows that are in the input, with a pointer to each.
  Numbers
  loopOverRows(const Numbers &sums,
               function_ref<Numbers(Number, Value, const Numbers &)> body);
  /// The pixel in `column` of `row`, or the padding. `reach` bounds the column.
  Value getPixel(Value row, Number column, Bounds reach);
  Bounds getReach(int64_t pixel);

  Number loadInput(Value pointer, Number index, int64_t count);
  Number loadWeights(Value pointer, Number index);
  Value getWeights(Number channel);
  Number multiplyAdd(Number lhs, Number rhs, Number sum);
  Numbers getZeros(int64_t count);

  Numbers emitProducts(ArrayRef<Value> inputs, ArrayRef<Value> filters,
                       Number depth, const Numbers &sums);
  Number dot(Number bytes, ArrayRef<Value> channels);
  Numbers emitDotProducts(ArrayRef<Value> inputs, ArrayRef<Value> filters,
                          Number depth, Numbers sums);
  void emitDenseTile(Number column, Number channel);
  Numbers emitSlidingWindow(Value row, Value filters, Number column,
                            Numbers sums);
  void emitDepthwiseTile(Number column, Number channel);
  void finishTile(const Numbers &sums, Number column, Number channel);
  void finishVector(Number sum, Number column, Number channel);

  ConvOp conv;
  PlanAttr plan;
  KernelBuilder builder;
  int64_t lanes, vectors, pixels;
  Type sumType;
  bool useHalf = false;

  Axis<int64_t> knownRows, knownColumns;
  int64_t knownChannels, knownDepth, knownTiles;

  Axis<Number> rows, columns;
  Number inChannels, outChannels, inputZp, weightZp;
  /// Steps through the weights: to the next block of output channels, to the
  /// next input channel, and to the next image's.
  Number blockStride, depthStride, imageStride;
  Value output, input, weights, padding;
  Number image, outputRow;
};
} // namespace

static Axis<int64_t> getAxis(ConvOp conv, int axis) {
  int64_t inputs = conv.getInput().getType().getDimSize(axis + 1);
  int64_t outputs = conv.getType().getDimSize(axis + 1);
  int64_t taps = conv.getWindow()[axis], stride = conv.getStrides()[axis];
  int64_t padding = conv.getPadding()[axis];
  if (conv.getKind() == ConvKind::Transposed)
    return {inputs, outputs, taps, 1, -1, padding, stride};
  return {inputs, outputs, taps, stride, conv.getDilations()[axis], padding, 1};
}

/// Bounds the input's position for results 0 to `last`.
static Bounds getTapBounds(const Axis<int64_t> &axis, int64_t last) {
  int64_t span = (axis.taps - 1) * axis.step;
  return {
      divideCeilSigned(std::min<int64_t>(span, 0) - axis.padding, axis.phases),
      divideFloorSigned(last * axis.stride + std::max<int64_t>(span, 0) -
                            axis.padding,
                        axis.phases)};
}

static StringRef getKernelName(ConvOp conv, PlanAttr plan) {
  if (conv.getKind() == ConvKind::Depthwise)
    return "depthwise";
  if (conv.getKind() == ConvKind::Standard || plan.getTier() == Tier::Generic)
    return "conv";
  return stringifyEnum(conv.getKind());
}

ConvGenerator::ConvGenerator(ConvOp conv, PlanAttr plan)
    : conv(conv), plan(plan),
      builder(conv.getLoc(), getKernelName(conv, plan), plan.getTier()),
      lanes(conv.getTileAttr().getLanes()),
      vectors(conv.getTileAttr().getVectors()),
      pixels(conv.getTileAttr().getPixels()), sumType(conv.getSumType()),
      knownRows(getAxis(conv, 0)), knownColumns(getAxis(conv, 1)),
      knownChannels(conv.getType().getDimSize(3)),
      knownDepth(conv.getInput().getType().getDimSize(3)),
      knownTiles(
          divideCeilSigned(knownColumns.outputs, knownColumns.phases * pixels)),
      rows(getParameters(knownRows)), columns(getParameters(knownColumns)),
      inChannels(builder.parameter(knownDepth)),
      outChannels(builder.parameter(knownChannels)),
      inputZp(builder.parameter(conv.getInputZp())),
      weightZp(builder.parameter(conv.getWeightZp())) {
  RankedTensorType filters = conv.getWeights().getType();
  int64_t slice = filters.getNumElements() / filters.getDimSize(0);
  bool isPacked = conv.isPacked();
  blockStride = builder.parameter(isPacked ? slice : ConvOp::kBlockChannels);
  depthStride =
      builder.parameter(isPacked ? ConvOp::kBlockChannels : knownChannels);
  imageStride = builder.parameter(isPacked ? 0 : slice);
  useHalf = plan.getHalf() && !builder.isGeneric() && canMultiplyHalves(conv);

  output = builder.getOutput(conv.getType());
  input = builder.getInput(getSource(conv.getInput()));
  weights = builder.getInput(getSource(conv.getWeights()));
  if (builder.isGeneric())
    getPadding();
}

Axis<Number> ConvGenerator::getParameters(const Axis<int64_t> &axis) {
  return {builder.parameter(axis.inputs), builder.parameter(axis.outputs),
          builder.parameter(axis.taps),   builder.parameter(axis.stride),
          builder.parameter(axis.step),   builder.parameter(axis.padding),
          builder.parameter(axis.phases)};
}

Value ConvGenerator::getPadding() {
  if (padding)
    return padding;
  Type type = getStorageType(conv.getInput().getType());
  Attribute zero = builder.getZeroAttr(type);
  if (type.isInteger())
    zero = builder.getIntegerAttr(type, conv.getInputZp());
  int64_t size = conv.getKind() == ConvKind::Depthwise ? kMaxLanes : knownDepth;
  return padding = builder.getInput({LayerBuilder(conv).constant(
             DenseElementsAttr::get(RankedTensorType::get(size, type), zero))});
}

Numbers ConvGenerator::loopOverTaps(const Axis<Number> &axis, Number output,
                                    const Numbers &sums, TapBody body) {
  Number origin = output * axis.stride - axis.padding;
  Number first = (origin % axis.phases + axis.phases) % axis.phases;
  return builder.loop(
      first, axis.taps, axis.phases, sums,
      [&](Number tap, const Numbers &sums) {
        return body(tap, (origin + tap * axis.step) / axis.phases, sums);
      });
}

Numbers ConvGenerator::loopOverRows(
    const Numbers &sums,
    function_ref<Numbers(Number, Value, const Numbers &)> body) {
  bool staysInside =
      !builder.isGeneric() &&
      getTapBounds(knownRows, knownRows.outputs - 1).isWithin(knownRows.inputs);
  return loopOverTaps(
      rows, outputRow, sums, [&](Number tap, Number y, const Numbers &sums) {
        auto visit = [&] {
          Number pixel = (image * rows.inputs + y) * columns.inputs;
          return body(tap, builder.advance(input, pixel * inChannels), sums);
        };
        if (staysInside)
          return visit();
        Number isBelowTop = y >= 0;
        return builder.when(isBelowTop & (y < rows.inputs), sums, visit);
      });
}

/// Bounds the input's column for one pixel of any tile, and any tap.
Bounds ConvGenerator::getReach(int64_t pixel) {
  int64_t lastFirst = (knownTiles - 1) * pixels * knownColumns.phases;
  Bounds reach =
      getTapBounds(knownColumns, lastFirst + knownColumns.phases - 1);
  int64_t shift = pixel * knownColumns.stride;
  return {reach.min + shift, reach.max + shift};
}

Value ConvGenerator::getPixel(Value row, Number column, Bounds reach) {
  Value pixel = builder.advance(row, column * inChannels);
  if (builder.isGeneric() || reach.min < 0)
    pixel = builder.choose(column >= 0, pixel, getPadding());
  if (builder.isGeneric() || reach.max >= knownColumns.inputs)
    pixel = builder.choose(column < columns.inputs, pixel, getPadding());
  return pixel;
}

Number ConvGenerator::loadInput(Value pointer, Number index, int64_t count) {
  Number value = builder.load(pointer, index, count,
                              useHalf ? builder.getF16Type() : nullptr);
  return value.isFloat() ? value : value - inputZp;
}

Number ConvGenerator::loadWeights(Value pointer, Number index) {
  Number value = builder.load(pointer, index, lanes,
                              useHalf ? builder.getF16Type() : nullptr);
  return value.isFloat() ? value : value - weightZp;
}

Value ConvGenerator::getWeights(Number channel) {
  Number offset = channel / ConvOp::kBlockChannels * blockStride;
  if (lanes < ConvOp::kBlockChannels)
    offset = offset + channel % ConvOp::kBlockChannels;
  return builder.advance(weights, offset + image * imageStride);
}

Number ConvGenerator::multiplyAdd(Number lhs, Number rhs, Number sum) {
  // A CPU's compiler makes the best of `fma`, which some GPUs only emulate.
  if (sum.isFloat() && plan.getDeviceClass() == DeviceClass::CPU)
    return lhs.apply<math::FmaOp>(rhs, sum);
  lhs = lhs.resize(sumType);
  return sum + lhs * rhs.resize(sumType);
}

Numbers ConvGenerator::getZeros(int64_t count) {
  return Numbers(count, getConstant(builder, getLanesType(sumType, lanes), 0));
}

/// The innermost loop, over the input channels of one tap.
Numbers ConvGenerator::emitProducts(ArrayRef<Value> inputs,
                                    ArrayRef<Value> filters, Number depth,
                                    const Numbers &sums) {
  if (plan.getDot() && !builder.isGeneric() && canUseDotProducts(conv))
    return emitDotProducts(inputs, filters, depth, sums);
  // A GPU loads four inputs as fast as one. Four products are also as many as
  // are added in half precision before they join the wide sum.
  bool isWide = !builder.isGeneric() && knownDepth % 4 == 0 &&
                (useHalf || plan.getDeviceClass() == DeviceClass::GPU);
  int64_t step = isWide ? 4 : 1;
  // A small tile would wait for each addition, so its products take turns
  // between copies of the sums.
  int64_t count = std::ssize(sums);
  int64_t copies = useHalf ? 1 : std::max<int64_t>(step / count, 1);
  Numbers parts = sums;
  parts.append(getZeros(count * (copies - 1)));
  parts = builder.loop(0, inChannels, step, parts, [&](Number k, Numbers sums) {
    Numbers factors;
    for (Value filter : filters)
      for (int64_t i : llvm::seq(step))
        factors.push_back(loadWeights(filter, (depth + k + i) * depthStride));
    for (int64_t pixel : llvm::seq(pixels)) {
      Number values = loadInput(inputs[pixel], k, step);
      for (int64_t vector : llvm::seq(vectors)) {
        int64_t index = pixel * vectors + vector;
        Number half;
        for (int64_t i : llvm::seq(step)) {
          Number value = builder.extract(values, i);
          Number factor = factors[vector * step + i];
          Number &sum = useHalf ? half : sums[index + i % copies * count];
          sum = Value(sum) ? multiplyAdd(value, factor, sum) : value * factor;
        }
        if (useHalf)
          sums[index] = sums[index] + half.convert<arith::ExtFOp>(sumType);
      }
    }
    return sums;
  });
  for (int64_t index : llvm::seq(count, count * copies))
    parts[index % count] = parts[index % count] + parts[index];
  parts.truncate(count);
  return parts;
}

/// A lane for the product of four `bytes` with each channel's four weights.
Number ConvGenerator::dot(Number bytes, ArrayRef<Value> channels) {
  SmallVector<Value> products;
  for (Value channel : channels)
    products.push_back(DotOp::create(builder, sumType, bytes, channel));
  if (lanes == 1)
    return {builder, products.front()};
  return {builder, vector::FromElementsOp::create(
                       builder, getLanesType(sumType, lanes), products)};
}

/// The innermost loop for bytes, which are multiplied as they are stored. The
/// zero point is summed as one more pixel, and subtracted afterwards.
Numbers ConvGenerator::emitDotProducts(ArrayRef<Value> inputs,
                                       ArrayRef<Value> filters, Number depth,
                                       Numbers sums) {
  constexpr int64_t step = 4;
  Type byte = builder.getI8Type(), quad = getLanesType(byte, step);
  sums.append(getZeros(vectors));
  sums = builder.loop(0, inChannels, step, sums, [&](Number k, Numbers sums) {
    Numbers values;
    for (Value pixel : inputs)
      values.push_back(builder.load(pixel, k, step, byte));
    if (conv.getInputZp())
      values.push_back(
          getConstant(builder, quad, static_cast<double>(conv.getInputZp())));
    for (auto [index, filter] : llvm::enumerate(filters)) {
      Numbers rows;
      for (int64_t i : llvm::seq(step))
        rows.push_back(
            builder.load(filter, (depth + k + i) * depthStride, lanes, byte));
      SmallVector<Value> channels;
      for (int64_t lane : llvm::seq(lanes))
        channels.push_back(vector::FromElementsOp::create(
            builder, quad, llvm::map_to_vector(rows, [&](Number row) -> Value {
              return builder.extract(row, lane);
            })));
      for (auto [pixel, value] : llvm::enumerate(values)) {
        Number &sum = sums[pixel * vectors + index];
        sum = sum + dot(value, channels);
      }
    }
    return sums;
  });
  Numbers results;
  for (int64_t index : llvm::seq(pixels * vectors))
    results.push_back(sums[index] - sums[pixels * vectors + index % vectors]);
  return results;
}

void ConvGenerator::emitDenseTile(Number column, Number channel) {
  // Vectors beyond the last repeat it, and are not stored.
  bool mayOverrun = builder.isGeneric() ||
                    divideCeilSigned(knownChannels, lanes) % vectors != 0;
  SmallVector<Value> filters;
  for (int64_t vector : llvm::seq(vectors)) {
    Number first = channel + vector * lanes;
    if (vector && mayOverrun)
      first = min(first, (outChannels - 1) / lanes * lanes);
    filters.push_back(getWeights(first));
  }

  auto emitRow = [&](Number tapY, Value row, const Numbers &sums) {
    return loopOverTaps(
        columns, column, sums, [&](Number tapX, Number x, const Numbers &sums) {
          SmallVector<Value> inputs;
          for (int64_t pixel : llvm::seq(pixels))
            inputs.push_back(
                getPixel(row, x + columns.stride * pixel, getReach(pixel)));
          return emitProducts(inputs, filters,
                              (tapY * columns.taps + tapX) * inChannels, sums);
        });
  };
  finishTile(loopOverRows(getZeros(pixels * vectors), emitRow), column,
             channel);
}

/// One row of a known window. Each input is loaded once for all its taps.
Numbers ConvGenerator::emitSlidingWindow(Value row, Value filters,
                                         Number column, Numbers sums) {
  std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>> users;
  Numbers factors;
  for (int64_t tap : llvm::seq(knownColumns.taps)) {
    factors.push_back(loadWeights(filters, depthStride * tap));
    for (int64_t pixel : llvm::seq(pixels))
      users[pixel * knownColumns.stride + tap * knownColumns.step -
            knownColumns.padding]
          .emplace_back(pixel, tap);
  }
  int64_t lastFirst = (knownTiles - 1) * pixels * knownColumns.stride;
  for (auto &[shift, uses] : users) {
    Value pointer = getPixel(row, column * columns.stride + shift,
                             {shift, lastFirst + shift});
    Number value = loadInput(pointer, 0, lanes);
    for (auto [pixel, tap] : uses)
      sums[pixel] = multiplyAdd(value, factors[tap], sums[pixel]);
  }
  return sums;
}

void ConvGenerator::emitDepthwiseTile(Number column, Number channel) {
  constexpr int64_t kMaxUnrolledTaps = 7;
  Value filters = getWeights(channel);
  auto emitRow = [&](Number tapY, Value row, const Numbers &sums) {
    row = builder.advance(row, channel);
    Value taps = builder.advance(filters, tapY * columns.taps * depthStride);
    if (!builder.isGeneric() && knownColumns.taps <= kMaxUnrolledTaps)
      return emitSlidingWindow(row, taps, column, sums);
    return loopOverTaps(
        columns, column, sums, [&](Number tapX, Number x, Numbers sums) {
          Number factor = loadWeights(taps, tapX * depthStride);
          for (int64_t pixel : llvm::seq(pixels)) {
            Value pointer =
                getPixel(row, x + columns.stride * pixel, getReach(pixel));
            sums[pixel] =
                multiplyAdd(loadInput(pointer, 0, lanes), factor, sums[pixel]);
          }
          return sums;
        });
  };
  finishTile(loopOverRows(getZeros(pixels), emitRow), column, channel);
}

void ConvGenerator::finishVector(Number sum, Number column, Number channel) {
  if (!builder.isGeneric())
    return emitBodyAndStore(builder, conv, output,
                            {{image, outputRow, column, channel}, 3, lanes},
                            sum);
  Number pixel = (image * rows.outputs + outputRow) * columns.outputs + column;
  builder.store(sum, output, pixel * outChannels + channel,
                lanes > 1 ? Value(outChannels - channel) : nullptr);
}

/// Whether a body is about as quick as storing its sum and loading it again.
static bool isShort(Region &body) {
  constexpr size_t kMaxOperations = 14;
  return body.front().getOperations().size() <= kMaxOperations &&
         llvm::none_of(body.front(), [](Operation &op) {
           return isa<ScaleOp>(op) || isa<math::MathDialect>(op.getDialect());
         });
}

void ConvGenerator::finishTile(const Numbers &sums, Number column,
                               Number channel) {
  int64_t width = std::ssize(sums) / pixels;
  bool spareColumns = builder.isGeneric() ||
                      knownColumns.outputs % (pixels * knownColumns.phases);
  bool spareVectors =
      builder.isGeneric() || divideCeilSigned(knownChannels, lanes) % width;
  auto finishIf = [&](bool mayBeSpare, Number isInside,
                      function_ref<void()> finish) {
    mayBeSpare ? builder.when(isInside, finish) : finish();
  };
  auto finishPixel = [&](Number pixel, function_ref<Number(int64_t)> getSum) {
    Number x = column + pixel * columns.phases;
    finishIf(spareColumns, x < columns.outputs, [&] {
      for (int64_t vector : llvm::seq(width)) {
        Number first = channel + vector * lanes;
        finishIf(vector && spareVectors, first < outChannels,
                 [&] { finishVector(getSum(vector), x, first); });
      }
    });
  };

  constexpr int64_t kMaxUnrolledSums = 4;
  if (pixels == 1 || std::ssize(sums) <= kMaxUnrolledSums ||
      (!builder.isGeneric() && isShort(conv.getBody()))) {
    for (int64_t pixel : llvm::seq(pixels))
      finishPixel(pixel, [&](int64_t i) { return sums[pixel * width + i]; });
    return;
  }
  // A copy of a long body for each pixel would only take longer to compile.
  Value spilled = builder.allocate(sumType, std::ssize(sums) * lanes);
  for (auto [index, sum] : llvm::enumerate(sums))
    builder.store(sum, spilled, index * lanes);
  builder.loop(0, pixels, 1, [&](Number pixel) {
    finishPixel(pixel, [&](int64_t i) {
      return builder.load(spilled, (pixel * width + i) * lanes, lanes);
    });
  });
}

Kernel ConvGenerator::generate() {
  // The grid runs over channels, over tiles and phases of a row, and over rows.
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  int64_t repeat = conv.getTileAttr().getRepeat();
  Number channels = builder.parameter(vectors * lanes);
  Number share = builder.parameter(repeat);
  Number tiles = builder.parameter(knownTiles);
  Number channel = builder.globalId(0) * channels;
  Number phase = builder.globalId(1) % columns.phases;
  Number firstTile = builder.globalId(1) / columns.phases * share;
  image = builder.globalId(2) / rows.outputs;
  outputRow = builder.globalId(2) % rows.outputs;

  builder.when(channel < outChannels, [&] {
    builder.loopOverShare(firstTile, share, tiles, 1, [&](Number tile) {
      Number column = tile * pixels * columns.phases + phase;
      if (!isDepthwise)
        return emitDenseTile(column, channel);
      builder.loopOverShare(
          channel, channels, outChannels, lanes,
          [&](Number first) { emitDepthwiseTile(column, first); });
    });
  });

  std::array items{divideCeilSigned(knownChannels, vectors * lanes),
                   divideCeilSigned(knownTiles, repeat) * knownColumns.phases,
                   conv.getType().getDimSize(0) * knownRows.outputs};
  return builder.finish(items, chooseGroup(plan, conv.getTileAttr(), items));
}

Kernel clgpu::generateConvolution(ConvOp conv, PlanAttr plan) {
  return ConvGenerator(conv, plan).generate();
}
