//===- Number.cpp - Arithmetic that builds IR -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/Number.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

bool Number::isFloat() const {
  return value && isa<FloatType>(getElementTypeOrSelf(value));
}

int64_t Number::getLanes() const {
  auto vector = value ? dyn_cast<VectorType>(getType()) : nullptr;
  return vector ? vector.getNumElements() : 1;
}

std::optional<int64_t> Number::getConstant() const {
  if (!value)
    return static_cast<int64_t>(literal);
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  return std::nullopt;
}

Number clgpu::getConstant(ImplicitLocOpBuilder &builder, Type type,
                          double value) {
  Type element = getElementTypeOrSelf(type);
  TypedAttr attr;
  if (isa<FloatType>(element))
    attr = builder.getFloatAttr(element, value);
  else
    attr = builder.getIntegerAttr(element, static_cast<int64_t>(value));
  if (auto vector = dyn_cast<VectorType>(type))
    attr = DenseElementsAttr::get(vector, attr);
  return {builder, arith::ConstantOp::create(builder, attr)};
}

Number Number::broadcast(int64_t lanes) const {
  if (getLanes() >= lanes)
    return *this;
  return {*builder, builder->createOrFold<vector::BroadcastOp>(
                        VectorType::get(lanes, getType()), value)};
}

Number Number::resize(Type element) const {
  Type own = getElementTypeOrSelf(getType());
  if (isFloat() || own == element)
    return *this;
  return own.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth()
             ? convert<arith::ExtSIOp>(element)
             : convert<arith::TruncIOp>(element);
}

Number Number::meet(Number other) const {
  if (!other.value)
    return clgpu::getConstant(*builder, getType(), other.literal);
  return other.broadcast(getLanes());
}

ImplicitLocOpBuilder &Number::unify(MutableArrayRef<Number> numbers) {
  Number widest;
  for (Number number : numbers)
    if (number.value && (!widest.value || number.getLanes() > 1))
      widest = number;
  for (Number &number : numbers)
    number = widest.meet(number);
  return *widest.builder;
}

template <typename IntOp, typename FloatOp>
static Number applyEither(Number lhs, Number rhs) {
  return lhs.isFloat() || rhs.isFloat() ? lhs.apply<FloatOp>(rhs)
                                        : lhs.apply<IntOp>(rhs);
}

Number clgpu::operator+(Number lhs, Number rhs) {
  return applyEither<arith::AddIOp, arith::AddFOp>(lhs, rhs);
}
Number clgpu::operator-(Number lhs, Number rhs) {
  return applyEither<arith::SubIOp, arith::SubFOp>(lhs, rhs);
}
Number clgpu::operator*(Number lhs, Number rhs) {
  return applyEither<arith::MulIOp, arith::MulFOp>(lhs, rhs);
}
Number clgpu::operator/(Number lhs, Number rhs) {
  return applyEither<arith::DivSIOp, arith::DivFOp>(lhs, rhs);
}
Number clgpu::operator%(Number lhs, Number rhs) {
  return lhs.apply<arith::RemSIOp>(rhs);
}
Number clgpu::operator&(Number lhs, Number rhs) {
  return lhs.apply<arith::AndIOp>(rhs);
}
Number clgpu::operator<<(Number lhs, Number rhs) {
  return lhs.apply<arith::ShLIOp>(rhs);
}
Number clgpu::operator>>(Number lhs, Number rhs) {
  return lhs.apply<arith::ShRSIOp>(rhs);
}
Number clgpu::min(Number lhs, Number rhs) {
  return lhs.apply<arith::MinSIOp>(rhs);
}
Number clgpu::max(Number lhs, Number rhs) {
  return lhs.apply<arith::MaxSIOp>(rhs);
}

static Number compare(arith::CmpIPredicate ofIntegers,
                      arith::CmpFPredicate ofFloats,
                      std::array<Number, 2> operands) {
  ImplicitLocOpBuilder &builder = Number::unify(operands);
  auto [lhs, rhs] = operands;
  return {builder,
          lhs.isFloat()
              ? builder.createOrFold<arith::CmpFOp>(ofFloats, lhs, rhs)
              : builder.createOrFold<arith::CmpIOp>(ofIntegers, lhs, rhs)};
}

Number clgpu::operator<(Number lhs, Number rhs) {
  return compare(arith::CmpIPredicate::slt, arith::CmpFPredicate::OLT,
                 {lhs, rhs});
}
Number clgpu::operator<=(Number lhs, Number rhs) {
  return compare(arith::CmpIPredicate::sle, arith::CmpFPredicate::OLE,
                 {lhs, rhs});
}
Number clgpu::isEqual(Number lhs, Number rhs) {
  return compare(arith::CmpIPredicate::eq, arith::CmpFPredicate::OEQ,
                 {lhs, rhs});
}

Number clgpu::select(Number condition, Number ifTrue, Number ifFalse) {
  ImplicitLocOpBuilder &builder = Number::unify(condition);
  if (!Value(ifTrue) && !Value(ifFalse))
    ifTrue = getConstant(builder, builder.getI32Type(), 0).meet(ifTrue);
  std::array choices{ifTrue, ifFalse};
  Number::unify(choices);
  for (Number &choice : choices)
    choice = choice.broadcast(condition.getLanes());
  return {builder, builder.createOrFold<arith::SelectOp>(condition, choices[0],
                                                         choices[1])};
}

Number clgpu::clamp(Number value, Number low, Number high) {
  if (!value.isFloat())
    return min(max(value, low), high);
  value = select(value < low, low, value);
  return select(value > high, high, value);
}

Number clgpu::combine(arith::AtomicRMWKind kind, Number lhs, Number rhs) {
  std::array operands{lhs, rhs};
  ImplicitLocOpBuilder &builder = Number::unify(operands);
  return {builder, arith::getReductionOp(kind, builder, builder.getLoc(),
                                         operands[0], operands[1])};
}
