//===- ConvKernel.cpp - Windows, inputs and weights -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;
using llvm::divideFloorSigned;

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

ConvKernel::ConvKernel(ConvOp conv, PlanAttr plan)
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

Axis<Number> ConvKernel::getParameters(const Axis<int64_t> &axis) {
  return {builder.parameter(axis.inputs), builder.parameter(axis.outputs),
          builder.parameter(axis.taps),   builder.parameter(axis.stride),
          builder.parameter(axis.step),   builder.parameter(axis.padding),
          builder.parameter(axis.phases)};
}

Value ConvKernel::getPadding() {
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

Numbers ConvKernel::loopOverTaps(const Axis<Number> &axis, Number output,
                                 const Numbers &sums, TapBody body) {
  Number origin = output * axis.stride - axis.padding;
  Number first = (origin % axis.phases + axis.phases) % axis.phases;
  return builder.loop(
      first, axis.taps, axis.phases, sums,
      [&](Number tap, const Numbers &sums) {
        return body(tap, (origin + tap * axis.step) / axis.phases, sums);
      });
}

Numbers ConvKernel::loopOverRows(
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

Bounds ConvKernel::getReach(int64_t pixel) {
  int64_t lastFirst = (knownTiles - 1) * pixels * knownColumns.phases;
  Bounds reach =
      getTapBounds(knownColumns, lastFirst + knownColumns.phases - 1);
  int64_t shift = pixel * knownColumns.stride;
  return {reach.min + shift, reach.max + shift};
}

Value ConvKernel::getPixel(Value row, Number column, Bounds reach) {
  Value pixel = builder.advance(row, column * inChannels);
  if (builder.isGeneric() || reach.min < 0)
    pixel = builder.choose(column >= 0, pixel, getPadding());
  if (builder.isGeneric() || reach.max >= knownColumns.inputs)
    pixel = builder.choose(column < columns.inputs, pixel, getPadding());
  return pixel;
}

Number ConvKernel::loadInput(Value pointer, Number index, int64_t count) {
  Number value = builder.load(pointer, index, count,
                              useHalf ? builder.getF16Type() : nullptr);
  return value.isFloat() ? value : value - inputZp;
}

Number ConvKernel::loadWeights(Value pointer, Number index) {
  Number value = builder.load(pointer, index, lanes,
                              useHalf ? builder.getF16Type() : nullptr);
  return value.isFloat() ? value : value - weightZp;
}

Value ConvKernel::getWeights(Number channel) {
  Number offset = channel / ConvOp::kBlockChannels * blockStride;
  if (lanes < ConvOp::kBlockChannels)
    offset = offset + channel % ConvOp::kBlockChannels;
  return builder.advance(weights, offset + image * imageStride);
}

Number ConvKernel::multiplyAdd(Number lhs, Number rhs, Number sum) {
  // A CPU's compiler makes the best of `fma`, which some GPUs only emulate.
  if (sum.isFloat() && plan.getDeviceClass() == DeviceClass::CPU)
    return lhs.apply<math::FmaOp>(rhs, sum);
  lhs = lhs.resize(sumType);
  return sum + lhs * rhs.resize(sumType);
}

Numbers ConvKernel::getZeros(int64_t count) {
  return Numbers(count, getConstant(builder, getLanesType(sumType, lanes), 0));
}
