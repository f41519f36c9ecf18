//===- Body.cpp - Runs the region of a layer ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each operation runs at many points at once, so that finding out what it is
// costs little.
//
//===----------------------------------------------------------------------===//

#include "Body.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Support/FixedPoint.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace carina;
using namespace carina::interpreter;
using namespace mlir;
using llvm::Error;

static constexpr int64_t kMaxPoints = 1024;

namespace {
/// A scalar's value at each point of a batch.
using Column = std::vector<int64_t>;

class Batch {
public:
  Batch(const Values &tensors, ArrayRef<int64_t> extents)
      : tensors(tensors), extents(extents), next(extents.size()),
        coordinates(extents.size()) {}

  /// Moves on to the next `count` points.
  void advance(int64_t count);
  /// Returns whether it knows the operation.
  bool run(Operation *op);

  DenseMap<Value, Column> scalars;

private:
  Column evaluate(AffineExpr expr) const;
  Column read(clgpu::ReadOp op) const;

  const Values &tensors;
  ArrayRef<int64_t> extents;
  SmallVector<int64_t> next;
  SmallVector<Column> coordinates;
  int64_t points = 0;
};

/// Fills the result of an operation from a function of its operands.
struct Mapper {
  template <typename Function>
  bool integers(Function function) const {
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = llvm::SignExtend64(function(a[i], b[i]), bits);
    return true;
  }
  template <typename Function>
  bool reals(Function function) const {
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = makeSingle(function(asReal(a[i]), asReal(b[i])));
    return true;
  }

  /// The first and the last operand.
  const Column &a, &b;
  Column &result;
  unsigned bits, operandBits;
};
} // namespace

void Batch::advance(int64_t count) {
  points = count;
  for (Column &column : coordinates)
    column.resize(count);
  for (int64_t point = 0; point < count; ++point) {
    for (auto [column, coordinate] : llvm::zip(coordinates, next))
      column[point] = coordinate;
    for (size_t axis = next.size(); axis-- > 0;) {
      if (++next[axis] != extents[axis])
        break;
      next[axis] = 0;
    }
  }
}

Column Batch::evaluate(AffineExpr expr) const {
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return coordinates[dimension.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Column(points, constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Column result = evaluate(binary.getLHS());
  auto combine = [&](auto function) {
    std::ranges::transform(result, evaluate(binary.getRHS()), result.begin(),
                           function);
  };
  if (expr.getKind() == AffineExprKind::Add)
    combine(std::plus<uint64_t>());
  else if (expr.getKind() == AffineExprKind::Mul)
    combine(std::multiplies<uint64_t>());
  else if (expr.getKind() == AffineExprKind::Mod)
    combine([](int64_t a, int64_t b) { return llvm::mod(a, b); });
  else
    combine([](int64_t a, int64_t b) { return llvm::divideFloorSigned(a, b); });
  return result;
}

Column Batch::read(clgpu::ReadOp op) const {
  const Array &tensor = tensors.at(op.getTensor());
  Column result = op.getOffset() ? scalars.at(op.getOffset()) : Column(points);
  for (auto [expr, stride] : llvm::zip_equal(op.getCoordinates().getResults(),
                                             computeStrides(tensor.shape)))
    for (auto [sum, coordinate] : llvm::zip(result, evaluate(expr)))
      sum += uint64_t(coordinate) * stride;
  // Any value may lie outside the tensor, so take one that would show.
  int64_t outside = tensor.isFloat ? makeSingle(NAN) : 0x5a;
  for (int64_t &value : result)
    value = uint64_t(value) < tensor.elements.size() ? tensor.elements[value]
                                                     : outside;
  return result;
}

/// What would be poison gets some value, since a select may yet drop it.
static bool runOnIntegers(Operation *op, const Mapper &map) {
  using namespace arith;
  uint64_t mask = llvm::maxUIntN(map.operandBits), amounts = map.bits - 1;
  if (isa<AddIOp>(op))
    return map.integers(std::plus<uint64_t>());
  if (isa<SubIOp>(op))
    return map.integers(std::minus<uint64_t>());
  if (isa<MulIOp>(op))
    return map.integers(std::multiplies<uint64_t>());
  if (isa<DivSIOp>(op))
    return map.integers([](int64_t a, int64_t b) -> uint64_t {
      return b == 0 || b == -1 ? uint64_t(a) * b : a / b;
    });
  if (isa<RemSIOp>(op))
    return map.integers(
        [](int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; });
  if (isa<AndIOp>(op))
    return map.integers(std::bit_and());
  if (isa<OrIOp>(op))
    return map.integers(std::bit_or());
  if (isa<XOrIOp>(op))
    return map.integers(std::bit_xor());
  if (isa<ShLIOp>(op))
    return map.integers(
        [=](int64_t a, int64_t b) { return a << (b & amounts); });
  if (isa<ShRSIOp>(op))
    return map.integers(
        [=](int64_t a, int64_t b) { return a >> (b & amounts); });
  if (isa<ShRUIOp>(op))
    return map.integers(
        [=](int64_t a, int64_t b) { return (a & mask) >> (b & amounts); });
  if (isa<MinSIOp>(op))
    return map.integers(std::ranges::min);
  if (isa<MaxSIOp>(op))
    return map.integers(std::ranges::max);
  if (isa<ExtSIOp, TruncIOp>(op))
    return map.integers([](int64_t a, int64_t) { return a; });
  if (isa<ExtUIOp>(op))
    return map.integers([=](int64_t a, int64_t) { return a & mask; });
  if (isa<math::CountLeadingZerosOp>(op))
    return map.integers([&](int64_t a, int64_t) {
      return map.bits - std::bit_width(a & mask);
    });
  if (auto compare = dyn_cast<CmpIOp>(op))
    return map.integers(
        [predicate = compare.getPredicate()](int64_t a, int64_t b) {
          return applyCmpPredicate(predicate, APInt(64, a), APInt(64, b));
        });
  if (isa<SIToFPOp>(op)) {
    llvm::transform(map.a, map.result.begin(),
                    [](int64_t a) { return makeSingle(float(a)); });
    return true;
  }
  return false;
}

static bool compareReals(arith::CmpFOp op, const Mapper &map) {
  auto holds = [&](double lhs) {
    return applyCmpPredicate(op.getPredicate(), APFloat(lhs), APFloat(0.0));
  };
  return map.integers([less = holds(-1), equal = holds(0), greater = holds(1),
                       unordered = holds(NAN)](int64_t lhs, int64_t rhs) {
    double a = asReal(lhs), b = asReal(rhs);
    return a < b ? less : a == b ? equal : a > b ? greater : unordered;
  });
}

static bool runOnReals(Operation *op, const Mapper &map) {
  using namespace arith;
  using Unary = double (*)(double);
  using Binary = double (*)(double, double);
  if (isa<AddFOp>(op))
    return map.reals(std::plus());
  if (isa<SubFOp>(op))
    return map.reals(std::minus());
  if (isa<MulFOp>(op))
    return map.reals(std::multiplies());
  if (isa<DivFOp>(op))
    return map.reals(std::divides());
  if (auto compare = dyn_cast<CmpFOp>(op))
    return compareReals(compare, map);
  // It saturates, as the kernels' conversion does.
  if (isa<FPToSIOp>(op))
    return map.integers([limit = std::ldexp(1, map.bits - 1),
                         bits = map.bits](int64_t scalar, int64_t) {
      double value = asReal(scalar);
      return std::isnan(value) ? 0
             : value >= limit  ? llvm::maxIntN(bits)
                               : int64_t(std::max(value, -limit));
    });

  for (auto [matches, function] :
       {std::pair<bool, Binary>(isa<MaximumFOp>(op), getMaximum),
        {isa<MinimumFOp>(op), getMinimum},
        {isa<MaxNumFOp>(op), std::fmax},
        {isa<MinNumFOp>(op), std::fmin},
        {isa<math::PowFOp>(op), std::pow}})
    if (matches)
      return map.reals(function);
  for (auto [matches, function] :
       {std::pair<bool, Unary>(isa<NegFOp>(op), [](double a) { return -a; }),
        {isa<math::AbsFOp>(op), std::fabs},
        {isa<math::CeilOp>(op), std::ceil},
        {isa<math::CosOp>(op), std::cos},
        {isa<math::ErfOp>(op), std::erf},
        {isa<math::ExpOp>(op), std::exp},
        {isa<math::FloorOp>(op), std::floor},
        {isa<math::LogOp>(op), std::log},
        {isa<math::RoundEvenOp>(op), std::nearbyint},
        {isa<math::RsqrtOp>(op), [](double a) { return 1 / std::sqrt(a); }},
        {isa<math::SinOp>(op), std::sin},
        {isa<math::SqrtOp>(op), std::sqrt},
        {isa<math::TanhOp>(op), std::tanh}})
    if (matches)
      return map.reals([&](double a, double) { return function(a); });
  return false;
}

bool Batch::run(Operation *op) {
  Column result(points);
  auto getOperand = [&](unsigned index) -> const Column & {
    return scalars.at(op->getOperand(index));
  };
  if (auto reading = dyn_cast<clgpu::ReadOp>(op)) {
    result = read(reading);
  } else if (auto index = dyn_cast<clgpu::IndexOp>(op)) {
    result = evaluate(index.getCoordinates().getResult(0));
  } else if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto real = dyn_cast<FloatAttr>(constant.getValue());
    llvm::fill(result, real ? makeSingle(real.getValueAsDouble())
                            : cast<IntegerAttr>(constant.getValue()).getInt());
  } else if (isa<arith::SelectOp>(op)) {
    for (auto [chosen, condition, ifTrue, ifFalse] :
         llvm::zip(result, getOperand(0), getOperand(1), getOperand(2)))
      chosen = condition ? ifTrue : ifFalse;
  } else if (auto scale = dyn_cast<clgpu::ScaleOp>(op)) {
    auto *apply =
        scale.getRoundTwice() ? scaleRoundingTwice : scaleRoundingOnce;
    for (auto [scaled, value, multiplier, shift] :
         llvm::zip(result, getOperand(0), getOperand(1), getOperand(2)))
      scaled = int32_t(apply(value, {int32_t(multiplier), int(shift & 63)}));
  } else {
    if (op->getNumOperands() == 0 ||
        !llvm::all_of(op->getOperands(),
                      [&](Value operand) { return scalars.contains(operand); }))
      return false;
    Type type = op->getOperand(0).getType();
    Mapper map{getOperand(0), getOperand(op->getNumOperands() - 1), result,
               op->getResult(0).getType().getIntOrFloatBitWidth(),
               type.getIntOrFloatBitWidth()};
    if (!(type.isF32() ? runOnReals(op, map) : runOnIntegers(op, map)))
      return false;
  }
  scalars[op->getResult(0)] = std::move(result);
  return true;
}

Error interpreter::runRegion(Region &region, const Values &tensors,
                             ArrayRef<int64_t> arguments, YieldVisitor visit) {
  Block &body = region.front();
  SmallVector<int64_t> extents = clgpu::getExtents(region);
  uint64_t total = 1;
  for (uint64_t extent : extents)
    total = llvm::SaturatingMultiply(total, extent);
  if (total >> 40)
    return makeUnsupported("a layer has too many terms to interpret");

  Batch batch(tensors, extents);
  for (int64_t first = 0; first < int64_t(total); first += kMaxPoints) {
    int64_t count = std::min<int64_t>(kMaxPoints, total - first);
    batch.advance(count);
    if (body.getNumArguments())
      batch.scalars[body.getArgument(0)] = arguments.slice(first, count);
    for (Operation &op : body.without_terminator())
      if (!batch.run(&op))
        return refuse(&op);
    visit(first, batch.scalars.at(body.back().getOperand(0)));
  }
  return Error::success();
}
