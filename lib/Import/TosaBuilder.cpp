//===- TosaBuilder.cpp - Short spellings for TOSA -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "TosaBuilder.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace carina;
using namespace mlir;

static ShapedType getTypeOf(Value value) {
  return cast<ShapedType>(value.getType());
}

Value TosaBuilder::constant(ElementsAttr values) {
  Value &result = constants[values];
  if (!result)
    result = tosa::ConstOp::create(*this, values.getType(), values);
  return result;
}

Value TosaBuilder::shapeConstant(ArrayRef<int64_t> values) {
  Value &result = constants[getDenseI64ArrayAttr(values)];
  if (!result)
    result = tosa::getTosaConstShape(*this, values);
  return result;
}

Value TosaBuilder::zeroPoint(Type elementType, int64_t value) {
  return constant(DenseElementsAttr::get(RankedTensorType::get(1, elementType),
                                         getIntegerAttr(elementType, value)));
}

Value TosaBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  if (getShape(input) == shape)
    return input;
  return tosa::ReshapeOp::create(*this, getTypeOf(input).clone(shape), input,
                                 shapeConstant(shape));
}

Value TosaBuilder::crop(Value input, ArrayRef<int64_t> shape) {
  if (getShape(input) == shape)
    return input;
  Value start = shapeConstant(SmallVector<int64_t>(shape.size(), 0));
  return tosa::SliceOp::create(*this, getTypeOf(input).clone(shape), input,
                               start, shapeConstant(shape));
}

Value TosaBuilder::clamp(Value input, int64_t min, int64_t max) {
  Type type = getElementTypeOrSelf(input);
  unsigned bits = type.getIntOrFloatBitWidth();
  if (min == llvm::minIntN(bits) && max == llvm::maxIntN(bits))
    return input;
  return tosa::ClampOp::create(*this, input.getType(), input,
                               getIntegerAttr(type, min),
                               getIntegerAttr(type, max));
}

Value TosaBuilder::rescale(Value input, Type elementType,
                           ArrayRef<FixedPointScale> scales, int64_t inputZp,
                           int64_t outputZp) {
  SmallVector<int32_t> multipliers;
  SmallVector<int8_t> shifts;
  for (FixedPointScale scale : scales) {
    multipliers.push_back(scale.multiplier);
    shifts.push_back(static_cast<int8_t>(scale.shift));
  }
  // Named, so that the order of the constants is the same with any compiler.
  Value multiplier = constant<int32_t>(std::ssize(scales), multipliers);
  Value shift = constant<int8_t>(std::ssize(scales), shifts);
  Value inputOffset = zeroPoint(getElementTypeOrSelf(input), inputZp);
  Value outputOffset = zeroPoint(elementType, outputZp);
  return tosa::RescaleOp::create(
      *this, getTypeOf(input).clone(elementType), input, multiplier, shift,
      inputOffset, outputOffset, /*scale32=*/true,
      tosa::RoundingMode::DOUBLE_ROUND, /*per_channel=*/scales.size() > 1,
      /*input_unsigned=*/false, /*output_unsigned=*/false);
}

Value TosaBuilder::widen(Value input, int64_t zeroPoint, int exponent) {
  return rescale(input, getI32Type(), FixedPointScale::getPowerOfTwo(exponent),
                 zeroPoint, 0);
}

Type TosaBuilder::getBroadcastType(Value lhs, Value rhs) {
  SmallVector<int64_t> shape;
  for (auto [left, right] : llvm::zip_equal(getShape(lhs), getShape(rhs)))
    shape.push_back(std::max(left, right));
  return getTypeOf(lhs).clone(shape);
}
