//===- NativeOperations.cpp - Operations of only some NPUs ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Where one of these declines, the pattern for every NPU takes over.
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"
#include "MapBuilder.h"
#include "Patterns.h"
#include "carina/Dialect/Tosa/Ranges.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

//===----------------------------------------------------------------------===//
// Elementwise operations
//===----------------------------------------------------------------------===//

template <typename OpT, KernelKind kind>
static LogicalResult convertBinary(OpT op, PatternRewriter &rewriter) {
  if (failed(keepsType(kind) ? checkBits(rewriter, op, op, {1, 8, 16, 32})
                             : checkBits(rewriter, op, op, 32)))
    return failure();
  return replaceElementwise(rewriter, op, op->getOperands(),
                            [](MapBuilder &builder, ValueRange maps) {
                              return builder.binary(kind, maps[0], maps[1]);
                            });
}

/// A known shift is one operation on any NPU, which can narrow its result too.
static LogicalResult convertRightShift(tosa::ArithmeticRightShiftOp op,
                                       PatternRewriter &rewriter) {
  if (op.getRound() ||
      (getElementBits(op) == 32 && getInteger(op.getInput2()) > 0))
    return failure();
  return convertBinary<tosa::ArithmeticRightShiftOp, KernelKind::Asr>(op,
                                                                      rewriter);
}

template <typename OpT, int64_t kMask>
static LogicalResult convertNot(OpT op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {1, 8, 16, 32})))
    return failure();
  return replaceElementwise(
      rewriter, op, op.getInput1(), [](MapBuilder &builder, ValueRange maps) {
        return builder.binary(KernelKind::Xor, maps[0],
                              builder.constantLike(maps[0], kMask));
      });
}

/// The hardware's truth is -1. So the opposite comparison, plus 1, gives ours.
template <typename OpT, KernelKind opposite>
static LogicalResult convertComparison(OpT op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput1(), {1, 8, 16, 32})))
    return failure();
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [](MapBuilder &builder, ValueRange maps) {
        Value lhs = builder.widen(maps[0]), rhs = builder.widen(maps[1]);
        return builder.narrow(builder.binary(opposite, rhs, lhs), 8, 1);
      });
}

/// These four operations are one chain.
static LogicalResult convertSelect(tosa::SelectOp op,
                                   PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {1, 8, 16, 32})))
    return failure();
  return replaceElementwise(
      rewriter, op, op->getOperands(),
      [](MapBuilder &builder, ValueRange maps) {
        Value zero = builder.widen(builder.constantLike(maps[0], 0));
        Value mask = builder.narrow(
            builder.binary(KernelKind::NotEqual, builder.widen(maps[0]), zero),
            getElementBits(maps[1]));
        Value onTrue = builder.binary(KernelKind::And, maps[1], mask);
        return builder.binary(
            KernelKind::Or, onTrue,
            builder.binary(KernelKind::AndNot, maps[2], mask));
      });
}

//===----------------------------------------------------------------------===//
// Products and resizing
//===----------------------------------------------------------------------===//

/// Constants are better off as the weights of a convolution.
static LogicalResult convertMatMul(tosa::MatMulOp op,
                                   PatternRewriter &rewriter) {
  int64_t bits = getElementBits(op.getA()), terms = getShape(op.getA())[2];
  std::optional<int64_t> lhsZp = getInteger(op.getAZp()),
                         rhsZp = getInteger(op.getBZp());
  // Stored sums of 48 bits are made from the products of bytes.
  bool isFit = bits == 8 ||
               (bits == 16 && lhsZp == 0 && rhsZp == 0 && terms <= INT16_MAX);
  if (!lhsZp || !rhsZp || !isFit || getConstant(op.getB()) ||
      getElementBits(op.getB()) != bits ||
      getElementBits(op) != (bits == 8 ? 32 : 48) ||
      !isFeatureMapShape(op.getType()) || terms > kMaxMapExtent)
    return failure();
  MapBuilder builder(rewriter, op.getLoc());
  Assembler faults(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()));
  Matrices rhs = Matrices::locate(op.getB(), *rhsZp);
  std::swap(rhs.rows, rhs.terms);
  Value sums =
      createMatMul(builder, faults, Matrices::locate(op.getA(), *lhsZp), rhs);
  if (!sums)
    return check(rewriter, op, faults.getFault());
  replaceWithStored(rewriter, op, sums);
  return success();
}

/// Nothing unless it is within the limits of `npu.resize`.
static WindowAttr getResizeWindow(tosa::ResizeOp op, KernelKind kind,
                                  const Limits &own) {
  auto scale = getShapeValues(op.getScale()),
       offset = getShapeValues(op.getOffset());
  if (!scale || !offset)
    return nullptr;
  std::array<Axis, 2> axes;
  std::array<int64_t, 2> origin = {};
  for (size_t index : {0, 1}) {
    int64_t unit = (*scale)[2 * index], step = (*scale)[2 * index + 1],
            first = (*offset)[index];
    if (std::min(unit, step) < 1 ||
        std::max({unit, step, std::abs(first)}) > kMaxMapExtent ||
        (getShape(op)[index + 1] - 1) * step + first >=
            getShape(op.getInput())[index + 1] * unit)
      return nullptr;
    int64_t common =
        kind == KernelKind::Nearest ? std::gcd(std::gcd(unit, step), first) : 1;
    axes[index] = {.taps = 2, .stride = step / common, .unit = unit / common};
    origin[index] = first / common;
  }
  auto window = WindowAttr::get(op.getContext(), axes[0], axes[1], {}, origin);
  return findWindowFault(own, kind, window) ? nullptr : window;
}

static LogicalResult convertResize(tosa::ResizeOp op,
                                   PatternRewriter &rewriter) {
  KernelKind kind = op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR
                        ? KernelKind::Nearest
                        : KernelKind::Bilinear;
  int64_t from = getElementBits(op.getInput()), to = getElementBits(op);
  Shape image = getMapShape(getShape(op.getInput()).drop_front()),
        output = getMapShape(getShape(op).drop_front());
  WindowAttr window =
      getResizeWindow(op, kind, getAccelerator(rewriter).limits);
  if (!window ||
      (kind == KernelKind::Nearest ? from != to || (from != 8 && from != 16)
                                   : from != 8 || to != 32) ||
      failed(checkMaps(rewriter, op, {image, output})))
    return failure();
  Location loc = op.getLoc();
  Assembler assembler(rewriter, loc, cast<RankedTensorType>(op.getType()));
  int64_t images = getShape(op).front();
  for (int64_t index = 0; index < images && assembler.reserve(images - index);
       ++index) {
    Value map = ExtractOp::createOrReshape(
        rewriter, loc, op.getInput(),
        Access::getDense(image, index * image.getNumElements()));
    assembler.place(
        ResizeOp::create(rewriter, loc,
                         getMapType(output, getElementTypeOrSelf(op)), kind,
                         map, window),
        index * output.getNumElements(), output.width * output.depth,
        output.depth);
  }
  return replaceWithAssembly(rewriter, op, assembler);
}

//===----------------------------------------------------------------------===//
// Indexed transfers
//===----------------------------------------------------------------------===//

/// The stored elements of a TOSA tensor of rank 3, as a map.
static Shape getStoredMap(Value tensor) {
  ArrayRef<int64_t> shape = getShape(tensor);
  return {shape[0], shape[1],
          shape[2] * (getElementBits(tensor) == 64 ? 2 : 1)};
}

/// What the DMA does with an index beyond `count` is not known, and a scatter
/// must not reach other memory. So indices that may be are clamped.
static Value getIndices(MapBuilder &builder, Value tensor, Span part,
                        int64_t count) {
  ArrayRef<int64_t> shape = getShape(tensor);
  Value map = ExtractOp::createOrReshape(
      builder.builder, builder.loc, tensor,
      {{shape[0], 1, part.size()}, part.begin, shape[1], shape[1]});
  Range range = getRange(tensor);
  if (range.min < 0)
    map = builder.binary(KernelKind::Max, map, builder.constant(0));
  if (range.max >= count)
    map = builder.binary(KernelKind::Min, map,
                         builder.constant(int32_t(count - 1)));
  return map;
}

static LogicalResult checkIndexed(PatternRewriter &rewriter, Operation *op,
                                  Value indices, Shape values, int64_t rows) {
  return success(
      succeeded(
          checkBits(rewriter, op, op->getResult(0), {1, 8, 16, 32, 64})) &&
      succeeded(checkBits(rewriter, op, indices, 32)) &&
      succeeded(checkMaps(rewriter, op, values)) &&
      succeeded(check(rewriter, op,
                      getAccelerator(rewriter).limits.transferRows.check(
                          std::max(values.height, rows)))));
}

static LogicalResult convertGather(tosa::GatherOp op,
                                   PatternRewriter &rewriter) {
  Shape values = getStoredMap(op.getValues()), output = getStoredMap(op);
  if (failed(checkIndexed(rewriter, op, op.getIndices(), values, 0)))
    return failure();
  Location loc = op.getLoc();
  MapBuilder builder(rewriter, loc);
  Value map = toMap(rewriter, loc, getStored(rewriter, op.getValues()), values);
  Assembler assembler(rewriter, loc, getStoredType(op.getType()));
  for (Span part : splitEvenly(
           output.width, getAccelerator(rewriter).limits.transferRows.most))
    assembler.place(
        GatherOp::create(
            rewriter, loc,
            getMapType({output.height, part.size(), output.depth},
                       getElementTypeOrSelf(map)),
            map, getIndices(builder, op.getIndices(), part, values.width)),
        part.begin * output.depth, output.width * output.depth, output.depth);
  return replaceWithAssembly(rewriter, op, assembler);
}

static LogicalResult convertScatter(tosa::ScatterOp op,
                                    PatternRewriter &rewriter) {
  Shape output = getStoredMap(op), updates = getStoredMap(op.getInput());
  Shape both{output.height, output.width + updates.width, output.depth};
  if (failed(checkIndexed(rewriter, op, op.getIndices(), both,
                          std::max(output.width, updates.width))))
    return failure();
  Location loc = op.getLoc();
  MapBuilder builder(rewriter, loc);
  Type element = getStoredType(op.getType()).getElementType();
  Assembler values(rewriter, loc, getMapType(both, element));
  values.insert(
      toMap(rewriter, loc, getStored(rewriter, op.getValuesIn()), output),
      {0, 0, 0});
  values.insert(
      toMap(rewriter, loc, getStored(rewriter, op.getInput()), updates),
      {0, output.width, 0});
  Value joined = values.finish();
  replaceWithStored(
      rewriter, op,
      ScatterOp::create(rewriter, loc, getMapType(output, element), joined,
                        getIndices(builder, op.getIndices(), {0, updates.width},
                                   output.width)));
  return success();
}

void npu::populateNativePatterns(RewritePatternSet &patterns,
                                 const Accelerator &hardware) {
  using enum KernelKind;
  auto add = [&](auto pattern, std::initializer_list<KernelKind> kinds,
                 unsigned benefit = 2) {
    if (llvm::all_of(kinds, [&](KernelKind kind) {
          return hardware.findOperation(kind);
        }))
      patterns.add(pattern, benefit);
  };
  add(convertBinary<tosa::BitwiseAndOp, And>, {And});
  add(convertBinary<tosa::BitwiseOrOp, Or>, {Or});
  add(convertBinary<tosa::BitwiseXorOp, Xor>, {Xor});
  add(convertBinary<tosa::LogicalXorOp, Xor>, {Xor});
  add(convertBinary<tosa::LogicalRightShiftOp, Lsr>, {Lsr});
  add(convertBinary<tosa::IntDivOp, Div>, {Div});
  add(convertRightShift, {Asr});
  add(convertNot<tosa::BitwiseNotOp, -1>, {Xor});
  add(convertNot<tosa::LogicalNotOp, 1>, {Xor});
  add(convertComparison<tosa::EqualOp, NotEqual>, {NotEqual});
  add(convertComparison<tosa::GreaterOp, GreaterEqual>, {GreaterEqual});
  add(convertComparison<tosa::GreaterEqualOp, Greater>, {Greater});
  add(convertSelect, {NotEqual, And, AndNot, Or});
  add(convertMatMul, {MatMul});
  add(convertResize, {Bilinear, Nearest});
  // A short list of constants is a table, which can join a cascade.
  add(convertGather, {Gather}, 0);
  add(convertScatter, {Scatter});
}
