//===- Convolutions.cpp - Convolutions and matmul -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Converter.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::clgpu;

static FailureOr<ConvGeometry> getGeometry(Converter &converter, ConvKind kind,
                                           Value inputZp, Value weightZp) {
  std::optional<int64_t> input = converter.getInteger(inputZp);
  std::optional<int64_t> weight = converter.getInteger(weightZp);
  if (!input || !weight)
    return converter.emitError("the zero points must be constant");
  return ConvGeometry{.kind = kind,
                      .inputZp = *input,
                      .weightZp = *weight,
                      .isWide = getStorageBytes(converter.getResultType()) > 4};
}

/// Whether a convolution of 16-bit inputs has weights so small that no sum
/// passes 32 bits. Most have, and narrow sums are faster.
static bool sumsFit32Bits(Value input, Value weights,
                          const ConvGeometry &geometry) {
  ElementsAttr elements = getConstantSource(weights);
  RankedTensorType type = getTensorType(weights);
  if (!elements || !elements.getElementType().isInteger(8) ||
      elements.getNumElements() != type.getNumElements() ||
      getStorageBytes(input.getType()) > 2)
    return false;
  bool isDepthwise = geometry.kind == ConvKind::Depthwise;
  int64_t channels = isDepthwise ? type.getDimSize(2) * type.getDimSize(3)
                                 : type.getDimSize(0);
  int64_t terms = type.getNumElements() / channels, position = 0;
  SmallVector<int64_t> magnitudes(channels);
  for (int8_t weight : carina::getElements<int8_t>(elements)) {
    magnitudes[isDepthwise ? position % channels : position / terms] +=
        std::abs(weight - geometry.weightZp);
    ++position;
  }
  return *llvm::max_element(magnitudes) <=
         INT32_MAX / (std::abs(geometry.inputZp) - INT16_MIN);
}

static Number addBias(Converter &converter, Number sum, Value bias,
                      const Coordinates &at) {
  sum = converter.widen(sum);
  return sum + converter.widen(converter.element(bias, at));
}

/// What `input` pads or crops, if a window's own padding can stand for that.
/// `padding` is the top, bottom, left and right, and grows by a pad's.
static Value skipPadOrCrop(Converter &converter, Value input, int64_t zero,
                           MutableArrayRef<int64_t> padding) {
  if (auto pad = input.getDefiningOp<tosa::PadOp>()) {
    SmallVector<int64_t> sizes = getShapeValues(pad.getPadding());
    if (converter.getInteger(pad.getPadConst()) != zero || sizes[0] ||
        sizes[1] || sizes[6] || sizes[7])
      return nullptr;
    for (auto [side, size] : llvm::enumerate(padding))
      size += sizes[2 + side];
    return pad.getInput1();
  }
  auto slice = input.getDefiningOp<tosa::SliceOp>();
  if (!slice ||
      llvm::any_of(getShapeValues(slice.getStart()), llvm::identity()))
    return nullptr;
  ArrayRef<int64_t> whole = getTensorType(slice.getInput1()).getShape();
  ArrayRef<int64_t> part = getTensorType(input).getShape();
  // What was cropped must not show where there should be padding.
  if (whole[0] != part[0] || whole[3] != part[3] ||
      (whole[1] != part[1] && padding[1]) ||
      (whole[2] != part[2] && padding[3]))
    return nullptr;
  return slice.getInput1();
}

template <typename OpTy>
static FailureOr<Value> convertConv2D(Converter &converter, OpTy op,
                                      ConvKind kind) {
  FailureOr<ConvGeometry> geometry =
      getGeometry(converter, kind, op.getInputZp(), op.getWeightZp());
  if (failed(geometry))
    return failure();
  Value input = op.getInput();
  SmallVector<int64_t> padding;
  if constexpr (std::is_same_v<OpTy, tosa::TransposeConv2DOp>) {
    padding.assign(op.getOutPad());
  } else {
    padding.assign(op.getPad());
    while (Value inner =
               skipPadOrCrop(converter, input, geometry->inputZp, padding))
      input = inner;
    llvm::copy(op.getDilation(), geometry->dilations.begin());
    // A single tap is not dilated, by however much.
    ArrayRef<int64_t> taps =
        getTensorType(op.getWeight())
            .getShape()
            .drop_front(std::is_same_v<OpTy, tosa::Conv2DOp>);
    for (auto [dilation, count] : llvm::zip(geometry->dilations, taps))
      if (count == 1)
        dilation = 1;
  }
  llvm::copy(op.getStride(), geometry->strides.begin());
  geometry->padding = {padding[0], padding[2]};
  if (geometry->isWide)
    geometry->isWide =
        !sumsFit32Bits(input, converter.lookUp(op.getWeight()), *geometry);
  return converter.conv(
      converter.getResultType(), *geometry, converter.lookUp(input),
      converter.lookUp(op.getWeight()), [&](Number sum, const Coordinates &at) {
        return addBias(converter, sum, op.getBias(), at);
      });
}

static FailureOr<Value> convertMatMul(Converter &converter, tosa::MatMulOp op) {
  FailureOr<ConvGeometry> geometry =
      getGeometry(converter, ConvKind::Matmul, op.getAZp(), op.getBZp());
  if (failed(geometry))
    return failure();
  auto asImages = [](Value matrices) {
    ArrayRef<int64_t> shape = getTensorType(matrices).getShape();
    return SmallVector<int64_t>{shape[0], 1, shape[1], shape[2]};
  };
  RankedTensorType type = converter.getResultType();
  Value input =
      converter.view(converter.lookUp(op.getA()), asImages(op.getA()));
  Value product = converter.conv(type.clone(asImages(op)), *geometry, input,
                                 converter.lookUp(op.getB()));
  return converter.view(product, type.getShape());
}

static Value convertConv3D(Converter &converter, tosa::Conv3DOp op) {
  RankedTensorType type = converter.getResultType();
  return converter.reduce(
      type,
      type.getElementType().isInteger() ? arith::AtomicRMWKind::addi
                                        : arith::AtomicRMWKind::addf,
      getTensorType(op.getWeight()).getShape().drop_front(),
      [&](const Coordinates &at) {
        // The result's NDHWC, then a tap's depth, row, column and channel.
        Coordinates tap{at[0]};
        for (int axis : {0, 1, 2})
          tap.push_back(at[1 + axis] * op.getStride()[axis] +
                        at[5 + axis] * op.getDilation()[axis] -
                        op.getPad()[2 * axis]);
        tap.push_back(at[8]);
        Number zero = converter.scalar(op.getInputZp());
        Number value =
            converter.readOr(converter.lookUp(op.getInput()), tap, zero) - zero;
        Number weight = converter.element(op.getWeight(), at);
        return converter.widen(value *
                               (weight - converter.scalar(op.getWeightZp())));
      },
      [&](Number sum, const Coordinates &at) {
        return addBias(converter, sum, op.getBias(), at);
      });
}

FailureOr<Value> Converter::convertConvolution() {
  return TypeSwitch<Operation *, FailureOr<Value>>(op)
      .Case([&](tosa::Conv2DOp conv) {
        return convertConv2D(*this, conv, ConvKind::Standard);
      })
      .Case([&](tosa::Conv3DOp conv) { return convertConv3D(*this, conv); })
      .Case([&](tosa::DepthwiseConv2DOp conv) {
        return convertConv2D(*this, conv, ConvKind::Depthwise);
      })
      .Case([&](tosa::MatMulOp matMul) { return convertMatMul(*this, matMul); })
      .Case([&](tosa::TransposeConv2DOp conv) {
        return convertConv2D(*this, conv, ConvKind::Transposed);
      })
      .Default(FailureOr<Value>(Value()));
}
