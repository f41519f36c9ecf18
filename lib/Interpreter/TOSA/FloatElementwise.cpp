//===- FloatElementwise.cpp - Elementwise operations on floats ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each is worked out in double precision, and rounded to the result's type.
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace carina::interpreter;
using namespace mlir;

template <typename Function>
static LogicalResult mapReal(const Evaluation &eval, Function function) {
  bool isRounded = !carina::isFusedWithUsers(eval.op);
  return mapUnary(eval, [&](int64_t value) {
    double result = function(eval[0].toReal(value));
    return isRounded ? eval.result.fromReal(result)
                     : std::bit_cast<int64_t>(result);
  });
}

template <typename Function>
static LogicalResult mapReals(const Evaluation &eval, Function function) {
  return mapBinary(eval, [&](int64_t lhs, int64_t rhs) {
    return eval.result.fromReal(
        function(eval[0].toReal(lhs), eval[1].toReal(rhs)));
  });
}

static LogicalResult clamp(const Evaluation &eval, tosa::ClampOp op) {
  double min = cast<FloatAttr>(op.getMinVal()).getValueAsDouble();
  double max = cast<FloatAttr>(op.getMaxVal()).getValueAsDouble();
  return mapReal(eval, [&, mode = op.getNanMode()](double value) {
    return getExtremum<false>(getExtremum<true>(value, min, mode), max, mode);
  });
}

static LogicalResult convert(const Evaluation &eval) {
  auto isNan = [&](int64_t value) { return std::isnan(eval[0].toReal(value)); };
  if (!eval.result.isFloat && llvm::any_of(eval[0].elements, isNan))
    return eval.op->emitOpError() << "cannot make an integer of NaN";
  // No double is the largest integer of 64 bits, to saturate at.
  if (eval.result.bits == 64)
    return mapUnary(eval, [&](int64_t element) {
      double value = eval[0].toReal(element);
      return value >= 0x1p63 ? INT64_MAX : eval.result.fromReal(value);
    });
  return mapReal(eval, std::identity());
}

Outcome carina::interpreter::evaluateFloatElementwise(const Evaluation &eval) {
  using namespace tosa;
  auto unary = [&](double (*function)(double)) {
    return [&eval, function](Operation *) { return mapReal(eval, function); };
  };
  auto binary = [&](auto function) {
    return [&eval, function](Operation *) { return mapReals(eval, function); };
  };
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case<AbsOp>(unary([](double x) { return std::abs(x); }))
      .Case<CeilOp>(unary([](double x) { return std::ceil(x); }))
      .Case<CosOp>(unary([](double x) { return std::cos(x); }))
      .Case<ErfOp>(unary([](double x) { return std::erf(x); }))
      .Case<ExpOp>(unary([](double x) { return std::exp(x); }))
      .Case<FloorOp>(unary([](double x) { return std::floor(x); }))
      .Case<LogOp>(unary([](double x) { return std::log(x); }))
      .Case<NegateOp>(unary([](double x) { return -x; }))
      .Case<ReciprocalOp>(unary([](double x) { return 1 / x; }))
      .Case<RsqrtOp>(unary([](double x) { return 1 / std::sqrt(x); }))
      .Case<SigmoidOp>(unary([](double x) { return 1 / (1 + std::exp(-x)); }))
      .Case<SinOp>(unary([](double x) { return std::sin(x); }))
      .Case<TanhOp>(unary([](double x) { return std::tanh(x); }))
      .Case<AddOp>(binary(std::plus()))
      .Case<SubOp>(binary(std::minus()))
      .Case<MulOp>(binary(std::multiplies()))
      .Case<PowOp>(binary([](double x, double y) { return std::pow(x, y); }))
      .Case<EqualOp>(binary(std::equal_to()))
      .Case<GreaterOp>(binary(std::greater()))
      .Case<GreaterEqualOp>(binary(std::greater_equal()))
      .Case<MaximumOp, MinimumOp>([&]<typename OpTy>(OpTy op) {
        return mapReals(eval, [mode = op.getNanMode()](double x, double y) {
          return getExtremum<std::is_same_v<OpTy, MaximumOp>>(x, y, mode);
        });
      })
      .Case([&](CastOp) { return convert(eval); })
      .Case([&](ClampOp op) { return clamp(eval, op); })
      .Default([](Operation *) { return std::nullopt; });
}
