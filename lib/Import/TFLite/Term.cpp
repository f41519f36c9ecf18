//===- Term.cpp - Formulas on tensors of any type -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Term.h"

#include "Overflow.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using namespace mlir::tosa;

Term Term::getIota(TosaBuilder &builder, int64_t count) {
  constexpr int64_t maxStored = 1 << 16;
  if (count <= maxStored)
    return {builder, builder.constant<int32_t>(
                         count, llvm::to_vector(llvm::seq(int32_t(count))))};
  int64_t rows = llvm::divideCeilSigned(count, maxStored);
  Term starts = getIota(builder, rows).reshape({rows, 1}) * maxStored;
  return (starts + getIota(builder, maxStored)).flatten().slice(0, 0, count);
}

Term Term::concatenate(ArrayRef<Term> parts, int64_t axis) {
  const Term &first = parts.front();
  return first.wrap(first.builder->concatenate(llvm::to_vector_of<Value>(parts),
                                               first.resolve(axis)));
}

Term Term::splat(Attribute element) const {
  auto type = RankedTensorType::get(SmallVector<int64_t>(getRank(), 1),
                                    getElementType());
  return wrap(builder->constant(DenseElementsAttr::get(type, element)));
}

Term Term::getConstant(double number) const {
  return isFloat() ? splat(builder->getFloatAttr(getElementType(), number))
                   : getInteger(int64_t(number));
}

Term Term::getInteger(int64_t number) const {
  return splat(builder->getIntegerAttr(getElementType(), number));
}

Term Term::getPositions(int64_t axis) const {
  SmallVector<int64_t> shape(getRank(), 1);
  shape[resolve(axis)] = getSize(axis);
  return getIota(*builder, getSize(axis)).reshape(shape);
}

Term Term::lift(const Operand &operand) const {
  return std::visit(
      llvm::makeVisitor([](const Term &term) { return term; },
                        [&](auto number) { return getConstant(number); }),
      operand);
}

Term Term::withRank(int64_t rank) const {
  SmallVector<int64_t> shape(std::max<int64_t>(rank - getRank(), 0), 1);
  llvm::append_range(shape, getShape());
  return reshape(shape);
}

std::pair<Term, Term> Term::align(const Operand &rhs) const {
  Term other = lift(rhs);
  return {withRank(other.getRank()), other.withRank(getRank())};
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

template <typename OpTy>
Term Term::binary(const Operand &rhs, auto... attributes) const {
  auto [left, right] = align(rhs);
  return wrap(builder->binary<OpTy>(left, right, attributes...));
}

Term Term::operator+(const Operand &rhs) const { return binary<AddOp>(rhs); }
Term Term::operator-(const Operand &rhs) const { return binary<SubOp>(rhs); }
Term Term::operator-() const { return wrap(builder->negate(value)); }
Term Term::power(const Operand &exponent) const {
  return binary<PowOp>(exponent);
}

Term Term::operator*(const Operand &rhs) const {
  auto [left, right] = align(rhs);
  return wrap(builder->multiply(left, right));
}

Term Term::operator/(const Operand &rhs) const {
  return isFloat() ? *this * lift(rhs).withRank(getRank()).apply<ReciprocalOp>()
                   : binary<IntDivOp>(rhs);
}

Term Term::operator>>(const Operand &rhs) const {
  return binary<ArithmeticRightShiftOp>(rhs, /*round=*/false);
}

Term Term::operator<<(const Operand &rhs) const {
  return binary<LogicalLeftShiftOp>(rhs);
}

Term Term::subtractWrapping(const Operand &rhs) const {
  auto [left, right] = align(rhs);
  return getElementType().isInteger(32)
             ? wrap(tflite::subtractWrapping(*builder, left, right))
             : left - right;
}

Term Term::combine(Combiner combiner, const Operand &rhs) const {
  auto [left, right] = align(rhs);
  switch (combiner) {
  case Combiner::Sum:
    if (getElementType().isInteger(32))
      return wrap(addWrapping(*builder, left, right));
    return isBool() ? left | right : left + right;
  case Combiner::Product:
    return isBool() ? left & right : left * right;
  case Combiner::Min:
    return isBool() ? left & right : left.binary<MinimumOp>(right);
  case Combiner::Max:
    return isBool() ? left | right : left.binary<MaximumOp>(right);
  }
  llvm_unreachable("unknown combiner");
}

template <typename OpTy>
Term Term::reduceWith(int64_t axis) const {
  SmallVector<int64_t> shape(getShape());
  shape[axis] = 1;
  return wrap(OpTy::create(
      *builder, RankedTensorType::get(shape, getElementType()), value, axis));
}

Term Term::reduce(Combiner combiner, int64_t axis) const {
  axis = resolve(axis);
  int64_t count = getSize(axis), half = (count + 1) / 2;
  if (count == 1)
    return *this;
  switch (combiner) {
  case Combiner::Sum:
    if (getElementType().isInteger(32))
      return wrap(sumWrapping(*builder, value, axis));
    return isBool() ? reduceWith<ReduceAnyOp>(axis)
                    : reduceWith<ReduceSumOp>(axis);
  case Combiner::Min:
    return isBool() ? reduceWith<ReduceAllOp>(axis)
                    : reduceWith<ReduceMinOp>(axis);
  case Combiner::Max:
    return isBool() ? reduceWith<ReduceAnyOp>(axis)
                    : reduceWith<ReduceMaxOp>(axis);
  case Combiner::Product:
    break;
  }
  if (isFloat() || isBool())
    return isBool() ? reduceWith<ReduceAllOp>(axis)
                    : reduceWith<ReduceProductOp>(axis);
  // TOSA has this reduction only for floats.
  Term rest = slice(axis, half, count - half).pad(axis, 0, count % 2, 1);
  return (slice(axis, 0, half) * rest).reduce(combiner, axis);
}

//===----------------------------------------------------------------------===//
// Logic
//===----------------------------------------------------------------------===//

Term Term::operator&(const Operand &rhs) const {
  return isBool() ? binary<LogicalAndOp>(rhs) : binary<BitwiseAndOp>(rhs);
}

Term Term::operator|(const Operand &rhs) const {
  return isBool() ? binary<LogicalOrOp>(rhs) : binary<BitwiseOrOp>(rhs);
}

Term Term::operator^(const Operand &rhs) const {
  return isBool() ? binary<LogicalXorOp>(rhs) : binary<BitwiseXorOp>(rhs);
}

Term Term::equals(const Operand &rhs) const {
  auto [left, right] = align(rhs);
  return isBool() ? !(left ^ right)
                  : wrap(builder->compare<EqualOp>(left, right));
}

Term Term::operator>(const Operand &rhs) const {
  auto [left, right] = align(rhs);
  return wrap(builder->compare<GreaterOp>(left, right));
}

Term Term::operator>=(const Operand &rhs) const {
  auto [left, right] = align(rhs);
  return wrap(builder->compare<GreaterEqualOp>(left, right));
}

Term Term::select(const Operand &ifTrue, const Operand &ifFalse) const {
  Term model =
      std::get<Term>(std::holds_alternative<Term>(ifTrue) ? ifTrue : ifFalse);
  auto [first, second] = model.lift(ifTrue).withRank(getRank()).align(ifFalse);
  return wrap(builder->select(withRank(first.getRank()), first, second));
}

Term Term::convert(Type elementType) const {
  // TOSA has no cast between floats and booleans.
  if (isFloat() && elementType.isInteger(1))
    return !equals(0);
  if (isBool() && elementType.isFloat())
    return convert(builder->getI8Type()).convert(elementType);
  return wrap(builder->convert(value, elementType));
}

//===----------------------------------------------------------------------===//
// Data movement
//===----------------------------------------------------------------------===//

Term Term::broadcast(ArrayRef<int64_t> shape) const {
  return wrap(builder->broadcast(withRank(std::ssize(shape)), shape));
}

Term Term::reverse(int64_t axis) const {
  if (getSize(axis) == 1)
    return *this;
  return wrap(
      ReverseOp::create(*builder, value.getType(), value, resolve(axis)));
}

Term Term::pad(int64_t axis, int64_t before, int64_t after,
               const Operand &fill) const {
  axis = resolve(axis);
  SmallVector<int64_t> amounts(2 * getRank()), shape(getShape());
  shape[axis] += amounts[2 * axis] = std::max<int64_t>(before, 0);
  shape[axis] += amounts[2 * axis + 1] = std::max<int64_t>(after, 0);
  Term padded = *this;
  if (shape != getShape()) {
    Value padding = builder->shapeConstant(amounts);
    Value element = std::holds_alternative<Term>(fill)
                        ? lift(fill).flatten()
                        : wrap(builder->zeroPoint(getElementType())).lift(fill);
    padded = wrap(PadOp::create(*builder,
                                RankedTensorType::get(shape, getElementType()),
                                value, padding, element));
  }
  return padded.slice(axis, std::max<int64_t>(-before, 0),
                      getSize(axis) + before + after);
}

Term Term::dilate(int64_t axis, int64_t factor, const Operand &fill) const {
  axis = resolve(axis);
  if (factor == 1 || getSize(axis) == 1)
    return *this;
  SmallVector<int64_t> shape(getShape());
  shape[axis] *= factor;
  int64_t inner = llvm::product_of(getShape().drop_front(axis + 1));
  return reshape({getNumElements() / inner, 1, inner})
      .pad(1, 0, factor - 1, fill)
      .reshape(shape)
      .slice(axis, 0, shape[axis] - factor + 1);
}

Term Term::take(int64_t axis, Term indices, int64_t batchAxes) const {
  // TOSA does not gather booleans.
  if (isBool())
    return convert(builder->getI8Type())
        .take(axis, indices, batchAxes)
        .convert(getElementType());
  axis = resolve(axis);
  ArrayRef<int64_t> own = getShape();
  SmallVector<int64_t> shape(own.take_front(axis));
  llvm::append_range(shape, indices.getShape().drop_front(batchAxes));
  llvm::append_range(shape, own.drop_front(axis + 1));
  if (batchAxes == 0)
    return wrap(builder->take(value, axis, indices)).reshape(shape);

  int64_t batch = llvm::product_of(own.take_front(batchAxes));
  int64_t outer = llvm::product_of(own.take_front(axis));
  int64_t inner = llvm::product_of(own.drop_front(axis + 1));
  int64_t count = indices.getNumElements() / batch;
  Term rows = reshape({outer, own[axis], inner});
  indices = indices.reshape({batch, 1, count})
                .broadcast({batch, outer / batch, count})
                .reshape({outer, count});
  Type type = RankedTensorType::get({outer, count, inner}, getElementType());
  return wrap(GatherOp::create(*builder, type, rows, indices)).reshape(shape);
}
