//===- Pools.cpp - Converts pools and reductions --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static Value createPool(PatternRewriter &rewriter, Location loc, PoolKind kind,
                        const Windowed &windowed, int64_t zeroPoint = 0) {
  Type type = rewriter.getIntegerType(kind == PoolKind::Max ? 8 : 32);
  return PoolOp::create(
      rewriter, loc, getMapType(windowed.outputShape, type), kind,
      toMap(rewriter, loc, windowed.input, windowed.inputShape),
      windowed.window, zeroPoint);
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

template <typename OpT>
static FailureOr<Windowed> matchPool(OpT op, PatternRewriter &rewriter,
                                     KernelKind kind) {
  auto getAxis = [&](int axis) {
    return Axis{op.getKernel()[axis], op.getStride()[axis]};
  };
  return matchWindowed(rewriter, op, kind, {getAxis(0), getAxis(1)},
                       op.getPad());
}

static LogicalResult convertMaxPool(tosa::MaxPool2dOp op,
                                    PatternRewriter &rewriter) {
  FailureOr<Windowed> windowed = matchPool(op, rewriter, KernelKind::MaxPool);
  if (failed(windowed))
    return failure();
  replaceWithMap(rewriter, op,
                 createPool(rewriter, op.getLoc(), PoolKind::Max, *windowed));
  return success();
}

static LogicalResult convertAveragePool(tosa::AvgPool2dOp op,
                                        PatternRewriter &rewriter) {
  FailureOr<Windowed> windowed =
      matchPool(op, rewriter, KernelKind::AveragePool);
  if (failed(windowed))
    return failure();
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> outputZp = getInteger(op.getOutputZp());
  if (!inputZp || !outputZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");

  // The hardware divides only where there is padding. Elsewhere the sum is
  // multiplied by the reciprocal that TOSA prescribes.
  bool divides = windowed->window.hasPadding();
  int32_t multiplier = 1;
  int8_t shift = 0;
  if (!divides) {
    int64_t count = op.getKernel()[0] * op.getKernel()[1];
    unsigned log = llvm::Log2_64_Ceil(count);
    multiplier = (((int64_t(1) << 30) + 1) << log) / count;
    shift = 30 + log;
  }
  Value pool = createPool(rewriter, op.getLoc(),
                          divides ? PoolKind::Average : PoolKind::Sum,
                          *windowed, *inputZp);
  replaceWithMap(rewriter, op,
                 RescaleOp::create(
                     rewriter, op.getLoc(),
                     getMapType(windowed->outputShape, rewriter.getI8Type()),
                     pool, multiplier, shift, Rounding::Natural, 0, *outputZp));
  return success();
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// A pool over the axes [begin, end) of `input`. Where it can, it keeps the
/// shape under which other operations see the tensor.
static FailureOr<Windowed> matchReduction(PatternRewriter &rewriter,
                                          Operation *op, Value input,
                                          size_t begin, size_t end,
                                          KernelKind kind) {
  ArrayRef<int64_t> shape = getShape(input);
  int64_t outer = llvm::product_of(shape.take_front(begin));
  int64_t reduced = llvm::product_of(shape.slice(begin, end - begin));
  Shape map = getMapShape(shape);
  Axis y, x;
  if (outer == 1 && map.height <= 256 && reduced == map.height) {
    y.taps = map.height;
  } else if (outer == 1 && map.height <= 256 &&
             reduced == map.height * map.width) {
    y.taps = map.height;
    x.taps = map.width;
  } else {
    map = {outer, reduced, llvm::product_of(shape.drop_front(end))};
    x.taps = reduced;
  }
  if (failed(checkMaps(rewriter, op, map)))
    return failure();
  auto window = WindowAttr::get(op->getContext(), y, x);
  if (std::optional<std::string> fault = findWindowFault(kind, window))
    return rewriter.notifyMatchFailure(op, *fault);
  return Windowed{
      input, map, {map.height / y.taps, map.width / x.taps, map.depth}, window};
}

static LogicalResult convertReduceMax(tosa::ReduceMaxOp op,
                                      PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput(), 8)))
    return failure();
  FailureOr<Windowed> windowed =
      matchReduction(rewriter, op, op.getInput(), op.getAxis(),
                     op.getAxis() + 1, KernelKind::MaxPool);
  if (failed(windowed))
    return failure();
  replaceWithMap(rewriter, op,
                 createPool(rewriter, op.getLoc(), PoolKind::Max, *windowed));
  return success();
}

/// The zero point that `op` subtracts, if it only widens 8 bits to 32.
static std::optional<int64_t> matchWidening(tosa::RescaleOp op) {
  if (!op || !getElementTypeOrSelf(op.getInput()).isSignlessInteger(8) ||
      op.getInputUnsigned())
    return std::nullopt;
  std::optional<int64_t> multiplier = getInteger(op.getMultiplier());
  std::optional<int64_t> shift = getInteger(op.getShift());
  if (!multiplier || !shift || *shift < 0 || *shift > 30 ||
      *multiplier != 1 << *shift)
    return std::nullopt;
  return getInteger(op.getInputZp());
}

/// Sums of 8-bit values over neighbouring axes, as in a mean, are one pool.
static LogicalResult convertNarrowSum(tosa::ReduceSumOp op,
                                      PatternRewriter &rewriter) {
  Value source = op.getResult();
  while (auto sum = source.getDefiningOp<tosa::ReduceSumOp>())
    source = sum.getInput();
  auto widen = source.getDefiningOp<tosa::RescaleOp>();
  std::optional<int64_t> zeroPoint = matchWidening(widen);
  if (!zeroPoint || getElementBits(op) != 32 ||
      !cast<ShapedType>(widen.getInput().getType()).hasStaticShape())
    return failure();

  ArrayRef<int64_t> before = getShape(widen.getInput()), after = getShape(op);
  size_t begin = llvm::mismatch(before, after).first - before.begin();
  size_t end = begin;
  while (end < after.size() && after[end] == 1)
    ++end;
  if (before.drop_front(end) != after.drop_front(end))
    return failure();
  FailureOr<Windowed> windowed = matchReduction(
      rewriter, op, widen.getInput(), begin, end, KernelKind::AveragePool);
  if (failed(windowed))
    return failure();
  replaceWithMap(
      rewriter, op,
      createPool(rewriter, op.getLoc(), PoolKind::Sum, *windowed, *zeroPoint));
  return success();
}

static LogicalResult convertWideSum(tosa::ReduceSumOp op,
                                    PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput(), 32)))
    return failure();
  ArrayRef<int64_t> shape = getShape(op.getInput());
  if (llvm::product_of(shape.drop_front(op.getAxis() + 1)) != 1)
    return rewriter.notifyMatchFailure(
        op, "32-bit values can be summed only along their last axis");
  Shape map = getMapShape(shape.take_front(op.getAxis() + 1));
  if (failed(checkMaps(rewriter, op, map)))
    return failure();
  replaceWithMap(
      rewriter, op,
      ReduceSumOp::create(
          rewriter, op.getLoc(),
          getMapType({map.height, map.width, 1}, rewriter.getI32Type()),
          toMap(rewriter, op.getLoc(), op.getInput(), map)));
  return success();
}

void npu::populatePoolPatterns(RewritePatternSet &patterns) {
  patterns.add(convertMaxPool);
  patterns.add(convertAveragePool);
  patterns.add(convertReduceMax);
  patterns.add(convertNarrowSum, /*benefit=*/2);
  patterns.add(convertWideSum);
}
