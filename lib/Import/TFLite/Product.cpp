//===- Product.cpp - Weighted sums and their scales -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Product.h"

#include "carina/Dialect/Tosa/Ranges.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// An accumulator of 48 bits is safe from a bias of this many.
static constexpr unsigned kMaxWideBiasBits = 47;
/// How far TFLite lets a bias's scale be off, in units of the output's.
static constexpr double kBiasScaleTolerance = 0.02;

LogicalResult Product::check() const {
  int64_t channels = weights.shape[channelAxis];
  if (bias && llvm::product_of(bias->shape) != channels)
    return op.emitError() << "the bias " << bias->label << " has the shape "
                          << formatShape(bias->shape) << ", expected ["
                          << channels << "]";
  if (!input.isNarrow())
    return success();
  if (weights.isUnsigned() != input.isUnsigned())
    return op.emitLimit() << "the weights " << weights.label << " are "
                          << getElementTypeName(weights.type) << ", expected "
                          << (input.isUnsigned() ? "uint8" : "int8");
  if (weights.isUnsigned() && weights.scales.size() > 1)
    return op.emitError() << "the uint8 weights " << weights.label << " have "
                          << weights.scales.size() << " scales, expected 1";
  if (!isMatrix && !weights.isUnsigned() && weights.getZeroPoint() != 0)
    return op.emitLimit() << "the weights " << weights.label
                          << " have the zero point " << weights.getZeroPoint()
                          << ", expected 0";
  if (weights.scales.size() > 1 && weights.quantizedDimension != channelAxis)
    return op.emitError() << "the weights " << weights.label
                          << " are quantised along dimension "
                          << weights.quantizedDimension << ", expected "
                          << channelAxis;
  return bias ? checkQuantizedBias() : success();
}

bool Product::hasOneMultiplier() const {
  return weights.isUnsigned() || (isMatrix && weights.scales.size() == 1);
}

LogicalResult Product::checkQuantizedBias() const {
  for (int64_t zeroPoint : bias->zeroPoints)
    if (zeroPoint != 0)
      return op.emitError()
             << "the bias " << bias->label << " has the zero point "
             << zeroPoint << ", expected 0";
  // The per-channel kernels ignore the scale, and so real models may be wrong.
  double product = input.getScale() * weights.getScale();
  if (hasOneMultiplier() && bias->scales.size() == 1 &&
      std::abs(bias->getScale() - product) >
          kBiasScaleTolerance * op.output.getScale())
    return op.emitError() << "the bias " << bias->label << " has the scale "
                          << bias->getScale()
                          << ", but its input and weights call for " << product;
  if (bias->type != ElementType::Int64)
    return success();
  if (input.getBits() == 8)
    return op.emitError() << "tensor " << bias->label
                          << " is int64, expected int32";
  for (int64_t value : bias->readIndices())
    if (!llvm::isIntN(kMaxWideBiasBits, value))
      return op.emitLimit()
             << "the bias " << bias->label << " holds " << value
             << ", which does not fit in " << kMaxWideBiasBits << " bits";
  return success();
}

/// The part of a tensor that holds `channels` of `total`, which are outermost.
static Value getPart(Graph &graph, GraphTensor tensor,
                     Product::Channels channels, int64_t total,
                     ArrayRef<int64_t> shape) {
  size_t bytes = tensor.data.size() / total;
  tensor.data =
      tensor.data.slice(channels.first * bytes, channels.count * bytes);
  return graph.getSignedValue(tensor, shape);
}

Value Product::getWeights(Channels channels, ArrayRef<int64_t> shape) const {
  int64_t total = weights.shape[channelAxis];
  if (weights.isConstant())
    return getPart(op.graph, weights, channels, total, shape);
  Value all = op.graph.getSignedValue(weights, weights.shape);
  return op.builder.reshape(
      op.builder.sliceAxis(all, channelAxis, channels.first, channels.count),
      shape);
}

Value Product::getBias(Channels channels) const {
  TosaBuilder &builder = op.builder;
  auto type = RankedTensorType::get(channels.count, accumulator);
  if (!bias)
    return builder.constant(cast<ElementsAttr>(builder.getZeroAttr(type)));
  int64_t total = weights.shape[channelAxis];
  if (!bias->isConstant())
    return builder.sliceAxis(op.graph.getValue(*bias, total), 0, channels.first,
                             channels.count);
  if (!accumulator.isInteger(48))
    return getPart(op.graph, *bias, channels, total, channels.count);
  SmallVector<int64_t> values = bias->readIndices();
  SmallVector<APInt> elements;
  for (int64_t value : ArrayRef(values).slice(channels.first, channels.count))
    elements.emplace_back(48, value, /*isSigned=*/true);
  return builder.constant(DenseElementsAttr::get(type, elements));
}

Value Product::getZeroPoint(const GraphTensor &operand) const {
  return op.builder.zeroPoint(op.graph.getType(operand).getElementType(),
                              operand.isNarrow() ? operand.getZeroPoint() : 0);
}

/// The reference wraps such a result around, which TOSA cannot do from 48 bits.
static bool mayScaleBeyond32Bits(Value sums, ArrayRef<FixedPointScale> scales) {
  SmallVector<int64_t> largest = getLargestSums(sums.getDefiningOp());
  for (size_t index = 0; index < std::max(largest.size(), scales.size());
       ++index) {
    FixedPointScale scale = scales[index % scales.size()];
    // The multiplier is rounded to 15 bits.
    if (std::ldexp(double(largest[index % largest.size()]) *
                       (double(scale.multiplier) + 32768),
                   -scale.shift) >= INT32_MAX)
      return true;
  }
  return false;
}

FailureOr<Value> Product::requantize(Value sums, Channels channels) const {
  if (!input.isNarrow())
    return sums;
  bool isWide = accumulator.isInteger(48) && !sumsIn32Bits;
  if (accumulator.isInteger(48) && sumsIn32Bits)
    sums = op.builder.narrow(sums, op.builder.getI32Type());
  ArrayRef<float> weightScales = weights.scales;
  if (weightScales.size() > 1)
    weightScales = weightScales.slice(channels.first, channels.count);
  SmallVector<FixedPointScale> scales;
  for (double weightScale : weightScales) {
    double product = input.getScale() * weightScale;
    // Only the reference's per-channel kernels multiply in double precision.
    if (hasOneMultiplier())
      product = static_cast<float>(product);
    double factor = product / op.output.getScale();
    FailureOr<FixedPointScale> scale = op.quantize(factor);
    if (failed(scale))
      return failure();
    if (isWide && scale->shift < FixedPointScale::kMinShift + 16)
      return op.emitLimit()
             << "the scales of its inputs and of tensor " << op.output.label
             << " call for a factor of " << factor << ", which is 2^13 or more";
    scales.push_back(*scale);
  }
  if (isWide && mayScaleBeyond32Bits(sums, scales))
    return op.emitLimit()
           << "its sums may exceed 32 bits in the scale of tensor "
           << op.output.label;
  return op.requantize(sums, scales);
}
