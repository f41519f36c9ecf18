//===- Scaling.cpp - Converts rescales, casts and tables ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "WideSums.h"
#include "carina/Dialect/Tosa/Formulas.h"
#include "carina/Dialect/Tosa/Ranges.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// Looks through a rescale that only brings 48-bit sums to 32 bits. TOSA
/// requires that they fit, and the hardware can then scale them at once.
static Value skipNarrowing(Value input) {
  auto rescale = input.getDefiningOp<tosa::RescaleOp>();
  if (!rescale || !input.hasOneUse() || getElementBits(input) != 32 ||
      !getElementTypeOrSelf(rescale.getInput()).isSignlessInteger(48))
    return input;
  std::optional<int64_t> shift = getInteger(rescale.getShift());
  bool isUnit = shift >= 0 && shift < 31 &&
                getInteger(rescale.getMultiplier()) == 1 << *shift;
  return isUnit ? rescale.getInput() : input;
}

static LogicalResult convertRescale(tosa::RescaleOp op,
                                    PatternRewriter &rewriter) {
  Value input = skipNarrowing(op.getInput());
  auto checkSide = [&](Value tensor, bool isUnsigned,
                       ArrayRef<unsigned> widths) {
    return checkBits(rewriter, op, tensor,
                     isUnsigned ? widths.take_front(2) : widths);
  };
  if (failed(checkSide(input, op.getInputUnsigned(), {8, 16, 32, 48})) ||
      failed(checkSide(op, op.getOutputUnsigned(), {8, 16, 32})))
    return failure();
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
  if (llvm::all_equal(*multipliers) && llvm::all_equal(*shifts)) {
    multipliers->resize(1);
    shifts->resize(1);
  }
  Shape shape = multipliers->size() > 1 ? getMapShape(op) : getFittingShape(op);
  if (multipliers->size() == 1 && shape.height > kMaxMapExtent)
    shape = {1, 1, shape.getNumElements()};

  Location loc = op.getLoc();
  if (op.getInputUnsigned())
    *inputZp ^= llvm::minIntN(getElementBits(input));
  if (op.getOutputUnsigned())
    *outputZp ^= llvm::minIntN(getElementBits(op));
  bool changesNothing = getElementBits(input) == getElementBits(op) &&
                        inputZp == outputZp && multipliers->size() == 1 &&
                        shifts->front() < 31 &&
                        multipliers->front() == 1 << shifts->front();
  bool roundsTwice = op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  RankedTensorType type = getStoredType(op.getType());
  Assembler assembler(rewriter, loc, type);
  for (const Access &part : splitIntoMaps(Access::getDense(shape))) {
    auto select = [&](ArrayRef<int64_t> all) {
      return all.size() == 1
                 ? all
                 : all.slice(part.offset % shape.depth, part.shape.depth);
    };
    Value map = ExtractOp::createOrReshape(rewriter, loc,
                                           getStored(rewriter, input), part);
    if (op.getInputUnsigned())
      map = FlipSignOp::create(rewriter, loc, map.getType(), map);
    if (!changesNothing)
      map = RescaleOp::create(
          rewriter, loc, getMapType(part.shape, type.getElementType()), map,
          llvm::to_vector_of<int32_t>(select(*multipliers)),
          llvm::to_vector_of<int8_t>(select(*shifts)),
          roundsTwice ? Rounding::Double : Rounding::Natural, *inputZp,
          *outputZp);
    if (op.getOutputUnsigned())
      map = FlipSignOp::create(rewriter, loc, map.getType(), map);
    assembler.place(map, part.offset, part.rowStride, part.columnStride);
  }
  return replaceWithAssembly(rewriter, op, assembler);
}

/// Writes the low and the high half of each 64-bit element.
static LogicalResult convertCastTo64(tosa::CastOp op,
                                     PatternRewriter &rewriter) {
  Shape shape = getFittingShape(op);
  if (failed(checkMaps(rewriter, op, shape)))
    return failure();
  MapBuilder builder(rewriter, op.getLoc());
  Value low = builder.widen(
      toMap(rewriter, op.getLoc(), getStored(rewriter, op.getInput()), shape));
  Value high = builder.shiftDown(low, 31);
  Assembler assembler(rewriter, op.getLoc(), getStoredType(op.getType()));
  for (auto [half, value] : llvm::enumerate(std::array{low, high}))
    assembler.copy(value, 0, half, {{shape.getNumElements(), 1, 2}});
  return replaceWithAssembly(rewriter, op, assembler);
}

/// Applications see 48-bit values as 64-bit ones.
static LogicalResult convertWideCast(tosa::CastOp op,
                                     PatternRewriter &rewriter) {
  unsigned from = getElementBits(op.getInput()), to = getElementBits(op);
  if (std::min(from, to) != 48 || std::max(from, to) != 64)
    return failure();
  replaceWithStored(rewriter, op,
                    castWide(rewriter, getStored(rewriter, op.getInput()),
                             getStoredType(op.getType())));
  return success();
}

/// What `value` is the nearest number of 32 bits to, or null. Indices are so.
static Value matchSaturation(Value value) {
  auto lowered = value.getDefiningOp<tosa::MinimumOp>();
  auto raised =
      lowered ? lowered.getInput1().getDefiningOp<tosa::MaximumOp>() : nullptr;
  bool matches = raised && getInteger(lowered.getInput2()) == INT32_MAX &&
                 getInteger(raised.getInput2()) == INT32_MIN &&
                 getShape(raised.getInput1()) == getShape(value);
  return matches ? raised.getInput1() : Value();
}

static Value saturate(MapBuilder &builder, Value low, Value high) {
  using enum KernelKind;
  Value last = builder.constant(31);
  Value isBeyond =
      builder.binary(NotEqual, builder.binary(Asr, low, last), high);
  Value bound = builder.binary(Xor, builder.binary(Asr, high, last),
                               builder.constant(INT32_MAX));
  return builder.select(isBeyond, bound, low);
}

/// A cast keeps the low bits, which are all in the first word.
static LogicalResult convertCastFrom64(tosa::CastOp op,
                                       PatternRewriter &rewriter) {
  Shape shape = getFittingShape(op);
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})) ||
      failed(checkMaps(rewriter, op, shape)))
    return failure();
  MapBuilder builder(rewriter, op.getLoc());
  Assembler faults(rewriter, op.getLoc(), getStoredType(op.getType()));
  Value unbounded = getAccelerator(rewriter).findOperation(KernelKind::Xor)
                        ? matchSaturation(op.getInput())
                        : Value();
  auto getHalf = [&](int64_t half) {
    return getHalves(rewriter, op.getLoc(), faults,
                     unbounded ? unbounded : op.getInput(), half,
                     {shape.height, shape.width, shape.depth});
  };
  Value low = getHalf(0);
  if (!low)
    return check(rewriter, op, faults.getFault());
  if (unbounded)
    low = saturate(builder, low, getHalf(1));
  replaceWithStored(rewriter, op, builder.truncate(low, getElementBits(op)));
  return success();
}

static LogicalResult convertCast(tosa::CastOp op, PatternRewriter &rewriter) {
  if (getElementBits(op.getInput()) == 64)
    return convertCastFrom64(op, rewriter);
  if (failed(checkBits(rewriter, op, op.getInput(), {1, 8, 16, 32})) ||
      failed(checkBits(rewriter, op, op, {1, 8, 16, 32, 64})))
    return failure();
  if (!getElementTypeOrSelf(op.getInput()).isSignlessInteger())
    return rewriter.notifyMatchFailure(op, "it has unsigned values");
  unsigned bits = getElementBits(op);
  if (bits == 64)
    return convertCastTo64(op, rewriter);
  bool fits = getRange(op.getInput()).fits(bits);
  return replaceElementwise(
      rewriter, op, op.getInput(), [&](MapBuilder &builder, ValueRange maps) {
        if (bits == 1)
          return builder.lookUp(builder.narrow(maps[0], 8),
                                [](int8_t value) { return value != 0; });
        return fits ? builder.narrow(maps[0], bits)
                    : builder.truncate(maps[0], bits);
      });
}

static LogicalResult convertClamp(tosa::ClampOp op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op, {8, 16, 32})))
    return failure();
  if (!getElementTypeOrSelf(op).isSignlessInteger())
    return rewriter.notifyMatchFailure(op, "it has unsigned values");
  auto min = int32_t(cast<IntegerAttr>(op.getMinVal()).getInt());
  auto max = int32_t(cast<IntegerAttr>(op.getMaxVal()).getInt());
  return replaceElementwise(
      rewriter, op, op.getInput(),
      [&](MapBuilder &builder, ValueRange maps) -> Value {
        if (getElementBits(op) < 32)
          return ClampOp::create(rewriter, op.getLoc(), maps[0].getType(),
                                 maps[0], min, max);
        Value raised =
            builder.binary(KernelKind::Max, maps[0], builder.constant(min));
        return builder.binary(KernelKind::Min, raised, builder.constant(max));
      });
}

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

/// The hardware's table of bases and slopes.
static Value createTable16(OpBuilder &builder, Location loc, Value input,
                           ArrayRef<int16_t> pairs, unsigned bits = 16) {
  return TableOp::create(
      builder, loc,
      getMapType(getMapShape(input), builder.getIntegerType(bits)), input,
      DenseElementsAttr::get(
          RankedTensorType::get({512, 2}, builder.getI16Type()), pairs));
}

static FailureOr<SmallVector<int16_t>> getPairs(PatternRewriter &rewriter,
                                                tosa::TableOp op) {
  std::optional<SmallVector<int64_t>> points = getIntegers(op.getTable());
  if (!points || points->size() != 513)
    return rewriter.notifyMatchFailure(op, "its table must be 513 constants");
  SmallVector<int16_t> pairs;
  // TOSA defines no result within a segment whose slope exceeds 16 bits.
  for (auto [point, next] : llvm::zip(*points, llvm::drop_begin(*points)))
    pairs.append({int16_t(point), int16_t(std::clamp<int64_t>(
                                      next - point, INT16_MIN, INT16_MAX))});
  return pairs;
}

/// A 16-bit table whose 7 fraction bits `op` rounds off is the hardware's.
static LogicalResult replaceRoundedTable(Operation *op,
                                         PatternRewriter &rewriter) {
  auto table = op->getOperand(0).getDefiningOp<tosa::TableOp>();
  Value result = op->getResult(0);
  if (!table || !getElementTypeOrSelf(table.getInput1()).isInteger(16) ||
      !isAddressable(table.getInput1().getType()) ||
      getShape(table) != getShape(result) || getElementBits(result) < 16)
    return failure();
  FailureOr<SmallVector<int16_t>> pairs = getPairs(rewriter, table);
  if (failed(pairs))
    return failure();
  return replaceElementwise(
      rewriter, op, table.getInput1(),
      [&](MapBuilder &builder, ValueRange maps) {
        return builder.narrow(
            createTable16(rewriter, op->getLoc(), maps[0], *pairs),
            getElementBits(result));
      });
}

static LogicalResult convertRescaledTable(tosa::RescaleOp op,
                                          PatternRewriter &rewriter) {
  std::optional<int64_t> shift = getInteger(op.getShift());
  bool roundsTwice = op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  if (op.getOutputUnsigned() || shift < 7 || shift > (roundsTwice ? 31 : 37) ||
      getInteger(op.getMultiplier()) != 1 << (*shift - 7))
    return failure();
  return replaceRoundedTable(op, rewriter);
}

static LogicalResult convertShiftedTable(tosa::ArithmeticRightShiftOp op,
                                         PatternRewriter &rewriter) {
  if (!op.getRound() || getInteger(op.getInput2()) != 7)
    return failure();
  return replaceRoundedTable(op, rewriter);
}

static LogicalResult convertLineTable(tosa::RescaleOp op,
                                      PatternRewriter &rewriter) {
  std::optional<LineTable> table = LineTable::match(op);
  if (!table)
    return failure();
  SmallVector<int16_t> pairs;
  for (auto [base, slope] : llvm::zip_equal(table->bases, table->slopes))
    pairs.append({int16_t(base), int16_t(slope)});
  return replaceElementwise(
      rewriter, op, table->input, [&](MapBuilder &, ValueRange maps) {
        return createTable16(rewriter, op.getLoc(), maps[0], pairs);
      });
}

static LogicalResult convertSigmoid(tosa::RescaleOp op,
                                    PatternRewriter &rewriter) {
  std::optional<Sigmoid16> sigmoid = Sigmoid16::match(op);
  if (!sigmoid || !getAccelerator(rewriter).hasSigmoids)
    return failure();
  FixedPointScale scale = sigmoid->scale;
  int spare = std::min(std::countr_zero(uint32_t(scale.multiplier) | 1U << 30),
                       scale.shift);
  return replaceElementwise(
      rewriter, op, sigmoid->input,
      [&](MapBuilder &, ValueRange maps) -> Value {
        return SigmoidOp::create(
            rewriter, op.getLoc(), maps[0].getType(),
            sigmoid->isTanh ? Sigmoid::Tanh : Sigmoid::Logistic, maps[0],
            scale.multiplier >> spare, scale.shift - spare);
      });
}

/// On an NPU that cannot keep the fraction bits, the base, the slope and the
/// position within the segment each come from a table of their own.
static LogicalResult convertWideTable(tosa::TableOp op,
                                      PatternRewriter &rewriter) {
  FailureOr<SmallVector<int16_t>> pairs = getPairs(rewriter, op);
  if (failed(pairs) || failed(checkBits(rewriter, op, op, 32)))
    return failure();
  SmallVector<int16_t> bases, slopes, fractions;
  for (size_t index = 0; index < pairs->size(); index += 2) {
    bases.append({(*pairs)[index], 0});
    slopes.append({(*pairs)[index + 1], 0});
    fractions.append({0, 128});
  }
  return replaceElementwise(
      rewriter, op, op.getInput1(), [&](MapBuilder &builder, ValueRange maps) {
        if (getAccelerator(rewriter).fusion.interpolatesToWideElements)
          return createTable16(rewriter, op.getLoc(), maps[0], *pairs, 32);
        auto lookUp = [&](ArrayRef<int16_t> entries) {
          return createTable16(rewriter, op.getLoc(), maps[0], entries);
        };
        Value slope = lookUp(slopes);
        Value rise = builder.multiply(slope, lookUp(fractions));
        return builder.add(rise, builder.widen(lookUp(bases), 0, 128));
      });
}

static LogicalResult convertTable(tosa::TableOp op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput1(), {8, 16})))
    return failure();
  if (getElementBits(op.getInput1()) == 16)
    return convertWideTable(op, rewriter);
  if (failed(checkBits(rewriter, op, op.getTable(), 8)) ||
      failed(checkBits(rewriter, op, op, 8)))
    return failure();
  ElementsAttr entries = getConstant(op.getTable());
  if (!entries || entries.getNumElements() != 256)
    return rewriter.notifyMatchFailure(op, "its table must be 256 constants");
  return replaceElementwise(rewriter, op, op.getInput1(),
                            [&](MapBuilder &, ValueRange maps) -> Value {
                              return TableOp::create(rewriter, op.getLoc(),
                                                     maps[0].getType(), maps[0],
                                                     entries);
                            });
}

/// A gather from a short list of constants is a table, which may have 32 bits.
static LogicalResult convertGather(tosa::GatherOp op,
                                   PatternRewriter &rewriter) {
  std::optional<SmallVector<int64_t>> values = getIntegers(op.getValues());
  if (values && values->size() > 256 &&
      getShape(op.getValues())[1] == std::ssize(*values))
    return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
      reason << "it needs a table of " << values->size()
             << " values, but the NPU's hold at most 256";
    });
  if (!values || getShape(op.getValues())[1] != std::ssize(*values))
    return rewriter.notifyMatchFailure(
        op, "it gathers from something other than up to 256 constants");
  // The indices were flattened only for the gather's sake.
  Value indices = op.getIndices();
  while (auto reshape = indices.getDefiningOp<tosa::ReshapeOp>()) {
    if (!isAddressable(reshape.getInput1().getType()))
      break;
    indices = reshape.getInput1();
  }
  Shape shape = getFittingShape(indices);
  if (failed(checkBits(rewriter, op, indices, 32)) ||
      failed(checkBits(rewriter, op, op, {8, 16, 32})) ||
      failed(checkMaps(rewriter, op, shape)))
    return failure();

  values->resize(256);
  MapBuilder builder(rewriter, op.getLoc());
  Value index =
      builder.narrow(toMap(rewriter, op.getLoc(), indices, shape), 8, INT8_MIN);
  Value result;
  if (getElementBits(op) == 8)
    result = builder.lookUp(
        index, [&](int8_t value) { return (*values)[value - INT8_MIN]; });
  else
    result = TableOp::create(
        rewriter, op.getLoc(), getMapType(shape, rewriter.getI32Type()), index,
        rewriter.getI32TensorAttr(llvm::to_vector_of<int32_t>(*values)));
  replaceWithStored(rewriter, op, builder.narrow(result, getElementBits(op)));
  return success();
}

void npu::populateScalingPatterns(RewritePatternSet &patterns) {
  patterns.add(convertRescaledTable, /*benefit=*/2);
  patterns.add(convertShiftedTable, /*benefit=*/2);
  patterns.add(convertLineTable, /*benefit=*/2);
  patterns.add(convertSigmoid, /*benefit=*/2);
  patterns.add(convertWideCast, /*benefit=*/2);
  patterns.add(convertRescale);
  patterns.add(convertCast);
  patterns.add(convertClamp);
  patterns.add(convertTable);
  patterns.add(convertGather);
}
