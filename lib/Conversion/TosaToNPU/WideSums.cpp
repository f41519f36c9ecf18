//===- WideSums.cpp - Integers of 48 bits ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "WideSums.h"
#include "carina/Dialect/NPU/IR/Fusion.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// Two digits and a factor of 15 bits multiply within 32 bits.
constexpr unsigned kDigitBits = 16;

namespace {
/// Two 32-bit maps that stand for `high * 2^16 + low`, with `low` from 0 to
/// 65535.
struct Parts {
  Value high, low;
};
} // namespace

static Parts split(MapBuilder &builder, Value map, unsigned bits = kDigitBits) {
  Value high = builder.shiftDown(map, bits);
  return {high, builder.subtract(map, builder.shiftUp(high, bits))};
}

static bool isWide(Value value) {
  return getElementTypeOrSelf(value).isSignlessInteger(48);
}

static Value createCast(OpBuilder &builder, ValueRange sources, Type type) {
  return UnrealizedConversionCastOp::create(builder, sources.front().getLoc(),
                                            type, sources)
      .getResult(0);
}

Value npu::castWide(OpBuilder &builder, Value tensor, Type type) {
  return createCast(builder, tensor, type);
}

Value npu::addWide(OpBuilder &builder, Value lhs, Value rhs) {
  return createCast(builder, {lhs, rhs}, lhs.getType());
}

std::array<Value, 2> npu::splitBytes(MapBuilder &builder, Value map,
                                     unsigned bits) {
  auto [high, low] = split(builder, builder.widen(map), 8);
  return {builder.narrow(low, bits, INT8_MIN), builder.narrow(high, bits)};
}

//===----------------------------------------------------------------------===//
// Total
//===----------------------------------------------------------------------===//

void Total::accumulate(Value &sum, Value term) {
  sum = sum ? builder.add(sum, term) : term;
}

void Total::add(Value map, unsigned shift) {
  if (bits == 32)
    return accumulate(low, map);
  if (shift == kDigitBits)
    return accumulate(high, map);
  Parts parts = split(builder, map, kDigitBits - shift);
  accumulate(high, parts.high);
  accumulate(low, builder.shiftUp(parts.low, shift));
}

void Total::addBias(ArrayRef<int64_t> bias) {
  auto addPart = [&](Value &sum, function_ref<int64_t(int64_t)> getPart) {
    auto values = llvm::to_vector_of<int32_t>(llvm::map_range(bias, getPart));
    if (llvm::any_of(values, llvm::identity()))
      accumulate(sum, builder.constant({1, 1, std::ssize(values)}, values));
  };
  if (bits == 32)
    return addPart(low, [](int64_t value) { return value; });
  addPart(high, [](int64_t value) { return value >> kDigitBits; });
  addPart(low, [](int64_t value) { return value & UINT16_MAX; });
}

Value Total::finish() {
  if (bits == 32)
    return low;
  auto [carry, rest] = split(builder, low);
  return createCast(
      builder.builder, {builder.add(high, carry), rest},
      getMapType(getMapShape(low), builder.builder.getIntegerType(bits)));
}

//===----------------------------------------------------------------------===//
// From 48 bits to parts
//===----------------------------------------------------------------------===//

static Value skipReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

/// Feature maps that are each a run of the elements of `tensor`.
static SmallVector<Access> splitElements(Value tensor) {
  Shape shape = getFittingShape(tensor);
  if (shape.height <= kMaxMapExtent)
    return {Access::getDense(shape)};
  int64_t count = shape.getNumElements(), rest = count % kMaxMapExtent;
  return {Access::getDense({1, count / kMaxMapExtent, kMaxMapExtent}),
          Access::getDense({1, 1, rest}, count - rest)};
}

/// Whether products make `value` for `reader` alone, and can take that in.
static bool staysInAccumulators(Value value, RescaleOp reader) {
  Operation *op = value.getDefiningOp();
  if (!op || !value.hasOneUse())
    return false;
  if (isa<ReshapeOp, AssembleOp>(op))
    return llvm::all_of(op->getOperands(), [&](Value part) {
      return staysInAccumulators(part, reader);
    });
  if (isa<MatMulOp>(op))
    return !reader.isPerChannel();
  return isa<ConvOp>(op) &&
         (!needsNarrowSums(reader, getAcceleratorOrDefault(op).fusion) ||
          hasNarrowBias(op));
}

/// The same sums from the bytes of both operands.
static Value multiplyBytes(MapBuilder &builder, MatMulOp op) {
  Total total(builder, 48);
  std::array<Value, 2> left = splitBytes(builder, op.getLhs(), 8),
                       right = splitBytes(builder, op.getRhs(), 8);
  for (unsigned i : {0, 1})
    for (unsigned j : {0, 1})
      total.add(MatMulOp::create(
                    builder.builder, builder.loc,
                    op.getType().clone(builder.builder.getI32Type()), left[i],
                    right[j], i ? 0 : INT8_MIN, j ? 0 : INT8_MIN),
                8 * (i + j));
  return total.finish();
}

/// The same sums from the bytes of the input, for each of which the limit on
/// the weights keeps them within 32 bits.
static Value convolveBytes(MapBuilder &builder, ConvOp conv) {
  Total total(builder, 48);
  for (auto [index, bytes] :
       llvm::enumerate(splitBytes(builder, conv.getInput(), 8)))
    total.add(createConv(builder.builder, builder.loc, bytes, conv.getWindow(),
                         getMapShape(conv), conv.getWeights(), /*bias=*/{},
                         index ? 0 : INT8_MIN, conv.getWeightZp()),
              8 * index);
  total.addBias(
      llvm::map_to_vector(conv.getBias().getValues<APInt>(),
                          [](const APInt &x) { return x.getSExtValue(); }));
  return total.finish();
}

static Parts load(MapBuilder &builder, Value stored, const Access &access) {
  auto getWords = [&](int64_t half) {
    Shape shape = access.shape;
    Assembler words(builder.builder, builder.loc,
                    getMapType(shape, builder.builder.getI32Type()));
    words.copy(stored, 2 * access.offset + half, 0,
               {{shape.getNumElements(), 2, 1}});
    return words.finish();
  };
  auto [middle, low] = split(builder, getWords(0));
  middle = split(builder, middle).low;
  Value top = builder.keepLowBits(getWords(1), kDigitBits);
  return {builder.add(builder.shiftUp(top, kDigitBits), middle), low};
}

namespace {
/// Finds the parts of 48-bit values. It builds them once, so readers must come
/// in their order.
class PartFinder {
public:
  /// Of some elements of `wide`.
  Parts get(MapBuilder &builder, Value wide, const Access &access);
  Parts get(MapBuilder &builder, Value map) {
    return get(builder, map, Access::getDense(getMapShape(map)));
  }

private:
  Parts build(MapBuilder &builder, Operation *op);

  DenseMap<Operation *, Parts> known;
};
} // namespace

Parts PartFinder::get(MapBuilder &builder, Value wide, const Access &access) {
  Operation *op = skipReshapes(wide).getDefiningOp();
  if (!known.contains(op)) {
    Parts parts = build(builder, op);
    known[op] = parts;
  }
  auto take = [&](Value part) {
    return ExtractOp::createOrReshape(builder.builder, builder.loc, part,
                                      access);
  };
  return {take(known[op].high), take(known[op].low)};
}

Parts PartFinder::build(MapBuilder &builder, Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    op = convolveBytes(builder, conv).getDefiningOp();
  if (auto product = dyn_cast<MatMulOp>(op))
    op = multiplyBytes(builder, product).getDefiningOp();
  if (auto extract = dyn_cast<ExtractOp>(op))
    return get(builder, extract->getOperand(0), extract.getAccess());
  auto assembly = dyn_cast<AssembleOp>(op);
  if (!assembly && op->getNumOperands() == 2 && isWide(op->getOperand(0))) {
    Parts lhs = get(builder, op->getOperand(0)),
          rhs = get(builder, op->getOperand(1));
    auto [carry, low] = split(builder, builder.add(lhs.low, rhs.low));
    return {builder.add(builder.add(lhs.high, carry), rhs.high), low};
  }
  if (!assembly && op->getNumOperands() == 2)
    return {op->getOperand(0), op->getOperand(1)};

  auto type = cast<RankedTensorType>(op->getResult(0).getType())
                  .clone(builder.builder.getI32Type());
  Assembler high(builder.builder, builder.loc, type);
  Assembler low(builder.builder, builder.loc, type);
  auto place = [&](Parts parts, const Access &access) {
    high.place(parts.high, access.offset, access.rowStride,
               access.columnStride);
    low.place(parts.low, access.offset, access.rowStride, access.columnStride);
  };
  if (assembly)
    for (auto [index, piece] : llvm::enumerate(assembly.getPieces()))
      place(get(builder, piece), assembly.getAccess(index));
  else
    for (const Access &access : splitElements(op->getResult(0)))
      place(load(builder, op->getOperand(0), access), access);
  return {high.finish(), low.finish()};
}

//===----------------------------------------------------------------------===//
// Readers
//===----------------------------------------------------------------------===//

/// Long multiplication gives three digits. For any shift, one of them holds the
/// half that rounds, and those below it come to 0.
static Value scale(MapBuilder &builder, Parts value, RescaleOp op) {
  Shape channels{1, 1, std::ssize(op.getShifts())};
  Value multiplier = builder.constant(channels, op.getMultipliers());
  auto [top, middle] = split(builder, value.high);
  Parts first = split(builder, builder.multiply(value.low, multiplier));
  Parts second = split(
      builder, builder.add(builder.multiply(middle, multiplier), first.high));
  top = builder.add(builder.multiply(top, multiplier), second.high);

  Total total(builder, 32);
  for (auto [digit, place] :
       {std::pair(top, 32), {second.low, 16}, {first.low, 0}}) {
    SmallVector<int32_t> up, down;
    for (int8_t shift : op.getShifts()) {
      up.push_back(std::max(place - shift, 0));
      down.push_back(std::clamp(shift - place, 0, 31));
    }
    if (digit != top && *llvm::min_element(down) > int32_t(kDigitBits))
      continue;
    Value term = digit;
    if (*llvm::max_element(up))
      term =
          builder.binary(KernelKind::Shl, term, builder.constant(channels, up));
    if (*llvm::max_element(down))
      term = builder.binary(KernelKind::Shr, term,
                            builder.constant(channels, down));
    total.add(term);
  }
  return total.finish();
}

/// The same in two digits, if the upper one can be clamped to where the result
/// saturates, and its product then fits. Else null.
static Value scaleClamped(MapBuilder &builder, Parts value, RescaleOp op) {
  int64_t multiplier = op.getMultipliers().front();
  int shift = op.getShifts().front() - int(kDigitBits);
  if (op.isPerChannel() || getElementBits(op) > 16 || !multiplier ||
      shift < 1 || shift > 30)
    return nullptr;
  int64_t beyond =
      llvm::maxIntN(getElementBits(op)) + std::abs(op.getOutputZp()) + 2;
  int64_t bound = (beyond << shift) / multiplier + 2;
  if (!llvm::isInt<32>(bound * multiplier))
    return nullptr;
  Value factor = builder.constant(int32_t(multiplier));
  Value carry =
      builder.shiftDown(builder.multiply(value.low, factor), kDigitBits);
  Value high = builder.binary(KernelKind::Min, value.high,
                              builder.constant(int32_t(bound)));
  high =
      builder.binary(KernelKind::Max, high, builder.constant(int32_t(-bound)));
  return builder.binary(KernelKind::Add, builder.multiply(high, factor), carry,
                        shift);
}

static void expandRescale(RewriterBase &rewriter, PartFinder &finder,
                          RescaleOp op) {
  MapBuilder builder(rewriter, op.getLoc());
  Parts parts = finder.get(builder, op.getInput());
  auto [least, most] = std::ranges::minmax(op.getShifts());
  if (llvm::all_of(op.getMultipliers(), llvm::isInt<16>) && least >= 2 &&
      (op.getRounding() == Rounding::Natural || most <= 31)) {
    Value scaled = scaleClamped(builder, parts, op);
    return rewriter.replaceOp(
        op, builder.narrow(scaled ? scaled : scale(builder, parts, op),
                           getElementBits(op), op.getOutputZp()));
  }
  // TOSA has any other factor only for values that fit in 32 bits.
  Value whole = builder.add(builder.shiftUp(parts.high, kDigitBits), parts.low);
  rewriter.modifyOpInPlace(op, [&] { op.getInputMutable().assign(whole); });
}

static RankedTensorType getPairType(Value wide) {
  auto type = cast<ShapedType>(wide.getType());
  return getStoredType(type.clone(IntegerType::get(type.getContext(), 64)));
}

static Value store(OpBuilder &rewriter, PartFinder &finder, Value wide) {
  Location loc = wide.getLoc();
  MapBuilder builder(rewriter, loc);
  Assembler pairs(rewriter, loc, getPairType(wide));
  for (const Access &run : splitElements(wide)) {
    auto [high, low] = finder.get(builder, wide, run);
    Value middle = builder.keepLowBits(high, kDigitBits);
    low = builder.add(builder.shiftUp(middle, kDigitBits), low);
    high = builder.shiftDown(high, kDigitBits);
    for (auto [half, words] : llvm::enumerate(std::array{low, high}))
      pairs.copy(words, 0, 2 * run.offset + int64_t(half),
                 {{run.shape.getNumElements(), 1, 2}});
  }
  return pairs.finish();
}

static void eraseDeadOps(RewriterBase &rewriter, Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      rewriter.eraseOp(&op);
}

void npu::expandWideSums(RewriterBase &rewriter, func::FuncOp function) {
  Block &body = function.front();
  // Folded reshapes would count as readers.
  eraseDeadOps(rewriter, body);
  for (BlockArgument argument : body.getArguments()) {
    if (!isWide(argument) || !isAddressable(argument.getType()))
      continue;
    rewriter.setInsertionPointToStart(&body);
    Value wide = castWide(rewriter, argument, argument.getType());
    rewriter.replaceAllUsesExcept(argument, wide, wide.getDefiningOp());
    argument.setType(getPairType(wide));
  }
  auto isExpandable = [](Value value) {
    return isWide(value) &&
           isa_and_present<ConvOp, MatMulOp, AssembleOp, ExtractOp,
                           UnrealizedConversionCastOp>(
               skipReshapes(value).getDefiningOp());
  };
  PartFinder finder;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isa<RescaleOp, UnrealizedConversionCastOp>(op) ||
        op.getNumOperands() != 1 || !isExpandable(op.getOperand(0)))
      continue;
    rewriter.setInsertionPoint(&op);
    if (!isa<RescaleOp>(op))
      rewriter.replaceOp(&op, store(rewriter, finder, op.getOperand(0)));
    else if (!staysInAccumulators(op.getOperand(0), cast<RescaleOp>(op)))
      expandRescale(rewriter, finder, cast<RescaleOp>(op));
  }
  rewriter.setInsertionPoint(body.getTerminator());
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    if (isExpandable(result.get()))
      result.set(store(rewriter, finder, result.get()));
  eraseDeadOps(rewriter, body);
}
