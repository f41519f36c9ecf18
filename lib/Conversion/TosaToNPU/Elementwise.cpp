//===- Elementwise.cpp - Converts elementwise operations ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// The shapes of two operands in three dimensions, if they broadcast as before
/// that way. The first has the result's shape.
static std::optional<std::array<Shape, 2>>
collapseBroadcast(ArrayRef<int64_t> whole, ArrayRef<int64_t> part) {
  Shape wholeMap = getMapShape(whole), partMap = getMapShape(part);
  if (partMap.height == 1 || partMap.height == wholeMap.height)
    return {{wholeMap, partMap}};

  // Merge the neighbouring axes that are both broadcast, or both not.
  SmallVector<int64_t> wholeRuns, partRuns;
  for (auto [size, partSize] : llvm::zip_equal(whole, part)) {
    if (size == 1)
      continue;
    if (partRuns.empty() || (partRuns.back() == 1) != (partSize == 1)) {
      wholeRuns.push_back(1);
      partRuns.push_back(1);
    }
    wholeRuns.back() *= size;
    partRuns.back() *= partSize;
  }
  if (wholeRuns.size() > 3)
    return std::nullopt;
  return {{getMapShape(wholeRuns), getMapShape(partRuns)}};
}

static LogicalResult replaceWithElementwise(PatternRewriter &rewriter,
                                            Operation *op, KernelKind kind,
                                            int64_t shift = 0) {
  SmallVector<Value, 2> inputs(
      op->getOperands().take_front(isBinary(kind) ? 2 : 1));
  Value result = op->getResult(0);
  bool keepsType = kind == KernelKind::Min || kind == KernelKind::Max;
  bool isNarrow = getElementTypeOrSelf(inputs.front()).isSignlessInteger(8) &&
                  (keepsType || (kind == KernelKind::Mul && shift == 0));
  if ((!isNarrow && failed(checkBits(rewriter, op, inputs.front(), 32))) ||
      (!keepsType && failed(checkBits(rewriter, op, result, 32))))
    return failure();

  bool swapped = getShape(inputs.front()) != getShape(result);
  Value whole = swapped ? inputs.back() : inputs.front();
  Value part = swapped ? inputs.front() : inputs.back();
  if (getShape(whole) != getShape(result))
    return rewriter.notifyMatchFailure(op, "both its operands are broadcast");
  std::optional<std::array<Shape, 2>> shapes =
      collapseBroadcast(getShape(whole), getShape(part));
  if (!shapes)
    return rewriter.notifyMatchFailure(
        op, "its broadcast needs more than three dimensions");
  if (failed(checkMaps(rewriter, op, *shapes)))
    return failure();

  for (auto [index, input] : llvm::enumerate(inputs))
    input = toMap(rewriter, op->getLoc(), input, (*shapes)[index != swapped]);
  bool rounds = shift != 0 || kind == KernelKind::Shr;
  replaceWithMap(rewriter, op,
                 ElementwiseOp::create(
                     rewriter, op->getLoc(),
                     getMapType(shapes->front(), getElementTypeOrSelf(result)),
                     kind, inputs, shift,
                     rounds ? Rounding::Natural : Rounding::Double));
  return success();
}

template <typename OpT, KernelKind kind>
static LogicalResult convertPlain(OpT op, PatternRewriter &rewriter) {
  return replaceWithElementwise(rewriter, op, kind);
}

static LogicalResult convertMul(tosa::MulOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> shift = getInteger(op.getShift());
  if (!shift || *shift < 0 || *shift > 63)
    return rewriter.notifyMatchFailure(
        op, "its shift must be a constant between 0 and 63");
  return replaceWithElementwise(rewriter, op, KernelKind::Mul, *shift);
}

static LogicalResult convertRightShift(tosa::ArithmeticRightShiftOp op,
                                       PatternRewriter &rewriter) {
  if (!op.getRound())
    return rewriter.notifyMatchFailure(op, "the NPU's right shift rounds");
  return replaceWithElementwise(rewriter, op, KernelKind::Shr);
}

//===----------------------------------------------------------------------===//
// The output stage
//===----------------------------------------------------------------------===//

static LogicalResult convertRescale(tosa::RescaleOp op,
                                    PatternRewriter &rewriter) {
  for (Value tensor : {Value(op.getInput()), Value(op.getResult())})
    if (!getElementTypeOrSelf(tensor).isSignlessInteger(32) &&
        failed(checkBits(rewriter, op, tensor, 8)))
      return failure();
  if (op.getInputUnsigned() || op.getOutputUnsigned())
    return rewriter.notifyMatchFailure(op, "it has unsigned values");
  auto multipliers = getIntegers(op.getMultiplier());
  auto shifts = getIntegers(op.getShift());
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> outputZp = getInteger(op.getOutputZp());
  if (!multipliers || !shifts || !inputZp || !outputZp)
    return rewriter.notifyMatchFailure(
        op, "its multipliers, shifts and zero points must be constants");
  if (*llvm::min_element(*multipliers) < 0 || *llvm::min_element(*shifts) < 0 ||
      *llvm::max_element(*shifts) > 63)
    return rewriter.notifyMatchFailure(
        op, "it has a negative multiplier, or a shift outside 0 to 63");
  Shape shape = getMapShape(op.getResult());
  if (failed(checkMaps(rewriter, op, shape)))
    return failure();

  if (llvm::all_equal(*multipliers) && llvm::all_equal(*shifts)) {
    multipliers->resize(1);
    shifts->resize(1);
  }
  bool roundsTwice = op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  replaceWithMap(
      rewriter, op,
      RescaleOp::create(rewriter, op.getLoc(),
                        getMapType(shape, getElementTypeOrSelf(op.getResult())),
                        toMap(rewriter, op.getLoc(), op.getInput(), shape),
                        llvm::to_vector_of<int32_t>(*multipliers),
                        llvm::to_vector_of<int8_t>(*shifts),
                        roundsTwice ? Rounding::Double : Rounding::Natural,
                        *inputZp, *outputZp));
  return success();
}

static LogicalResult convertClamp(tosa::ClampOp op, PatternRewriter &rewriter) {
  Shape shape = getMapShape(op.getResult());
  if (failed(checkBits(rewriter, op, op.getInput(), 8)) ||
      failed(checkMaps(rewriter, op, shape)))
    return failure();
  replaceWithMap(
      rewriter, op,
      ClampOp::create(rewriter, op.getLoc(),
                      getMapType(shape, rewriter.getI8Type()),
                      toMap(rewriter, op.getLoc(), op.getInput(), shape),
                      cast<IntegerAttr>(op.getMinVal()).getInt(),
                      cast<IntegerAttr>(op.getMaxVal()).getInt()));
  return success();
}

static LogicalResult convertTable(tosa::TableOp op, PatternRewriter &rewriter) {
  Shape shape = getMapShape(op.getResult());
  for (Value tensor : {Value(op.getInput1()), Value(op.getTable()), Value(op)})
    if (failed(checkBits(rewriter, op, tensor, 8)))
      return failure();
  if (failed(checkMaps(rewriter, op, shape)))
    return failure();
  ElementsAttr entries = getConstant(op.getTable());
  if (!entries || entries.getNumElements() != 256)
    return rewriter.notifyMatchFailure(op, "its table must be 256 constants");
  replaceWithMap(
      rewriter, op,
      TableOp::create(
          rewriter, op.getLoc(), getMapType(shape, rewriter.getI8Type()),
          toMap(rewriter, op.getLoc(), op.getInput1(), shape), entries));
  return success();
}

/// TOSA has no table of 32-bit entries, but the hardware does.
static LogicalResult convertGather(tosa::GatherOp op,
                                   PatternRewriter &rewriter) {
  ElementsAttr entries = getConstant(op.getValues());
  if (!entries || getShape(op.getValues()) != ArrayRef<int64_t>{1, 256, 1})
    return rewriter.notifyMatchFailure(
        op, "it gathers from something other than a table of 256 constants");
  // The indices were flattened only for the gather's sake.
  Value indices = op.getIndices();
  if (auto reshape = indices.getDefiningOp<tosa::ReshapeOp>();
      reshape && reshape.getInput1().getType().hasStaticShape())
    indices = reshape.getInput1();
  Shape shape = getMapShape(indices);
  if (failed(checkBits(rewriter, op, indices, 32)) ||
      failed(checkMaps(rewriter, op, shape)))
    return failure();

  Location loc = op.getLoc();
  Value narrow = RescaleOp::create(
      rewriter, loc, getMapType(shape, rewriter.getI8Type()),
      toMap(rewriter, loc, indices, shape), ArrayRef<int32_t>(1),
      ArrayRef<int8_t>(int8_t(0)), Rounding::Double, 0, INT8_MIN);
  replaceWithMap(rewriter, op,
                 TableOp::create(rewriter, loc,
                                 getMapType(shape, entries.getElementType()),
                                 narrow, reshapeElements(entries, 256)));
  return success();
}

void npu::populateElementwisePatterns(RewritePatternSet &patterns) {
  patterns.add(convertPlain<tosa::AddOp, KernelKind::Add>);
  patterns.add(convertPlain<tosa::SubOp, KernelKind::Sub>);
  patterns.add(convertPlain<tosa::MinimumOp, KernelKind::Min>);
  patterns.add(convertPlain<tosa::MaximumOp, KernelKind::Max>);
  patterns.add(convertPlain<tosa::AbsOp, KernelKind::Abs>);
  patterns.add(convertPlain<tosa::ClzOp, KernelKind::Clz>);
  patterns.add(convertPlain<tosa::LogicalLeftShiftOp, KernelKind::Shl>);
  patterns.add(convertMul);
  patterns.add(convertRightShift);
  patterns.add(convertRescale);
  patterns.add(convertClamp);
  patterns.add(convertTable);
  patterns.add(convertGather);
}
