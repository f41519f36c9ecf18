//===- TosaBuilder.cpp - Short spellings for TOSA -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Tosa/TosaBuilder.h"

#include "carina/Dialect/Utils/Resources.h"

#include "carina/Dialect/Model/ModelInterface.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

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

Value TosaBuilder::constant(ShapedType type, ArrayRef<uint8_t> bytes) {
  ArrayRef data(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  return constant(createElements(type, "folded", data));
}

Value TosaBuilder::shapeConstant(ArrayRef<int64_t> values) {
  Value &result = constants[getDenseI64ArrayAttr(values)];
  if (!result)
    result = tosa::getTosaConstShape(*this, values);
  return result;
}

Value TosaBuilder::floats(ArrayRef<int64_t> shape, ArrayRef<float> values) {
  auto type = RankedTensorType::get(shape, getF32Type());
  if (values.size() == 1)
    return constant(DenseElementsAttr::get(type, values));
  return constant(type, {reinterpret_cast<const uint8_t *>(values.data()),
                         values.size() * sizeof(float)});
}

Value TosaBuilder::zeroPoint(Type elementType, int64_t value) {
  Attribute element =
      isa<FloatType>(elementType)
          ? Attribute(getFloatAttr(elementType, static_cast<double>(value)))
          : getIntegerAttr(elementType, value);
  return constant(
      DenseElementsAttr::get(RankedTensorType::get(1, elementType), element));
}

Value TosaBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  if (getShape(input) == shape)
    return input;
  return tosa::ReshapeOp::create(*this, getTypeOf(input).clone(shape), input,
                                 shapeConstant(shape));
}

Value TosaBuilder::slice(Value input, ArrayRef<int64_t> start,
                         ArrayRef<int64_t> shape) {
  if (getShape(input) == shape)
    return input;
  Value corner = shapeConstant(start);
  return tosa::SliceOp::create(*this, getTypeOf(input).clone(shape), input,
                               corner, shapeConstant(shape));
}

Value TosaBuilder::crop(Value input, ArrayRef<int64_t> shape) {
  return slice(input, SmallVector<int64_t>(shape.size(), 0), shape);
}

Value TosaBuilder::sliceAxis(Value input, int64_t axis, int64_t start,
                             int64_t size) {
  SmallVector<int64_t> corner(getRank(input), 0), shape(getShape(input));
  corner[axis] = start;
  shape[axis] = size;
  return slice(input, corner, shape);
}

Value TosaBuilder::transpose(Value input, ArrayRef<int32_t> order) {
  SmallVector<int64_t> shape, moved;
  for (int32_t axis : order) {
    shape.push_back(getShape(input)[axis]);
    if (shape.back() != 1)
      moved.push_back(axis);
  }
  if (llvm::is_sorted(moved))
    return reshape(input, shape);
  return tosa::TransposeOp::create(*this, getTypeOf(input).clone(shape), input,
                                   order);
}

Value TosaBuilder::concatenate(ValueRange inputs, int64_t axis) {
  if (inputs.size() == 1)
    return inputs.front();
  SmallVector<int64_t> shape(getShape(inputs.front()));
  for (Value input : inputs.drop_front())
    shape[axis] += getShape(input)[axis];
  return tosa::ConcatOp::create(*this, getTypeOf(inputs.front()).clone(shape),
                                inputs, axis);
}

Value TosaBuilder::broadcast(Value input, ArrayRef<int64_t> shape) {
  if (getShape(input) == shape)
    return input;
  SmallVector<int64_t> multiples;
  for (auto [from, to] : llvm::zip_equal(getShape(input), shape))
    multiples.push_back(to / from);
  return tosa::TileOp::create(*this, getTypeOf(input).clone(shape), input,
                              shapeConstant(multiples));
}

Value TosaBuilder::take(Value input, int64_t axis, ArrayRef<int32_t> indices) {
  int64_t count = std::ssize(indices);
  if (llvm::equal(indices, llvm::seq<int64_t>(indices[0], indices[0] + count)))
    return sliceAxis(input, axis, indices[0], count);
  if (getElementTypeOrSelf(input).isInteger())
    return takeBySlices(input, axis, indices);
  return take(input, axis, constant<int32_t>({1, count}, indices));
}

/// Repeats each entry of `axis`.
Value TosaBuilder::repeat(Value input, int64_t axis, int64_t times) {
  if (times == 1)
    return input;
  SmallVector<int64_t> shape(getShape(input));
  int64_t outer = llvm::product_of(ArrayRef(shape).take_front(axis + 1));
  int64_t inner = llvm::product_of(shape) / outer;
  shape[axis] *= times;
  return reshape(
      broadcast(reshape(input, {outer, 1, inner}), {outer, times, inner}),
      shape);
}

Value TosaBuilder::takeStrided(Value input, int64_t axis, int64_t first,
                               int64_t stride, int64_t count) {
  if (stride < 0) {
    Value part =
        takeStrided(input, axis, first + (count - 1) * stride, -stride, count);
    return tosa::ReverseOp::create(*this, part.getType(), part, axis);
  }
  if (stride == 1 || count == 1)
    return sliceAxis(input, axis, first, count);
  SmallVector<int64_t> shape(getShape(input));
  if (count * stride > shape[axis]) {
    Value head = takeStrided(input, axis, first, stride, count - 1);
    return concatenate(
        {head, sliceAxis(input, axis, first + (count - 1) * stride, 1)}, axis);
  }
  // Each entry is at the same place in a group of `stride`.
  int64_t start = std::min(first, shape[axis] - count * stride);
  int64_t outer = llvm::product_of(ArrayRef(shape).take_front(axis));
  int64_t inner = llvm::product_of(ArrayRef(shape).drop_front(axis + 1));
  Value groups = reshape(sliceAxis(input, axis, start, count * stride),
                         {outer, count, stride, inner});
  shape[axis] = count;
  return reshape(sliceAxis(groups, 2, first - start, 1), shape);
}

Value TosaBuilder::takeBySlices(Value input, int64_t axis,
                                ArrayRef<int32_t> indices) {
  // Indices that repeat form long runs in an input that repeats as well.
  int64_t times = llvm::is_sorted(indices)
                      ? llvm::divideCeil(indices.size(), getShape(input)[axis])
                      : 1;
  input = repeat(input, axis, times);
  SmallVector<int64_t> places;
  for (int32_t index : indices)
    places.push_back(!places.empty() && (places.back() + 1) / times == index
                         ? places.back() + 1
                         : index * times);

  SmallVector<Value> parts;
  for (ArrayRef rest(places); !rest.empty();) {
    int64_t stride = rest.size() > 1 ? rest[1] - rest[0] : 0, count = 1;
    while (stride != 0 && count < std::ssize(rest) &&
           rest[count] == rest[0] + count * stride)
      ++count;
    parts.push_back(takeStrided(input, axis, rest[0], stride, count));
    rest = rest.drop_front(count);
  }
  return concatenate(parts, axis);
}

Value TosaBuilder::take(Value input, int64_t axis, Value indices) {
  SmallVector<int64_t> shape(getShape(input));
  int64_t outer = llvm::product_of(ArrayRef(shape).take_front(axis));
  int64_t inner = llvm::product_of(ArrayRef(shape).drop_front(axis + 1));
  int64_t count = getTypeOf(indices).getNumElements();
  Value rows = reshape(input, {outer, shape[axis], inner});
  indices = broadcast(reshape(indices, {1, count}), {outer, count});
  shape[axis] = count;
  return reshape(
      tosa::GatherOp::create(
          *this, getTypeOf(input).clone({outer, count, inner}), rows, indices),
      shape);
}

Value TosaBuilder::scale(Value input, float factor) {
  return factor == 1 ? input : multiply(input, splat(factor, input));
}

Value TosaBuilder::withoutOverflow(Value result) {
  result.getDefiningOp()->setAttr(kNoOverflowAttrName, getUnitAttr());
  return result;
}

Value TosaBuilder::negate(Value input) {
  Value zero = zeroPoint(getElementTypeOrSelf(input));
  return tosa::NegateOp::create(*this, input.getType(), input, zero, zero);
}

Value TosaBuilder::select(Value condition, Value ifTrue, Value ifFalse) {
  ShapedType type = getBroadcastType(ifTrue, ifFalse);
  SmallVector<int64_t> shape;
  for (auto [left, right] :
       llvm::zip_equal(getShape(condition), type.getShape()))
    shape.push_back(std::max(left, right));
  return tosa::SelectOp::create(*this, type.clone(shape), condition, ifTrue,
                                ifFalse);
}

Value TosaBuilder::clampFloat(Value input, float min, float max) {
  if (std::isinf(min) && std::isinf(max))
    return input;
  // As in TFLite, an open end is the largest finite number.
  constexpr float largest = std::numeric_limits<float>::max();
  return tosa::ClampOp::create(*this, input.getType(), input,
                               getF32FloatAttr(std::max(min, -largest)),
                               getF32FloatAttr(std::min(max, largest)));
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
                           int64_t outputZp, tosa::RoundingMode rounding) {
  bool isWide = getElementTypeOrSelf(input).isInteger(48);
  SmallVector<int32_t> multipliers;
  SmallVector<int8_t> shifts;
  for (FixedPointScale scale : scales) {
    if (isWide)
      scale = {std::min<int32_t>(roundingShiftRight(scale.multiplier, 16),
                                 INT16_MAX),
               scale.shift - 16};
    multipliers.push_back(scale.multiplier);
    shifts.push_back(static_cast<int8_t>(scale.shift));
  }
  // Named, so that the order of the constants is the same with any compiler.
  int64_t count = std::ssize(scales);
  Value multiplier =
      isWide
          ? constant<int16_t>(count, llvm::to_vector_of<int16_t>(multipliers))
          : constant<int32_t>(count, multipliers);
  Value shift = constant<int8_t>(count, shifts);
  Value inputOffset = zeroPoint(getElementTypeOrSelf(input), inputZp);
  Value outputOffset = zeroPoint(elementType, outputZp);
  return tosa::RescaleOp::create(
      *this, getTypeOf(input).clone(elementType), input, multiplier, shift,
      inputOffset, outputOffset, /*scale32=*/!isWide,
      isWide ? tosa::RoundingMode::SINGLE_ROUND : rounding,
      /*per_channel=*/count > 1, /*input_unsigned=*/false,
      /*output_unsigned=*/false);
}

Value TosaBuilder::flipSign(Value input, bool toUnsigned) {
  if (auto earlier = input.getDefiningOp<tosa::RescaleOp>();
      earlier &&
      (toUnsigned ? earlier.getInputUnsigned() : earlier.getOutputUnsigned()))
    return earlier.getInput();
  // As an unsigned zero point, these bits are 128.
  auto flip = rescale(input, getI8Type(), FixedPointScale::getPowerOfTwo(0),
                      toUnsigned ? 0 : INT8_MIN, toUnsigned ? INT8_MIN : 0)
                  .getDefiningOp<tosa::RescaleOp>();
  flip.setInputUnsigned(!toUnsigned);
  flip.setOutputUnsigned(toUnsigned);
  return flip;
}

Value TosaBuilder::toSigned(Value input) { return flipSign(input, false); }

Value TosaBuilder::toUnsigned(Value input) { return flipSign(input, true); }

Value TosaBuilder::convert(Value input, Type elementType) {
  if (getElementTypeOrSelf(input) == elementType)
    return input;
  return tosa::CastOp::create(*this, getTypeOf(input).clone(elementType),
                              input);
}

Value TosaBuilder::widen(Value input, int64_t zeroPoint, int exponent) {
  // A rescale's input must be narrower than its shift.
  if (getTypeOf(input).getElementTypeBitWidth() + exponent > 30) {
    Value wide = widen(input, zeroPoint);
    return binary<tosa::LogicalLeftShiftOp>(
        wide, scalar<int32_t>(exponent, getRank(input)));
  }
  return rescale(input, getI32Type(), FixedPointScale::getPowerOfTwo(exponent),
                 zeroPoint, 0);
}

ShapedType TosaBuilder::getBroadcastType(Value lhs, Value rhs) {
  SmallVector<int64_t> shape;
  for (auto [left, right] : llvm::zip_equal(getShape(lhs), getShape(rhs)))
    shape.push_back(std::max(left, right));
  return getTypeOf(lhs).clone(shape);
}
