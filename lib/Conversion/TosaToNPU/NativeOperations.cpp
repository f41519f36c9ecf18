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
#include "WideSums.h"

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
        return builder.select(mask, maps[1], maps[2]);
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

namespace {
struct Resampling {
  WindowAttr window;
  /// The rows and columns before the first that it reads.
  std::array<int64_t, 2> skipped;
};
} // namespace

/// Nothing unless it is within the limits of `npu.resize`.
static std::optional<Resampling>
getResampling(tosa::ResizeOp op, KernelKind kind, const Limits &own) {
  auto scale = getShapeValues(op.getScale()),
       offset = getShapeValues(op.getOffset());
  if (!scale || !offset)
    return std::nullopt;
  std::array<Axis, 2> axes;
  std::array<int64_t, 2> origin = {}, skipped = {};
  for (size_t index : {0, 1}) {
    int64_t unit = (*scale)[2 * index], step = (*scale)[2 * index + 1],
            first = (*offset)[index];
    if (std::min(unit, step) < 1 ||
        std::max({unit, step, std::abs(first)}) > kMaxMapExtent ||
        (getShape(op)[index + 1] - 1) * step + first >=
            getShape(op.getInput())[index + 1] * unit)
      return std::nullopt;
    skipped[index] = std::max<int64_t>(first / unit, 0);
    first -= skipped[index] * unit;
    int64_t common =
        kind == KernelKind::Nearest ? std::gcd(std::gcd(unit, step), first) : 1;
    axes[index] = {.taps = 2, .stride = step / common, .unit = unit / common};
    origin[index] = first / common;
  }
  auto window = WindowAttr::get(op.getContext(), axes[0], axes[1], {}, origin);
  if (findWindowFault(own, kind, window))
    return std::nullopt;
  return Resampling{window, skipped};
}

/// `resize` makes the result for one image.
static LogicalResult replaceResize(
    tosa::ResizeOp op, PatternRewriter &rewriter, KernelKind kind,
    function_ref<Value(Value map, WindowAttr window, Shape output)> resize) {
  Shape image = getMapShape(getShape(op.getInput()).drop_front()),
        output = getMapShape(getShape(op).drop_front());
  std::optional<Resampling> resampling =
      getResampling(op, kind, getAccelerator(rewriter).limits);
  if (!resampling || failed(checkMaps(rewriter, op, {image, output})))
    return failure();
  auto [rows, columns] = resampling->skipped;
  Access read =
      Access::getDense(image, (rows * image.width + columns) * image.depth);
  read.shape.height -= rows;
  read.shape.width -= columns;
  Location loc = op.getLoc();
  Assembler assembler(rewriter, loc, cast<RankedTensorType>(op.getType()));
  int64_t images = getShape(op).front();
  for (int64_t index = 0; index < images && assembler.reserve(images - index);
       ++index, read.offset += image.getNumElements())
    assembler.place(
        resize(ExtractOp::createOrReshape(rewriter, loc, op.getInput(), read),
               resampling->window, output),
        index * output.getNumElements(), output.width * output.depth,
        output.depth);
  return replaceWithAssembly(rewriter, op, assembler);
}

static LogicalResult convertResize(tosa::ResizeOp op,
                                   PatternRewriter &rewriter) {
  KernelKind kind = op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR
                        ? KernelKind::Nearest
                        : KernelKind::Bilinear;
  int64_t from = getElementBits(op.getInput()), to = getElementBits(op);
  if (kind == KernelKind::Nearest ? from != to || (from != 8 && from != 16)
                                  : from != 8 || to != 32)
    return failure();
  return replaceResize(
      op, rewriter, kind, [&](Value map, WindowAttr window, Shape output) {
        return ResizeOp::create(rewriter, op.getLoc(),
                                getMapType(output, getElementTypeOrSelf(op)),
                                kind, map, window);
      });
}

/// Where its weights are too large for a convolution, the two bytes of a 16-bit
/// map are resized apart.
static LogicalResult convertWideResize(tosa::ResizeOp op,
                                       PatternRewriter &rewriter) {
  if (op.getMode() != tosa::ResizeMode::BILINEAR ||
      getElementBits(op.getInput()) != 16 || getElementBits(op) != 48)
    return failure();
  MapBuilder builder(rewriter, op.getLoc());
  return replaceResize(
      op, rewriter, KernelKind::Bilinear,
      [&](Value map, WindowAttr window, Shape output) {
        Total total(builder, 48);
        for (auto [index, bytes] : llvm::enumerate(splitBytes(builder, map, 8)))
          total.add(ResizeOp::create(rewriter, op.getLoc(),
                                     getMapType(output, rewriter.getI32Type()),
                                     KernelKind::Bilinear, bytes, window),
                    8 * index);
        total.addBias(-INT8_MIN * window.getUnit()[0] * window.getUnit()[1]);
        return total.finish();
      });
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
  add(convertWideResize, {Bilinear}, 0);
}
