//===- Reductions.cpp - Converts reductions -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"
#include "carina/Dialect/NPU/IR/FormCosts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <ranges>

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// A tensor with the axes [begin, end) as its width.
static Shape getReducedMap(Value tensor, size_t begin, size_t end) {
  ArrayRef<int64_t> shape = getShape(tensor);
  return {llvm::product_of(shape.take_front(begin)),
          llvm::product_of(shape.slice(begin, end - begin)),
          llvm::product_of(shape.drop_front(end))};
}

/// Replaces `op` with what `reduce` makes of `input` as the map `shape`. A map
/// that is too large takes several calls, whose results `kind` combines.
static LogicalResult
replaceReduction(PatternRewriter &rewriter, Operation *op, Value input,
                 Shape shape, KernelKind kind,
                 function_ref<Value(Value, Shape)> reduce) {
  Location loc = op->getLoc();
  input = getStored(rewriter, input);
  int64_t widest =
      std::min(getAccelerator(rewriter).limits.poolArea.most, kMaxMapExtent);
  SmallVector<Span> runs = splitEvenly(shape.width, widest);
  SmallVector<Access> tiles =
      splitIntoMaps(Access::getDense({shape.height, 1, shape.depth}));
  if (runs.size() * tiles.size() == 1) {
    replaceWithStored(rewriter, op, reduce(input, shape));
    return success();
  }
  MapBuilder builder(rewriter, loc);
  Assembler assembler(rewriter, loc, getStoredType(op->getResult(0).getType()));
  if (!assembler.reserve(std::ssize(runs) * std::ssize(tiles)))
    tiles.clear();
  for (const Access &tile : tiles) {
    int64_t row = tile.offset / shape.depth,
            channel = tile.offset % shape.depth;
    Value result;
    for (Span run : runs) {
      Access part = Access::getDense(
          shape, (row * shape.width + run.begin) * shape.depth + channel);
      part.shape = {tile.shape.height, run.size(), tile.shape.depth};
      Value map = ExtractOp::createOrReshape(rewriter, loc, input, part);
      map = toMap(rewriter, loc, reduce(map, part.shape), tile.shape);
      result = result ? builder.binary(kind, result, map) : map;
    }
    assembler.place(result, tile.offset, shape.depth, shape.depth);
  }
  return replaceWithAssembly(rewriter, op, assembler);
}

/// A pool over the width of `input` as the map `reduced`. Where it can, it
/// keeps the shape under which other operations see the tensor.
static Value createPool(OpBuilder &builder, Location loc, PoolKind kind,
                        Value input, Shape reduced, int64_t zeroPoint = 0) {
  Shape map = getMapShape(input);
  const Limits &own = getAccelerator(builder).limits;
  Axis y, x;
  bool takesRows = reduced.height == 1 && map.height <= own.poolHeight.most &&
                   std::max(map.width, map.depth) <= kMaxMapExtent;
  if (takesRows && reduced.width == map.height) {
    y.taps = map.height;
  } else if (takesRows && reduced.width == map.height * map.width) {
    y.taps = map.height;
    x.taps = map.width;
  } else {
    map = reduced;
    x.taps = reduced.width;
  }
  Type element = kind == PoolKind::Max || kind == PoolKind::Min
                     ? getElementTypeOrSelf(input)
                     : builder.getI32Type();
  return PoolOp::create(
      builder, loc,
      getMapType({map.height / y.taps, map.width / x.taps, map.depth}, element),
      kind, toMap(builder, loc, input, map),
      WindowAttr::get(builder.getContext(), y, x), zeroPoint);
}

/// A pool over `taps` columns, which leaves one.
static Kernel describePool(KernelKind kind, Value input, Shape result,
                           int64_t taps) {
  int64_t bits = getElementBits(input);
  Kernel pool = describeKernel(kind, result, bits, bits);
  pool.x.taps = taps;
  return pool;
}

/// A pool works on many channels at a time. So along the last axis, it can be
/// faster to take the maximum of several runs first. Runs may overlap.
static Value createMaximum(OpBuilder &builder, Location loc, Value input,
                           Shape shape) {
  int64_t lanes = getAccelerator(builder).outputLanes, length = shape.width;
  if (shape.depth > 1 || length < 2 * lanes)
    return createPool(builder, loc, PoolKind::Max, input, shape);
  auto getDepth = [&](int64_t runs) { return length / runs + length % runs; };
  auto countSteps = [&](int64_t runs) {
    int64_t depth = getDepth(runs);
    return runs * llvm::divideCeilSigned(depth, lanes) + depth;
  };
  int64_t runs = std::ranges::min(std::views::iota(int64_t(2), length / 2 + 1),
                                  {}, countSteps);
  int64_t depth = getDepth(runs);

  FormCosts costs(builder.getInsertionBlock()->getParentOp());
  auto estimate = [&](int64_t taps, int64_t channels) {
    return costs.estimate(describePool(KernelKind::MaxPool, input,
                                       {shape.height, 1, channels}, taps));
  };
  if (estimate(runs, depth) + estimate(depth, 1) < estimate(length, 1)) {
    shape = {shape.height, runs, depth};
    input =
        createPool(builder, loc, PoolKind::Max,
                   ExtractOp::createOrReshape(
                       builder, loc, input, {shape, 0, length, length / runs}),
                   shape);
    shape = {shape.height, depth, 1};
  }
  return createPool(builder, loc, PoolKind::Max, input, shape);
}

/// `input` with the width of `reduced` as its channels.
static Value getChannelMap(OpBuilder &builder, Location loc, Value input,
                           Shape reduced) {
  Shape map = getMapShape(input);
  if (map.depth != reduced.width)
    map = {reduced.height, 1, reduced.width};
  return toMap(builder, loc, input, map);
}

static Value createChannelSum(OpBuilder &builder, Location loc, Value map) {
  auto [height, width, depth] = getMapShape(map);
  return ReduceSumOp::create(
      builder, loc, getMapType({height, width, 1}, builder.getI32Type()), map);
}

/// A pool, or along the last axis a sum over channels if that is faster.
static Value createNarrowSum(OpBuilder &builder, Location loc, Value input,
                             Shape shape, int64_t zeroPoint) {
  int64_t bits = getElementBits(input);
  const Accelerator &hardware = getAccelerator(builder);
  KernelKind kind = zeroPoint ? KernelKind::Conv : KernelKind::ReduceSum;
  if (shape.depth == 1 && (bits == 8 || !zeroPoint) &&
      hardware.findOperation(kind)) {
    Value map = getChannelMap(builder, loc, input, shape);
    auto [height, width, depth] = getMapShape(map);
    Kernel sum = describeKernel(kind, {height, width, 1}, bits, bits);
    sum.ifmDepth = depth;
    FormCosts costs(builder.getInsertionBlock()->getParentOp());
    MapBuilder maps(builder, loc);
    if (costs.estimate(sum) <
        costs.estimate(describePool(KernelKind::AveragePool, input,
                                    {shape.height, 1, 1}, depth)))
      return zeroPoint ? sumChannels(maps, map, zeroPoint)
                       : createChannelSum(builder, loc, map);
  }
  return createPool(builder, loc, PoolKind::Sum, input, shape, zeroPoint);
}

/// Combines the two halves of a map's width, until one column is left.
static Value reduceByHalving(MapBuilder &builder, KernelKind kind, Value map) {
  Value leftOver;
  auto take = [&](int64_t first, int64_t count) {
    Access access = Access::getDense(getMapShape(map));
    access.offset = first * access.shape.depth;
    access.shape.width = count;
    // The hardware is faster on one deep pixel than on many shallow ones.
    if (count * access.shape.depth <= kMaxMapExtent)
      access.shape = {access.shape.height, 1, count * access.shape.depth};
    return ExtractOp::createOrReshape(builder.builder, builder.loc, map,
                                      access);
  };
  for (Shape shape = getMapShape(map); shape.width > 1;) {
    if (shape.width % 2) {
      Value last = take(shape.width - 1, 1);
      leftOver = leftOver ? builder.binary(kind, leftOver, last) : last;
    }
    shape.width /= 2;
    Value lhs = take(0, shape.width);
    map =
        toMap(builder.builder, builder.loc,
              builder.binary(kind, lhs, take(shape.width, shape.width)), shape);
  }
  return leftOver ? builder.binary(kind, map, leftOver) : map;
}

template <typename OpT, KernelKind kind>
static LogicalResult convertReduction(OpT op, PatternRewriter &rewriter) {
  if (failed(kind == KernelKind::Add
                 ? checkBits(rewriter, op, op, 32)
                 : checkBits(rewriter, op, op, {1, 8, 16, 32})))
    return failure();
  Location loc = op.getLoc();
  auto reduce = [&](Value input, Shape shape) -> Value {
    if (kind == KernelKind::Max && getElementBits(input) < 32)
      return createMaximum(rewriter, loc, input, shape);
    bool isMax = kind == KernelKind::Max;
    if (int64_t bits = getElementBits(input);
        kind != KernelKind::Add &&
        getAccelerator(rewriter).canCompute(
            isMax ? KernelKind::MaxPool : KernelKind::MinPool, bits, bits))
      return createPool(rewriter, loc, isMax ? PoolKind::Max : PoolKind::Min,
                        input, shape);
    if (kind != KernelKind::Add || shape.depth != 1) {
      MapBuilder builder(rewriter, loc);
      return reduceByHalving(builder, kind, toMap(rewriter, loc, input, shape));
    }
    return createChannelSum(rewriter, loc,
                            getChannelMap(rewriter, loc, input, shape));
  };
  return replaceReduction(
      rewriter, op, op.getInput(),
      getReducedMap(op.getInput(), op.getAxis(), op.getAxis() + 1), kind,
      reduce);
}

/// The zero point that `op` subtracts, if it only widens its input to 32 bits.
static std::optional<int64_t> matchWidening(Operation *op) {
  if (!isa_and_present<tosa::CastOp, tosa::RescaleOp>(op))
    return std::nullopt;
  Type input = op->getOperand(0).getType();
  if (!hasNativeElements(input) || !isAddressable(input) ||
      getElementBits(op->getOperand(0)) == 32)
    return std::nullopt;
  auto rescale = dyn_cast<tosa::RescaleOp>(op);
  if (!rescale)
    return 0;
  std::optional<int64_t> shift = getInteger(rescale.getShift());
  if (rescale.getInputUnsigned() || shift < 0 || shift > 30 ||
      getInteger(rescale.getMultiplier()) != 1 << *shift)
    return std::nullopt;
  return getInteger(rescale.getInputZp());
}

/// Sums of narrow values over neighbouring axes, as in a mean, are one pool.
static LogicalResult convertNarrowSum(tosa::ReduceSumOp op,
                                      PatternRewriter &rewriter) {
  Value source = op.getResult();
  while (auto sum = source.getDefiningOp<tosa::ReduceSumOp>())
    source = sum.getInput();
  std::optional<int64_t> zeroPoint = matchWidening(source.getDefiningOp());
  if (!zeroPoint || getElementBits(op) != 32)
    return failure();

  Value input = source.getDefiningOp()->getOperand(0);
  ArrayRef<int64_t> before = getShape(input), after = getShape(op);
  size_t begin = llvm::mismatch(before, after).first - before.begin();
  size_t end = begin;
  while (end < after.size() && after[end] == 1)
    ++end;
  if (before.drop_front(end) != after.drop_front(end))
    return failure();
  return replaceReduction(rewriter, op, input, getReducedMap(input, begin, end),
                          KernelKind::Add, [&](Value part, Shape shape) {
                            return createNarrowSum(rewriter, op.getLoc(), part,
                                                   shape, *zeroPoint);
                          });
}

/// Each position gets a key that is negative unless it holds the maximum, and
/// else falls with the index. The largest key then names the first maximum.
static Value createArgMax(OpBuilder &rewriter, Location loc, Value input,
                          Shape shape) {
  MapBuilder builder(rewriter, loc);
  auto getMaximum = [&](Value map) {
    return builder.widen(toMap(rewriter, loc,
                               createMaximum(rewriter, loc, map, shape),
                               {shape.height, 1, shape.depth}));
  };
  input = toMap(rewriter, loc, input, shape);
  Value maximum = getMaximum(input);
  Value distance =
      builder.narrow(builder.subtract(builder.widen(input), maximum), 16);

  auto count = int32_t(shape.width);
  auto ranks = llvm::to_vector_of<int16_t>(llvm::reverse(llvm::seq(count)));
  Value rank = builder.widen(arith::ConstantOp::create(
      rewriter, loc,
      DenseElementsAttr::get(getMapType({1, count, 1}, rewriter.getI16Type()),
                             ArrayRef(ranks))));
  Value best = getMaximum(
      builder.narrow(builder.add(builder.widen(distance, 0, count), rank), 16));
  return builder.subtract(builder.constant(count - 1), best);
}

/// A pool works on many channels at a time. So along the last axis, the pixels
/// become the channels first.
static Value createNativeArgMax(OpBuilder &builder, Location loc, Value input,
                                Shape shape) {
  if (shape.depth == 1 && shape.height >= kBrickDepth) {
    Shape map = getMapShape(input);
    if (map.depth != shape.width || map.width < kBrickDepth)
      map = {1, shape.height, shape.width};
    shape = {map.height, map.depth, map.width};
    input = TransposeOp::create(builder, loc,
                                getMapType(shape, getElementTypeOrSelf(input)),
                                toMap(builder, loc, input, map));
  }
  return PoolOp::create(
      builder, loc,
      getMapType({shape.height, 1, shape.depth}, builder.getI32Type()),
      PoolKind::ArgMax, toMap(builder, loc, input, shape),
      WindowAttr::get(builder.getContext(), {}, {shape.width}), 0);
}

static LogicalResult convertArgMax(tosa::ArgMaxOp op,
                                   PatternRewriter &rewriter) {
  Shape shape = getReducedMap(op.getInput(), op.getAxis(), op.getAxis() + 1);
  if (failed(checkBits(rewriter, op, op.getInput(), {8, 16})) ||
      failed(checkBits(rewriter, op, op, 32)) ||
      failed(check(rewriter, op, limits::kArgMaxAxis.check(shape.width))) ||
      failed(
          check(rewriter, op,
                getAccelerator(rewriter).limits.poolArea.check(shape.width))))
    return failure();
  const Accelerator &hardware = getAccelerator(rewriter);
  bool isNative = hardware.findOperation(KernelKind::ArgMax) &&
                  hardware.findOperation(KernelKind::Transpose);
  return replaceReduction(
      rewriter, op, op.getInput(), shape, KernelKind::Max,
      std::bind_front(isNative ? createNativeArgMax : createArgMax,
                      std::ref(rewriter), op.getLoc()));
}

void npu::populateReductionPatterns(RewritePatternSet &patterns) {
  patterns.add(convertNarrowSum, /*benefit=*/2);
  patterns.add(convertReduction<tosa::ReduceSumOp, KernelKind::Add>);
  patterns.add(convertReduction<tosa::ReduceMaxOp, KernelKind::Max>);
  patterns.add(convertReduction<tosa::ReduceMinOp, KernelKind::Min>);
  patterns.add(convertReduction<tosa::ReduceAnyOp, KernelKind::Max>);
  patterns.add(convertReduction<tosa::ReduceAllOp, KernelKind::Min>);
  patterns.add(convertArgMax);
}
