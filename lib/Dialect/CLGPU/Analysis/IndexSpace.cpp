//===- IndexSpace.cpp - Index arithmetic ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/IndexSpace.h"

#include "llvm/Support/MathExtras.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideFloorSigned;

/// The operands of a product, quotient or remainder.
static std::pair<AffineExpr, int64_t> getOperands(AffineExpr expr) {
  auto binary = cast<AffineBinaryOpExpr>(expr);
  return {binary.getLHS(),
          cast<AffineConstantExpr>(binary.getRHS()).getValue()};
}

static LinearForm getAtom(AffineExpr expr) {
  LinearForm form;
  form.terms[expr] = 1;
  return form;
}

void LinearForm::add(const LinearForm &other, int64_t factor) {
  constant += other.constant * factor;
  for (auto [term, coefficient] : other.terms) {
    terms[term] += coefficient * factor;
    if (terms[term] == 0)
      terms.erase(term);
  }
}

AffineExpr LinearForm::getExpr(MLIRContext *context) const {
  // Large steps first: equal forms then nearly always give equal expressions.
  std::multimap<int64_t, AffineExpr> sorted;
  for (auto [term, coefficient] : terms)
    sorted.emplace(-std::abs(coefficient), term * coefficient);
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (AffineExpr product : llvm::make_second_range(sorted))
    sum = sum + product;
  return sum + constant;
}

std::optional<int64_t> LinearForm::getStride(unsigned axis) const {
  int64_t stride = 0;
  for (auto [term, coefficient] : terms) {
    if (!term.isFunctionOfDim(axis))
      continue;
    if (!isa<AffineDimExpr>(term))
      return std::nullopt;
    stride = coefficient;
  }
  return stride;
}

SmallVector<AffineExpr> IndexSpace::getCoordinates() const {
  SmallVector<AffineExpr> coordinates;
  for (size_t axis = 0; axis < extents.size(); ++axis)
    coordinates.push_back(getAffineDimExpr(axis, context));
  return coordinates;
}

Bounds IndexSpace::getBounds(AffineExpr expr) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return {constant.getValue(), constant.getValue()};
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return {0, extents[dim.getPosition()] - 1};
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Bounds lhs = getBounds(binary.getLHS()), rhs = getBounds(binary.getRHS());
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return {lhs.min + rhs.min, lhs.max + rhs.max};
  case AffineExprKind::Mul:
    if (rhs.min < 0)
      std::swap(lhs.min, lhs.max);
    return {lhs.min * rhs.min, lhs.max * rhs.min};
  case AffineExprKind::Mod:
    return {0, rhs.min - 1};
  default:
    return {divideFloorSigned(lhs.min, rhs.min),
            divideFloorSigned(lhs.max, rhs.min)};
  }
}

/// Splits `form` into `factor` times a whole part, and a rest.
static std::pair<LinearForm, LinearForm> split(const LinearForm &form,
                                               int64_t factor) {
  LinearForm whole, rest;
  whole.constant = divideFloorSigned(form.constant, factor);
  rest.constant = llvm::mod(form.constant, factor);
  for (auto [term, coefficient] : form.terms) {
    if (coefficient % factor == 0)
      whole.terms[term] = coefficient / factor;
    else
      rest.terms[term] = coefficient;
  }
  return {whole, rest};
}

IndexSpace::Division IndexSpace::divideIrreducible(const LinearForm &form,
                                                   int64_t divisor) const {
  AffineExpr expr = form.getExpr(context);
  Division result{getAtom(expr.floorDiv(divisor)), getAtom(expr % divisor)};
  if (expr.getKind() == AffineExprKind::FloorDiv) {
    auto [inner, first] = getOperands(expr);
    result.quotient = divide(getForm(inner), first * divisor).quotient;
  } else if (expr.getKind() == AffineExprKind::Mod) {
    auto [inner, modulus] = getOperands(expr);
    if (modulus % divisor == 0) {
      result = divide(getForm(inner), divisor);
      result.quotient = divide(result.quotient, modulus / divisor).remainder;
    }
  }
  return result;
}

IndexSpace::Division IndexSpace::divide(const LinearForm &form,
                                        int64_t divisor) const {
  // A factor of the divisor can be taken out if what it leaves never carries.
  SmallVector<int64_t> factors{divisor};
  for (auto [term, coefficient] : form.terms)
    if (int64_t factor = std::gcd(coefficient, divisor); factor > 1)
      factors.push_back(factor);
  for (int64_t factor : factors) {
    auto [whole, rest] = split(form, factor);
    Bounds bounds = getBounds(rest.getExpr(context));
    int64_t carry = divideFloorSigned(bounds.min, factor);
    if (carry != divideFloorSigned(bounds.max, factor))
      continue;
    whole.constant += carry;
    rest.constant -= carry * factor;
    if (factor == divisor)
      return {whole, rest};
    Division outer = divide(whole, divisor / factor);
    rest.add(outer.remainder, factor);
    return {outer.quotient, rest};
  }
  auto [whole, rest] = split(form, divisor);
  Division result = divideIrreducible(rest, divisor);
  result.quotient.add(whole);
  return result;
}

/// Replaces one `n * (x floordiv n) + x mod n` by `x`, if there is any.
bool IndexSpace::rejoin(LinearForm &form) const {
  for (auto [term, coefficient] : form.terms) {
    if (term.getKind() != AffineExprKind::Mod)
      continue;
    auto [inner, modulus] = getOperands(term);
    LinearForm whole = getForm(inner);
    LinearForm joined = form;
    joined.terms.erase(term);
    joined.add(divide(whole, modulus).quotient, -coefficient * modulus);
    if (joined.terms.size() + 1 >= form.terms.size())
      continue;
    joined.add(whole, coefficient);
    form = joined;
    return true;
  }
  return false;
}

LinearForm IndexSpace::getForm(AffineExpr expr) const {
  LinearForm form;
  if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
    form.constant = constant.getValue();
  } else if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
    if (extents[dim.getPosition()] > 1)
      form = getAtom(expr);
  } else if (expr.getKind() == AffineExprKind::Add) {
    form = getForm(cast<AffineBinaryOpExpr>(expr).getLHS());
    form.add(getForm(cast<AffineBinaryOpExpr>(expr).getRHS()));
    while (rejoin(form))
      continue;
  } else {
    auto [operand, number] = getOperands(expr);
    if (expr.getKind() == AffineExprKind::Mul)
      form.add(getForm(operand), number);
    else if (expr.getKind() == AffineExprKind::Mod)
      form = divide(getForm(operand), number).remainder;
    else
      form = divide(getForm(operand), number).quotient;
  }
  return form;
}

AffineExpr IndexSpace::linearize(ArrayRef<AffineExpr> coordinates,
                                 ArrayRef<int64_t> shape) const {
  LinearForm position;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    position.add(getForm(coordinates[axis]), stride);
  while (rejoin(position))
    continue;
  return position.getExpr(context);
}

SmallVector<AffineExpr> IndexSpace::delinearize(AffineExpr position,
                                                ArrayRef<int64_t> shape) const {
  SmallVector<AffineExpr> coordinates(shape.size());
  LinearForm rest = getForm(position);
  for (size_t axis = shape.size(); axis-- > 1;) {
    Division division = divide(rest, shape[axis]);
    coordinates[axis] = division.remainder.getExpr(context);
    rest = division.quotient;
  }
  if (!shape.empty())
    coordinates.front() = rest.getExpr(context);
  return coordinates;
}

int64_t clgpu::evaluate(AffineExpr expr, ArrayRef<int64_t> point) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return point[dim.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t lhs = evaluate(binary.getLHS(), point);
  int64_t rhs = evaluate(binary.getRHS(), point);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return llvm::mod(lhs, rhs);
  default:
    return divideFloorSigned(lhs, rhs);
  }
}
