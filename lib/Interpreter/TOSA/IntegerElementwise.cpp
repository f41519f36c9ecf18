//===- IntegerElementwise.cpp - Elementwise operations on integers --------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"
#include "carina/Support/FixedPoint.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <bit>

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;

static LogicalResult multiply(const Evaluation &eval) {
  int64_t shift = eval.getScalar(2);
  return mapBinary(eval, [&](int64_t lhs, int64_t rhs) {
    return shift == 0 ? eval.result.wrap(lhs * rhs)
                      : roundingShiftRight(lhs * rhs, shift);
  });
}

static LogicalResult negate(const Evaluation &eval) {
  const Array &result = eval.result;
  int64_t inputZp = eval.getScalar(1), outputZp = eval.getScalar(2);
  return mapUnary(eval, [&](int64_t value) {
    int64_t negated = outputZp - (value - inputZp);
    // It is worked out in 32 bits, so only narrower types can saturate.
    return result.bits == 32
               ? negated
               : std::clamp(negated, result.getMin(), result.getMax());
  });
}

static LogicalResult clamp(const Evaluation &eval, tosa::ClampOp op) {
  int64_t min = cast<IntegerAttr>(op.getMinVal()).getInt();
  int64_t max = cast<IntegerAttr>(op.getMaxVal()).getInt();
  return mapUnary(
      eval, [&](int64_t value) { return std::min(std::max(value, min), max); });
}

static LogicalResult lookUp(const Evaluation &eval) {
  ArrayRef<int64_t> table = eval[1].elements;
  if (eval[0].bits == 8)
    return mapUnary(eval, [&](int64_t value) { return table[value + 128]; });

  // Interpolates with 7 fraction bits.
  SmallVector<int64_t> slopes;
  for (int64_t value : eval[0].elements)
    slopes.push_back(table[(value >> 7) + 257] - table[(value >> 7) + 256]);
  if (failed(eval.checkRange("slopes", slopes, INT16_MIN, INT16_MAX)))
    return failure();
  const int64_t *slope = slopes.begin();
  return mapUnary(eval, [&](int64_t value) {
    return table[(value >> 7) + 256] * 128 + *slope++ * (value & 127);
  });
}

static LogicalResult checkScales(const Evaluation &eval, tosa::RescaleOp op) {
  const Array &input = eval[0], &multipliers = eval[1], &shifts = eval[2];
  int64_t channels =
      op.getPerChannel() && input.getRank() > 0 ? input.shape.back() : 1;
  return success(
      succeeded(eval.checkResultShape(input.shape)) &&
      succeeded(eval.checkShape("multiplier", multipliers.shape, channels)) &&
      succeeded(eval.checkShape("shift", shifts.shape, channels)));
}

static LogicalResult rescale(const Evaluation &eval, tosa::RescaleOp op) {
  if (failed(checkScales(eval, op)))
    return failure();
  const Array &input = eval[0];
  Array &result = eval.result;
  bool fromUnsigned = op.getInputUnsigned(),
       toUnsigned = op.getOutputUnsigned();
  bool isScale32 = op.getScale32();
  bool roundTwice = op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  auto extend = [](const Array &array, int64_t value, bool isUnsigned) {
    return isUnsigned ? int64_t(array.zeroExtend(value)) : value;
  };
  int64_t inputZp = extend(input, eval.getScalar(3), fromUnsigned);
  int64_t outputZp = extend(result, eval.getScalar(4), toUnsigned);
  int64_t min = toUnsigned ? 0 : result.getMin();
  int64_t max = toUnsigned ? llvm::maxUIntN(result.bits) : result.getMax();

  size_t channel = 0, channels = eval[1].elements.size();
  for (auto [element, stored] :
       llvm::zip_equal(result.elements, input.elements)) {
    FixedPointScale scale{static_cast<int32_t>(eval[1].elements[channel]),
                          static_cast<int>(eval[2].elements[channel])};
    channel = channel + 1 == channels ? 0 : channel + 1;
    int64_t value = extend(input, stored, fromUnsigned) - inputZp;
    if (isScale32 && !llvm::isIntN(scale.shift, value))
      return eval.checkRange("inputs", value, llvm::minIntN(scale.shift),
                             llvm::maxIntN(scale.shift));
    int64_t scaled =
        outputZp + (roundTwice ? scaleRoundingTwice(value, scale)
                               : roundingShiftRight(value * scale.multiplier,
                                                    scale.shift));
    if (!llvm::isInt<32>(scaled))
      return eval.checkRange("scaled values", scaled, INT32_MIN, INT32_MAX);
    element = result.wrap(std::clamp(scaled, min, max));
  }
  return success();
}

/// Arithmetic on 64 bits, whose overflow cannot be seen afterwards.
static Outcome computeWide(const Evaluation &eval) {
  using namespace tosa;
  using Result = std::optional<int64_t>;
  bool overflows = false;
  auto get = [&](Result result) {
    overflows |= !result;
    return result.value_or(0);
  };
  auto binary = [&](Result (*function)(int64_t, int64_t)) {
    return [&, function](Operation *) {
      return mapBinary(eval, [&](int64_t lhs, int64_t rhs) {
        return get(function(lhs, rhs));
      });
    };
  };
  Outcome outcome =
      TypeSwitch<Operation *, Outcome>(eval.op)
          .Case<AddOp>(binary(llvm::checkedAdd<int64_t>))
          .Case<SubOp>(binary(llvm::checkedSub<int64_t>))
          .Case<MulOp>(binary(llvm::checkedMul<int64_t>))
          .Case<IntDivOp>(binary([](int64_t lhs, int64_t rhs) {
            return rhs == -1 ? llvm::checkedMul(lhs, rhs) : lhs / rhs;
          }))
          .Case<AbsOp, NegateOp>([&](Operation *op) {
            return mapUnary(eval, [&](int64_t value) {
              return isa<AbsOp>(op) && value >= 0
                         ? value
                         : get(llvm::checkedSub<int64_t>(0, value));
            });
          })
          .Default([](Operation *) { return std::nullopt; });
  if (overflows)
    return eval.op->emitOpError() << "overflows 64 bits";
  return outcome;
}

Outcome
carina::interpreter::evaluateIntegerElementwise(const Evaluation &eval) {
  using namespace tosa;
  if (Outcome outcome = eval.result.bits == 64 ? computeWide(eval) : Outcome())
    return outcome;
  const Array &result = eval.result;
  auto unary = [&](auto function) {
    return [&eval, function](Operation *) { return mapUnary(eval, function); };
  };
  auto binary = [&](auto function) {
    return [&eval, function](Operation *) { return mapBinary(eval, function); };
  };
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case<AbsOp>(unary([](int64_t value) { return std::abs(value); }))
      .Case<BitwiseNotOp, LogicalNotOp>(
          unary([&](int64_t value) { return result.wrap(~value); }))
      .Case<CastOp>(unary([&](int64_t value) {
        // A cast to 48 bits brings in an input, which must fit.
        if (result.bits == 48)
          return value;
        return result.wrap(result.bits == 1 ? value != 0 : value);
      }))
      .Case<ClzOp>(unary([&](int64_t value) {
        return result.bits - std::bit_width(result.zeroExtend(value));
      }))
      .Case<AddOp>(binary(std::plus()))
      .Case<SubOp>(binary(std::minus()))
      .Case<IntDivOp>(binary(std::divides()))
      .Case<BitwiseAndOp, LogicalAndOp>(binary(std::bit_and()))
      .Case<BitwiseOrOp, LogicalOrOp>(binary(std::bit_or()))
      .Case<BitwiseXorOp, LogicalXorOp>(binary(std::bit_xor()))
      .Case<EqualOp>(binary(std::equal_to()))
      .Case<GreaterOp>(binary(std::greater()))
      .Case<GreaterEqualOp>(binary(std::greater_equal()))
      .Case<MaximumOp>(binary(std::ranges::max))
      .Case<MinimumOp>(binary(std::ranges::min))
      .Case<LogicalLeftShiftOp>(binary([&](int64_t value, int64_t amount) {
        return result.wrap(value << amount);
      }))
      .Case<LogicalRightShiftOp>(binary([&](int64_t value, int64_t amount) {
        return result.wrap(result.zeroExtend(value) >> amount);
      }))
      .Case([&](ArithmeticRightShiftOp op) {
        return mapBinary(
            eval, [round = op.getRound()](int64_t value, int64_t amount) {
              return (value >> amount) +
                     (round && amount > 0 ? value >> (amount - 1) & 1 : 0);
            });
      })
      .Case([&](ClampOp op) { return clamp(eval, op); })
      .Case([&](MulOp) { return multiply(eval); })
      .Case([&](NegateOp) { return negate(eval); })
      .Case([&](RescaleOp op) { return rescale(eval, op); })
      .Case([&](TableOp) { return lookUp(eval); })
      .Default([](Operation *) { return std::nullopt; });
}
