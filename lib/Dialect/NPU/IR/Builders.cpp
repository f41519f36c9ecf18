//===- Builders.cpp - Common sequences of operations ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;
using Loop = Assembler::Loop;

/// A filling that is read more often is copied out of the constants first.
constexpr int64_t kMaxConstantReads = 16;

Value npu::toMap(OpBuilder &builder, Location loc, Value tensor, Shape shape) {
  return builder.createOrFold<ReshapeOp>(
      loc, getMapType(shape, getElementTypeOrSelf(tensor)), tensor);
}

Value npu::createUnitRescale(OpBuilder &builder, Location loc, Value map,
                             unsigned bits, int64_t inputZp, int64_t outputZp) {
  return RescaleOp::create(
      builder, loc, getMapType(getMapShape(map), builder.getIntegerType(bits)),
      map, ArrayRef<int32_t>(1), ArrayRef<int8_t>(int8_t(0)), Rounding::Double,
      inputZp, outputZp);
}

Value npu::createConv(OpBuilder &builder, Location loc, Value input,
                      WindowAttr window, Shape output, ElementsAttr weights,
                      ElementsAttr bias, int64_t inputZp, int64_t weightZp) {
  if (!bias)
    bias = DenseElementsAttr::get(
        RankedTensorType::get(output.depth, builder.getI32Type()), 0);
  Type accumulator =
      builder.getIntegerType(getElementBits(input) == 8 ? 32 : 48);
  return ConvOp::create(builder, loc, getMapType(output, accumulator), input,
                        window, weights, bias, inputZp, weightZp);
}

int64_t npu::getInnerExtent(int64_t count) {
  int64_t inner = getLargestFactor(count);
  return count / inner <= kMaxMapExtent ? inner : count;
}

SmallVector<Access> npu::splitIntoMaps(const Access &whole) {
  SmallVector<Access> maps;
  for (Span rows : splitEvenly(whole.shape.height, kMaxMapExtent))
    for (Span columns : splitEvenly(whole.shape.width, kMaxMapExtent))
      for (Span channels : splitEvenly(whole.shape.depth, kMaxMapExtent))
        maps.push_back({{rows.size(), columns.size(), channels.size()},
                        whole.offset + rows.begin * whole.rowStride +
                            columns.begin * whole.columnStride + channels.begin,
                        whole.rowStride,
                        whole.columnStride});
  return maps;
}

//===----------------------------------------------------------------------===//
// Assembler
//===----------------------------------------------------------------------===//

static bool fitsMap(const Loop &loop) { return loop.count <= kMaxMapExtent; }

static bool canBeChannels(const Loop &loop) {
  return loop.count == 1 || (loop.from == 1 && loop.to == 1);
}

/// The same copy in as few loops as the hardware's sizes allow.
static SmallVector<Loop> mergeLoops(ArrayRef<Loop> loops) {
  SmallVector<Loop> merged;
  for (Loop loop : loops) {
    if (loop.count == 1)
      continue;
    if (!merged.empty() && merged.back().from == loop.from * loop.count &&
        merged.back().to == loop.to * loop.count)
      loop.count *= merged.pop_back_val().count;
    merged.push_back(loop);
  }
  SmallVector<Loop> fitted;
  for (Loop loop : merged) {
    int64_t inner = getInnerExtent(loop.count);
    if (inner < loop.count)
      fitted.push_back(
          {loop.count / inner, loop.from * inner, loop.to * inner});
    fitted.push_back({inner, loop.from, loop.to});
  }
  return fitted;
}

/// Reorders the loops so that the last three are a feature map's axes. A copy
/// that is one already keeps its shape, which its neighbours likely share.
static SmallVector<Loop> arrangeLoops(ArrayRef<Loop> loops) {
  while (loops.size() > 3 && loops.front().count == 1)
    loops = loops.drop_front();

  SmallVector<Loop> arranged(loops);
  if (loops.size() > 3 || loops.empty() || !canBeChannels(loops.back()) ||
      !llvm::all_of(loops, fitsMap)) {
    arranged = mergeLoops(loops);
    if (arranged.empty() || !canBeChannels(arranged.back()))
      arranged.emplace_back();
    // The longest two stay in the hardware, and the others are unrolled.
    if (arranged.size() > 3)
      std::stable_sort(arranged.begin(), arranged.end() - 1,
                       [&](const Loop &lhs, const Loop &rhs) {
                         return lhs.count < rhs.count;
                       });
    if (size_t n = arranged.size();
        n > 3 && std::abs(arranged[n - 3].to) < std::abs(arranged[n - 2].to))
      std::swap(arranged[n - 3], arranged[n - 2]);
  }
  arranged.insert(arranged.begin(), 3 - std::min<size_t>(arranged.size(), 3),
                  Loop{});
  return arranged;
}

bool Assembler::check(std::optional<std::string> found) {
  if (!fault)
    fault = std::move(found);
  return !fault;
}

bool Assembler::reserve(int64_t count) {
  return check(limits::kPieces.check(pieces.size() + count));
}

void Assembler::place(Value map, int64_t offset, int64_t rowStride,
                      int64_t columnStride) {
  pieces.push_back(map);
  accesses.push_back(
      AccessAttr::get(builder.getContext(),
                      {getMapShape(map), offset, rowStride, columnStride}));
}

void Assembler::copyParts(Value source, int64_t from, int64_t to,
                          ArrayRef<Loop> outer,
                          function_ref<void(Value, int64_t)> move) {
  Loop channels = outer.consume_back(), columns = outer.consume_back(),
       rows = outer.consume_back();
  Shape shape{rows.count, columns.count, channels.count};
  int64_t turns = 1;
  for (const Loop &loop : outer)
    turns *= loop.count;
  if (!reserve(turns * std::ssize(splitIntoMaps({shape}))))
    return;

  for (int64_t turn = 0; turn < turns; ++turn) {
    Access read{shape, from, rows.from, columns.from};
    int64_t offset = to, rest = turn;
    for (const Loop &loop : llvm::reverse(outer)) {
      read.offset += rest % loop.count * loop.from;
      offset += rest % loop.count * loop.to;
      rest /= loop.count;
    }
    for (auto [part, target] :
         llvm::zip_equal(splitIntoMaps(read),
                         splitIntoMaps({shape, offset, rows.to, columns.to})))
      move(ExtractOp::createOrReshape(builder, loc, source, part),
           target.offset);
  }
}

const Accelerator &Assembler::getHardware() const {
  return getAcceleratorOrDefault(builder.getInsertionBlock()->getParentOp());
}

/// Takes a loop out of `loops`, if one `matches`.
static std::optional<Loop> takeLoop(SmallVector<Loop> &loops,
                                    function_ref<bool(const Loop &)> matches) {
  auto *found = llvm::find_if(loops, matches);
  if (found == loops.end())
    return std::nullopt;
  Loop loop = *found;
  loops.erase(found);
  return loop;
}

/// The longest loops come last, and there are at least `count`.
static void sortLoops(SmallVector<Loop> &loops, size_t count) {
  std::ranges::stable_sort(loops, {}, &Loop::count);
  loops.insert(loops.begin(), count - std::min(loops.size(), count), Loop{});
}

bool Assembler::transpose(Value source, int64_t from, int64_t to,
                          ArrayRef<Loop> loops) {
  SmallVector<Loop> rest = mergeLoops(loops);
  if (!getHardware().findOperation(KernelKind::Transpose) ||
      !llvm::all_of(rest, fitsMap) || llvm::any_of(rest, canBeChannels))
    return false;
  auto read = takeLoop(rest, [](const Loop &loop) { return loop.from == 1; });
  auto written = takeLoop(rest, [](const Loop &loop) { return loop.to == 1; });
  // A shuffle of a few groups within each pixel may yet fold into weights.
  constexpr int64_t kFewGroups = 8, kDeepPixel = 1024;
  if (!read || !written ||
      (!rest.empty() && std::min(read->count, written->count) <= kFewGroups &&
       read->count * written->count <= kDeepPixel))
    return false;
  sortLoops(rest, 1);
  int64_t rowStride = rest.back().to;
  rest.append({*written, *read});
  copyParts(source, from, to, rest, [&](Value part, int64_t offset) {
    auto [height, width, depth] = getMapShape(part);
    place(TransposeOp::create(
              builder, loc,
              getMapType({height, depth, width}, type.getElementType()), part),
          offset, rowStride, read->to);
  });
  return true;
}

bool Assembler::reverse(Value source, int64_t from, int64_t to,
                        ArrayRef<Loop> loops) {
  SmallVector<Loop> rest = mergeLoops(loops);
  int64_t bits = getElementBits(source);
  if (!getHardware().canCompute(KernelKind::Reverse, bits, bits) ||
      !llvm::all_of(rest, fitsMap))
    return false;
  auto channels = takeLoop(
      rest, [](const Loop &loop) { return loop.from == 1 && loop.to == -1; });
  if (!channels)
    return false;
  sortLoops(rest, 2);
  Loop rows = rest[rest.size() - 2], columns = rest.back();
  rest.push_back(*channels);
  copyParts(source, from, to - (channels->count - 1), rest,
            [&](Value part, int64_t offset) {
              place(ReverseOp::create(builder, loc, part.getType(), part),
                    offset, rows.to, columns.to);
            });
  return true;
}

void Assembler::copy(Value source, int64_t from, int64_t to,
                     ArrayRef<Loop> loops) {
  if (transpose(source, from, to, loops) || reverse(source, from, to, loops))
    return;
  SmallVector<Loop> arranged = arrangeLoops(loops);
  Loop rows = arranged[arranged.size() - 3],
       columns = arranged[arranged.size() - 2];
  copyParts(source, from, to, arranged, [&](Value part, int64_t offset) {
    place(part, offset, rows.to, columns.to);
  });
}

void Assembler::insert(Value source, ArrayRef<int64_t> origin) {
  ArrayRef<int64_t> shape = cast<ShapedType>(source.getType()).getShape();
  SmallVector<Loop> loops;
  int64_t offset = 0;
  for (auto [count, from, to, begin] :
       llvm::zip_equal(shape, computeStrides(shape),
                       computeStrides(type.getShape()), origin)) {
    loops.push_back({count, from, to});
    offset += begin * to;
  }
  copy(source, 0, offset, loops);
}

void Assembler::insertPadded(Value source, ArrayRef<int64_t> amounts,
                             int64_t value) {
  SmallVector<int64_t> strides = computeStrides(type.getShape()), origin;
  SmallVector<Loop> loops;
  for (auto [count, stride] : llvm::zip_equal(type.getShape(), strides))
    loops.push_back({count, 0, stride});

  // Fills the slabs before and after each axis, within those already done.
  int64_t offset = 0;
  for (auto [axis, loop] : llvm::enumerate(loops)) {
    int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    int64_t size = loop.count;
    for (Span slab : {Span{0, before}, Span{size - after, size}}) {
      if (!slab.size())
        continue;
      loop.count = slab.size();
      loops.back().from = 1;
      auto row =
          RankedTensorType::get(loops.back().count, type.getElementType());
      Value constant = arith::ConstantOp::create(
          builder, loc,
          DenseElementsAttr::get(
              row, builder.getIntegerAttr(type.getElementType(), value)));
      // Each pixel would be a read of its own from the slow memory.
      if (int64_t count = llvm::product_of(llvm::map_range(
              loops, [](const Loop &each) { return each.count; }));
          count > kMaxConstantReads * row.getNumElements() &&
          row.getNumElements() <= kMaxMapExtent)
        constant = createUnitRescale(
            builder, loc, toMap(builder, loc, constant, getMapShape(constant)),
            getElementBits(constant));
      copy(constant, 0, offset + slab.begin * loop.to, loops);
    }
    loop.count = size - before - after;
    offset += before * loop.to;
    origin.push_back(before);
  }
  insert(source, origin);
}

Value Assembler::finish() {
  if (!reserve(0))
    return nullptr;
  if (pieces.size() == 1 && cast<AccessAttr>(accesses.front())
                                .getAccess(getMapShape(pieces.front()))
                                .isContiguous())
    return builder.createOrFold<ReshapeOp>(loc, type, pieces.front());
  return AssembleOp::create(builder, loc, type, pieces,
                            builder.getArrayAttr(accesses));
}
