//===- Rescale.cpp - Rescaling without 64-bit integers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A mobile GPU takes about eighty instructions for a product and a shift of 64
// bits. Four products of halves give the same bits, if the value leaves room
// for their carries.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// Bounds for each position along a layer's last axis, or one for all. A dead
/// channel may have a huge bias, but then its multiplier is tiny.
using Ranges = SmallVector<Bounds, 1>;

static Bounds getWhole(unsigned bits) {
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

static int64_t getMagnitude(Bounds bounds) {
  return std::max(-bounds.min, bounds.max);
}

static Bounds at(const Ranges &ranges, size_t channel) {
  return ranges[ranges.size() == 1 ? 0 : channel];
}

static Ranges findRanges(ReadOp read) {
  int64_t bytes = getStorageBytes(read.getTensor().getType());
  ElementsAttr table = getConstantSource(read.getTensor());
  SmallVector<int64_t> extents = getExtents(*read->getParentRegion());
  LinearForm position =
      getIndexSpace(*read->getParentRegion()).getForm(getPosition(read));
  if (!table || read.getOffset() ||
      table.getElementType() != getStorageType(table.getType()) ||
      table.size() != extents.back() || position.constant ||
      position.terms.size() != 1 || position.getStride(extents.size() - 1) != 1)
    return {getWhole(8 * bytes)};
  std::vector<uint8_t> storage;
  Ranges ranges;
  for (ArrayRef<uint8_t> rest = getBytes(table, storage); !rest.empty();
       rest = rest.drop_front(bytes)) {
    APInt element(8 * bytes, 0);
    llvm::LoadIntFromMemory(element, rest.data(), bytes);
    ranges.push_back({element.getSExtValue(), element.getSExtValue()});
  }
  return ranges;
}

static Bounds findSumBounds(Operation *layer) {
  auto conv = dyn_cast<ConvOp>(layer);
  if (!conv)
    return getWhole(32);
  auto getFactor = [](int64_t bits, int64_t zero) {
    return std::ldexp(1.0, static_cast<int>(bits) - 1) +
           std::abs(static_cast<double>(zero));
  };
  int64_t terms = llvm::product_of(conv.getWindow());
  if (conv.getKind() != ConvKind::Depthwise)
    terms *= conv.getInput().getType().getDimSize(3);
  int64_t weightBits = conv.getWeightBits()
                           ? conv.getWeightBits()
                           : 8 * getStorageBytes(conv.getWeights().getType());
  double largest = static_cast<double>(terms) *
                   getFactor(weightBits, conv.getWeightZp()) *
                   getFactor(8 * getStorageBytes(conv.getInput().getType()),
                             conv.getInputZp());
  if (largest > INT32_MAX)
    return getWhole(32);
  return {-static_cast<int64_t>(largest), static_cast<int64_t>(largest)};
}

/// Nothing for an operation that is not understood.
static std::optional<Bounds> apply(Operation *op, ArrayRef<Bounds> operands) {
  Bounds lhs = operands[0], rhs = operands[1];
  int64_t product = getMagnitude(lhs) * getMagnitude(rhs);
  return TypeSwitch<Operation *, std::optional<Bounds>>(op)
      .Case([&](arith::AddIOp) {
        return Bounds{lhs.min + rhs.min, lhs.max + rhs.max};
      })
      .Case([&](arith::SubIOp) {
        return Bounds{lhs.min - rhs.max, lhs.max - rhs.min};
      })
      .Case([&](arith::MulIOp) { return Bounds{-product, product}; })
      .Case([&](arith::MinSIOp) {
        return Bounds{std::min(lhs.min, rhs.min), std::min(lhs.max, rhs.max)};
      })
      .Case([&](arith::MaxSIOp) {
        return Bounds{std::max(lhs.min, rhs.min), std::max(lhs.max, rhs.max)};
      })
      .Case([&](ScaleOp) {
        int64_t most =
            (product >> std::clamp<int64_t>(operands[2].min, 0, 62)) + 2;
        return Bounds{-most, most};
      })
      .Default(std::nullopt);
}

static Ranges findRanges(Value value, int depth = 0) {
  // Each step may double the work.
  constexpr int kMaxDepth = 10;
  Operation *op = value.getDefiningOp();
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return {{constant.getSExtValue(), constant.getSExtValue()}};
  if (!op)
    return {findSumBounds(value.getParentBlock()->getParentOp())};
  if (auto read = dyn_cast<ReadOp>(op))
    return findRanges(read);
  if (depth == kMaxDepth || !isa<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                                 arith::MinSIOp, arith::MaxSIOp, ScaleOp>(op))
    return {getWhole(32)};

  SmallVector<Ranges, 3> operands;
  size_t channels = 1;
  for (Value operand : op->getOperands())
    channels = std::max(
        channels, operands.emplace_back(findRanges(operand, depth + 1)).size());
  Ranges ranges;
  for (size_t channel : llvm::seq(channels)) {
    std::optional<Bounds> bounds =
        apply(op, llvm::map_to_vector<3>(operands, [&](const Ranges &own) {
                return at(own, channel);
              }));
    ranges.push_back(
        bounds && getMagnitude(*bounds) <= INT32_MAX ? *bounds : getWhole(32));
  }
  return ranges;
}

namespace {
/// What holds in all channels.
struct Facts {
  /// Of the value, once a shift below 31 has moved it left.
  int64_t magnitude = 0;
  int64_t leastShift = INT64_MAX;
};
} // namespace

/// The carries and the bias of the middle products take at most this.
static constexpr int64_t kSlack = 1 << 18;

static std::optional<Facts> findFacts(ScaleOp scale) {
  Ranges values = findRanges(scale.getValue()),
         shifts = findRanges(scale.getShift()),
         multipliers = findRanges(scale.getMultiplier());
  Facts facts;
  for (size_t channel : llvm::seq(
           std::max({values.size(), shifts.size(), multipliers.size()}))) {
    Bounds shift = at(shifts, channel);
    if (at(multipliers, channel).min < 0 || shift.min < 1 || shift.max > 62)
      return std::nullopt;
    int64_t magnitude = getMagnitude(at(values, channel))
                        << std::max<int64_t>(31 - shift.min, 0);
    int64_t half = int64_t{1} << std::max<int64_t>(shift.max - 32, 0);
    if (magnitude + half + kSlack > INT32_MAX)
      return std::nullopt;
    facts.magnitude = std::max(facts.magnitude, magnitude);
    facts.leastShift = std::min(facts.leastShift, shift.min);
  }
  return facts;
}

/// Whether all results below zero are clamped away, as by a ReLU.
static bool dropsNegatives(ScaleOp scale) {
  APInt zero(32, 0), least;
  Value value = scale;
  auto getUser = [&] {
    return value.hasOneUse() ? *value.user_begin() : nullptr;
  };
  if (auto sum = dyn_cast_if_present<arith::AddIOp>(getUser());
      sum && matchPattern(sum.getRhs(), m_ConstantInt(&zero)))
    value = sum;
  auto clamp = dyn_cast_if_present<arith::MaxSIOp>(getUser());
  return clamp && matchPattern(clamp.getRhs(), m_ConstantInt(&least)) &&
         least.sge(zero);
}

Number clgpu::emitScaleInHalves(KernelBuilder &builder, ScaleOp scale,
                                const Numbers &operands) {
  std::optional<Facts> facts = findFacts(scale);
  if (!facts)
    return {};
  Number value = operands[0], multiplier = operands[1], shift = operands[2];

  // What is added to the product before its shift by 31, in units of 2^15. The
  // bias keeps the middle products within 32 bits.
  constexpr int64_t kHalf = 1 << 15, kBias = 1 << 30;
  Number ifPositive =
      builder.integer((scale.getRoundTwice() ? kHalf : 0) - kBias);
  Number ifNegative =
      builder.integer((scale.getRoundTwice() ? -kHalf : 0) - kBias);
  if (facts->leastShift <= 31) {
    for (Number *nudge : {&ifPositive, &ifNegative})
      *nudge = select(shift > 31, *nudge, kHalf - kBias);
    value = value << max(31 - shift, 0);
    shift = max(shift, 31);
  }
  Number nudge = scale.getRoundTwice() && !dropsNegatives(scale)
                     ? select(value < 0, ifNegative, ifPositive)
                     : ifPositive;

  // value = high * 2^15 + low, and multiplier = upper * 2^16 + lower.
  Number high = value >> 15, low = value & (kHalf - 1);
  Number upper = ((multiplier >> 15) + 1) >> 1,
         lower = (multiplier << 16) >> 16;
  Number first = builder.multiplyShort(low, lower) >> 15;
  first = first + builder.multiplyShort(high, lower);
  Number second = builder.multiplyShort(low, upper << 1) + nudge;
  Number carry;
  if (facts->magnitude + kSlack <= kBias) {
    carry = (first + second) >> 16;
  } else {
    carry = ((first & 0xFFFF) + second) >> 16;
    carry = carry + (first >> 16);
  }
  shift = shift - 31;
  Number rounding = Number(1 << shift).apply<arith::ShRUIOp>(1) + (kBias >> 16);
  return (builder.multiplyShort(high, upper) + carry + rounding) >> shift;
}
