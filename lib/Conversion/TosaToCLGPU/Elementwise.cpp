//===- Elementwise.cpp - Elementwise operators ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Converter.h"
#include "carina/Dialect/Tosa/Ranges.h"
#include "carina/Dialect/Tosa/TosaRules.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::clgpu;

/// The low `bits` of an integer, sign-extended.
static Number wrap(Number value, unsigned bits) {
  return bits > 32 ? value : (value << (32 - bits)) >> (32 - bits);
}

/// TOSA's `apply_scale_16`, for a sum of 48 bits.
static Number scaleWide(Number sum, Number multiplier, Number shift) {
  Number product = sum * multiplier.resize(sum.getType());
  shift = shift.resize(sum.getType());
  return (product + ((1 << shift) >> 1)) >> shift;
}

namespace {
/// Builds one element of an elementwise operation.
class ElementBuilder {
public:
  ElementBuilder(Converter &converter, Operation *op, const Coordinates &at)
      : converter(converter), op(op), at(at),
        bits(converter.getResultType().getElementTypeBitWidth()) {}

  Number build();

private:
  Number get(unsigned operand) {
    return converter.element(op->getOperand(operand), at);
  }
  /// The operand of a reciprocal or an `rsqrt` that is fused with `op`.
  std::optional<Number> getFused(unsigned operand) {
    Operation *inner = op->getOperand(operand).getDefiningOp();
    if (!carina::isFusedWithUsers(inner))
      return std::nullopt;
    return converter.element(inner->getOperand(0), at);
  }
  /// Reads the operands in order, and combines them.
  Number binary(function_ref<Number(Number, Number)> combine) {
    Number lhs = get(0);
    return combine(lhs, get(1));
  }
  template <typename OpTy>
  Number unary() {
    return get(0).apply<OpTy>();
  }
  template <typename OpTy>
  Number binary() {
    return binary([](Number lhs, Number rhs) { return lhs.apply<OpTy>(rhs); });
  }
  template <typename IntOp, typename PropagatingOp, typename IgnoringOp>
  Number extremum(tosa::NanPropagationMode mode) {
    if (converter.getResultType().getElementType().isInteger())
      return binary<IntOp>();
    return mode == tosa::NanPropagationMode::IGNORE ? binary<IgnoringOp>()
                                                    : binary<PropagatingOp>();
  }

  Number buildCast();
  Number buildClamp(tosa::ClampOp clampOp);
  Number buildProduct(tosa::MulOp mul);
  Number buildRescale(tosa::RescaleOp rescale);
  Number buildShiftRight(bool round);
  Number buildTable(tosa::TableOp table);

  Converter &converter;
  Operation *op;
  const Coordinates &at;
  unsigned bits;
};
} // namespace

Number ElementBuilder::buildCast() {
  Number value = get(0);
  if (bits == 1)
    return select(isEqual(value, 0), 0, 1);
  if (!converter.getResultType().getElementType().isInteger())
    return value.isFloat()
               ? value
               : value.convert<arith::SIToFPOp>(converter.getF32Type());
  if (value.isFloat())
    return converter.saturate(
        value.apply<math::RoundEvenOp>().convert<arith::FPToSIOp>(
            getComputeType(converter.getResultType())));
  Type from = getElementTypeOrSelf(op->getOperand(0));
  value = converter.widen(value);
  return from.getIntOrFloatBitWidth() < bits || bits >= 32 ? value
                                                           : wrap(value, bits);
}

Number ElementBuilder::buildClamp(tosa::ClampOp clampOp) {
  Number value = get(0);
  if (!value.isFloat()) {
    bool isUnsigned = getElementTypeOrSelf(clampOp).isUnsignedInteger();
    auto getLimit = [&](Attribute limit) {
      return APSInt(cast<IntegerAttr>(limit).getValue(), isUnsigned)
          .getExtValue();
    };
    value = clamp(value, getLimit(clampOp.getMinVal()),
                  getLimit(clampOp.getMaxVal()));
    return isUnsigned ? wrap(value, bits) : value;
  }
  double low = cast<FloatAttr>(clampOp.getMinVal()).getValueAsDouble();
  double high = cast<FloatAttr>(clampOp.getMaxVal()).getValueAsDouble();
  if (clampOp.getNanMode() == tosa::NanPropagationMode::IGNORE)
    value = select(value >= low, value, low);
  else if (std::isfinite(low))
    value = select(value < low, low, value);
  return std::isfinite(high) ? select(value > high, high, value) : value;
}

Number ElementBuilder::buildProduct(tosa::MulOp mul) {
  for (unsigned side : {1, 0})
    if (std::optional<Number> divisor = getFused(side))
      return get(1 - side) / *divisor;
  return binary([&](Number lhs, Number rhs) {
    if (lhs.isFloat())
      return lhs * rhs;
    if (converter.getInteger(mul.getShift()) != 0)
      return converter.scale(lhs, rhs, converter.scalar(mul.getShift()));
    // TOSA wraps around, but in OpenCL C an overflow is undefined.
    std::optional<carina::Range> range = carina::getExactRange(mul);
    if (!range || range->fits(32))
      return lhs * rhs;
    Type wide = IntegerType::get(mul.getContext(), 64);
    return (lhs.resize(wide) * rhs.resize(wide))
        .resize(getComputeType(mul.getType().getElementType()));
  });
}

Number ElementBuilder::buildRescale(tosa::RescaleOp rescale) {
  bool fromUnsigned = rescale.getInputUnsigned();
  bool toUnsigned = rescale.getOutputUnsigned();
  Number value = converter.element(rescale.getInput(), at, fromUnsigned);
  value = value - converter.scalar(rescale.getInputZp(), fromUnsigned);
  auto getFactor = [&](Value factors) {
    return rescale.getPerChannel() ? converter.element(factors, at)
                                   : converter.scalar(factors);
  };
  Number multiplier = getFactor(rescale.getMultiplier());
  Number shift = getFactor(rescale.getShift());
  if (value.getType().isInteger(64))
    value = scaleWide(value, multiplier, shift).resize(converter.getI32Type());
  else
    value = converter.scale(value, multiplier, shift,
                            rescale.getScale32() &&
                                rescale.getRoundingMode() ==
                                    tosa::RoundingMode::DOUBLE_ROUND);
  value = value + converter.scalar(rescale.getOutputZp(), toUnsigned);
  if (toUnsigned && bits < 32)
    return wrap(clamp(value, 0, llvm::maxUIntN(bits)), bits);
  return converter.saturate(value);
}

Number ElementBuilder::buildShiftRight(bool round) {
  return binary([&](Number value, Number amount) {
    if (!round)
      return value >> amount;
    Number lastOut = select(amount > 0, (value >> (amount - 1)) & 1, 0);
    return (value >> amount) + lastOut;
  });
}

Number ElementBuilder::buildTable(tosa::TableOp table) {
  auto lookUp = [&](int64_t first, Number offset) {
    return converter.read(converter.lookUp(table.getTable()),
                          converter.getAffineConstantExpr(first), offset);
  };
  Number value = get(0);
  if (getElementTypeOrSelf(table.getInput1()).isInteger(8))
    return lookUp(128, value);
  // The low seven bits of a 16-bit value interpolate.
  Number base = lookUp(256, value >> 7);
  Number slope = lookUp(257, value >> 7) - base;
  return (base << 7) + slope * (value & 127);
}

Number ElementBuilder::build() {
  using namespace arith;
  auto asBool = [&](Number (*compare)(Number, Number)) {
    return select(binary(compare), 1, 0);
  };
  return TypeSwitch<Operation *, Number>(op)
      .Case([&](tosa::AbsOp) {
        Number value = get(0);
        return value.isFloat() ? value.apply<math::AbsFOp>()
                               : max(value, 0 - value);
      })
      .Case([&](tosa::AddOp) { return binary(std::plus()); })
      .Case([&](tosa::ArithmeticRightShiftOp shift) {
        return buildShiftRight(shift.getRound());
      })
      .Case<tosa::BitwiseAndOp, tosa::LogicalAndOp>(
          [&](auto) { return binary<AndIOp>(); })
      .Case([&](tosa::BitwiseNotOp) { return get(0).apply<XOrIOp>(-1); })
      .Case<tosa::BitwiseOrOp, tosa::LogicalOrOp>(
          [&](auto) { return binary<OrIOp>(); })
      .Case<tosa::BitwiseXorOp, tosa::LogicalXorOp>(
          [&](auto) { return binary<XOrIOp>(); })
      .Case([&](tosa::CastOp) { return buildCast(); })
      .Case([&](tosa::CeilOp) { return unary<math::CeilOp>(); })
      .Case([&](tosa::ClampOp clampOp) { return buildClamp(clampOp); })
      .Case([&](tosa::ClzOp) { return unary<math::CountLeadingZerosOp>(); })
      .Case([&](tosa::CosOp) { return unary<math::CosOp>(); })
      .Case([&](tosa::EqualOp) { return asBool(isEqual); })
      .Case([&](tosa::ErfOp) { return unary<math::ErfOp>(); })
      .Case([&](tosa::ExpOp) { return unary<math::ExpOp>(); })
      .Case([&](tosa::FloorOp) { return unary<math::FloorOp>(); })
      .Case([&](tosa::GreaterEqualOp) { return asBool(operator>=); })
      .Case([&](tosa::GreaterOp) { return asBool(operator>); })
      .Case([&](tosa::IntDivOp) {
        // Spare lanes hold anything, and a CPU traps on these two divisors.
        return binary([](Number lhs, Number rhs) {
          Number isTrivial = (rhs >= -1) & (rhs <= 0);
          return select(isTrivial, lhs * rhs, lhs / select(isTrivial, 1, rhs));
        });
      })
      .Case([&](tosa::LogOp) { return unary<math::LogOp>(); })
      .Case([&](tosa::LogicalLeftShiftOp) {
        return wrap(binary<ShLIOp>(), bits);
      })
      .Case([&](tosa::LogicalNotOp) { return get(0).apply<XOrIOp>(1); })
      .Case([&](tosa::LogicalRightShiftOp) {
        Number value = converter.element(op->getOperand(0), at, true);
        return wrap(value.apply<ShRUIOp>(get(1)), bits);
      })
      .Case([&](tosa::MaximumOp maximum) {
        return extremum<MaxSIOp, MaximumFOp, MaxNumFOp>(maximum.getNanMode());
      })
      .Case([&](tosa::MinimumOp minimum) {
        return extremum<MinSIOp, MinimumFOp, MinNumFOp>(minimum.getNanMode());
      })
      .Case([&](tosa::MulOp mul) { return buildProduct(mul); })
      .Case([&](tosa::NegateOp negate) {
        Number value = get(0);
        if (value.isFloat())
          return value.apply<NegFOp>();
        value = converter.scalar(negate.getInput1Zp()) - value;
        return converter.saturate(value +
                                  converter.scalar(negate.getOutputZp()));
      })
      .Case([&](tosa::PowOp) { return binary<math::PowFOp>(); })
      .Case([&](tosa::ReciprocalOp) {
        std::optional<Number> square = getFused(0);
        return square ? square->apply<math::SqrtOp>() : 1 / get(0);
      })
      .Case([&](tosa::RescaleOp rescale) { return buildRescale(rescale); })
      .Case([&](tosa::RsqrtOp) { return unary<math::RsqrtOp>(); })
      .Case([&](tosa::SelectOp) {
        Number isFalse = isEqual(get(0), 0), ifTrue = get(1);
        return select(isFalse, get(2), ifTrue);
      })
      .Case([&](tosa::SigmoidOp) {
        return 1 / (unary<NegFOp>().apply<math::ExpOp>() + 1);
      })
      .Case([&](tosa::SinOp) { return unary<math::SinOp>(); })
      .Case([&](tosa::SubOp) { return binary(std::minus()); })
      .Case([&](tosa::TableOp table) { return buildTable(table); })
      .Case([&](tosa::TanhOp) { return unary<math::TanhOp>(); })
      .DefaultUnreachable("not an elementwise operator");
}

FailureOr<Value> Converter::convertElementwise() {
  using namespace tosa;
  if (!isa<AbsOp, AddOp, ArithmeticRightShiftOp, BitwiseAndOp, BitwiseNotOp,
           BitwiseOrOp, BitwiseXorOp, CastOp, CeilOp, ClampOp, ClzOp, CosOp,
           EqualOp, ErfOp, ExpOp, FloorOp, GreaterEqualOp, GreaterOp, IntDivOp,
           LogOp, LogicalAndOp, LogicalLeftShiftOp, LogicalNotOp, LogicalOrOp,
           LogicalRightShiftOp, LogicalXorOp, MaximumOp, MinimumOp, MulOp,
           NegateOp, PowOp, ReciprocalOp, RescaleOp, RsqrtOp, SelectOp,
           SigmoidOp, SinOp, SubOp, TableOp, TanhOp>(op))
    return Value();
  return map(getResultType(), [&](const Coordinates &at) {
    return ElementBuilder(*this, op, at).build();
  });
}
