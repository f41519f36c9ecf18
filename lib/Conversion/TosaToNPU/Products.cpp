//===- Products.cpp - Sums of products ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Products.h"

#include "DotProducts.h"
#include "Slider.h"
#include "WideSums.h"
#include "carina/EthosU/WeightCodec.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// So many products of 16 bits and a byte add up within 32 bits.
constexpr int64_t kMaxWideTerms = 256;
static_assert(kMaxWideTerms * -INT16_MIN * UINT8_MAX <= INT32_MAX);

namespace {
/// A row-major matrix whose rows are multiplied with those of another.
struct Rows {
  /// Either.
  Value computed;
  ElementsAttr constant;
  int64_t count = 1;
  int64_t zeroPoint = 0;
  /// Of its first element in `computed`.
  int64_t offset = 0;
  /// How far its products are shifted to the left.
  unsigned shift = 0;
};
} // namespace

static unsigned getSumBits(Value input) {
  return getElementBits(input) == 8 ? 32 : 48;
}

/// Both have one type, or the hardware could not read them as they are.
static Value multiplyCentred(MapBuilder &builder, Value lhs, int64_t lhsZp,
                             Value rhs, int64_t rhsZp) {
  lhs = builder.widen(lhs, lhsZp);
  return builder.multiply(lhs, builder.widen(rhs, rhsZp));
}

static ElementsAttr sliceWeights(ElementsAttr all, int64_t depth, Span rows,
                                 Span terms) {
  SmallVector<int64_t> shape{rows.size(), 1, 1, terms.size()};
  if (llvm::product_of(shape) == all.getNumElements())
    return reshapeElements(all, shape);
  std::vector<int8_t> values = getElements<int8_t>(all), part;
  for (int64_t row = rows.begin; row < rows.end; ++row)
    llvm::append_range(
        part, ArrayRef(values).slice(row * depth + terms.begin, terms.size()));
  return getWeightsAttr(all.getContext(), shape, part);
}

static Matrices getPart(const Rows &all, int64_t depth, Span rows, Span terms) {
  return {all.computed,
          all.zeroPoint,
          all.offset + rows.begin * depth + terms.begin,
          {},
          {rows.size(), depth},
          {terms.size(), 1}};
}

/// The 32-bit sums of `lhs` with some terms of some rows of `rhs`, as one
/// column of pixels. Null after a fault.
static Value sumProducts(MapBuilder &builder, Assembler &faults,
                         const Matrices &lhs, const Rows &rhs, int64_t depth,
                         Span rows, Span terms) {
  OpBuilder &ops = builder.builder;
  Shape output{lhs.rows.size, 1, rows.size()};
  if (!rhs.constant) {
    Matrices part = getPart(rhs, depth, rows, terms);
    bool isNative =
        getAccelerator(ops).findOperation(KernelKind::MatMul) &&
        (getSumBits(lhs.source) == 32 || (!lhs.zeroPoint && !part.zeroPoint));
    Value sums = isNative ? createMatMul(builder, faults, lhs, part)
                          : createDotProducts(builder, faults, lhs, part);
    return sums ? toMap(ops, builder.loc, builder.narrow(sums, 32), output)
                : nullptr;
  }
  Value pixels = ExtractOp::createOrReshape(
      ops, builder.loc, lhs.source,
      {{output.height, 1, terms.size()}, lhs.offset, depth, depth});
  return builder.narrow(
      createConv(ops, builder.loc, pixels, WindowAttr::get(ops.getContext()),
                 output, sliceWeights(rhs.constant, depth, rows, terms),
                 /*bias=*/{}, lhs.zeroPoint, rhs.zeroPoint),
      32);
}

/// Puts the product of `lhs` and the transposed sum of `rhs` at the element
/// `offset` of `result`. `bias` is empty, or has an entry for each column.
static void multiplyRows(MapBuilder &builder, Assembler &result, int64_t offset,
                         const Rows &lhs, ArrayRef<Rows> rhs, int64_t depth,
                         ArrayRef<int64_t> bias = {}) {
  unsigned bits = getSumBits(lhs.computed);
  int64_t columns = rhs.front().count, height = kMaxMapExtent;
  int64_t terms = std::min(depth, bits == 48 ? kMaxWideTerms : kMaxMapExtent);
  int64_t width = std::min(columns, kMaxMapExtent);
  if (rhs.front().constant) {
    terms =
        std::min(terms, getAccelerator(builder.builder).limits.weightSum.most /
                            kMaxWeight);
  } else {
    width = std::min(width, limits::kElements.most / terms);
    height = std::min(height, limits::kElements.most / terms / width);
  }
  height = std::min(height, limits::kElements.most / width);
  if (!result.reserve(llvm::divideCeil(lhs.count, height) *
                      llvm::divideCeil(columns, width) *
                      llvm::divideCeil(depth, terms) * rhs.size()))
    return;

  for (Span down : splitEvenly(lhs.count, height)) {
    for (Span across : splitEvenly(columns, width)) {
      Total total(builder, bits);
      for (Span some : splitEvenly(depth, terms)) {
        for (const Rows &part : rhs) {
          Value sums =
              sumProducts(builder, result, getPart(lhs, depth, down, some),
                          part, depth, across, some);
          if (!sums)
            return;
          total.add(sums, part.shift);
        }
      }
      if (!bias.empty())
        total.addBias(bias.slice(across.begin, across.size()));
      result.place(total.finish(), offset + down.begin * columns + across.begin,
                   columns, columns);
    }
  }
}

//===----------------------------------------------------------------------===//
// Filter
//===----------------------------------------------------------------------===//

std::optional<std::string> Filter::findFault(OpBuilder &builder) const {
  if (isDepthwise || !weights)
    return std::nullopt;
  const Limit &limit = getAccelerator(builder).limits.weightSum;
  int64_t count =
      weights.getNumElements() / weights.getShapedType().getDimSize(0);
  if (count * kMaxWeight <= limit.most)
    return std::nullopt;
  std::vector<int8_t> values = getElements<int8_t>(weights);
  int64_t largest = 0;
  for (ArrayRef<int8_t> rest = values; !rest.empty();
       rest = rest.drop_front(count)) {
    int64_t sum = 0;
    for (int8_t weight : rest.take_front(count))
      sum += std::abs(weight - weightZp);
    largest = std::max(largest, sum);
  }
  return limit.check(largest);
}

Filter Filter::slice(Span channels) const {
  Filter part = *this;
  int64_t count = weights.getShapedType().getDimSize(0);
  int64_t terms = weights.getNumElements() / count;
  part.weights = sliceWeights(weights, terms, channels, {0, terms});
  auto values = llvm::to_vector(bias.getValues<APInt>());
  part.bias = DenseElementsAttr::get(
      bias.getType().clone(channels.size()),
      ArrayRef(values).slice(channels.begin, channels.size()));
  return part;
}

/// The constant weights under some rows and columns of a kernel of that width.
static ElementsAttr sliceKernel(const Filter &filter, int64_t channels,
                                Shape kernel, Span rows, Span columns) {
  std::vector<uint8_t> storage;
  std::vector<int8_t> part;
  for (ArrayRef<uint8_t> rest = getBytes(filter.weights, storage);
       !rest.empty(); rest = rest.drop_front(kernel.getNumElements()))
    for (int64_t row = rows.begin; row < rows.end; ++row)
      llvm::append_range(
          part, rest.slice((row * kernel.width + columns.begin) * kernel.depth,
                           columns.size() * kernel.depth));
  SmallVector<int64_t> shape{channels, rows.size(), columns.size(),
                             kernel.depth};
  return getWeightsAttr(filter.weights.getContext(),
                        ArrayRef(shape).drop_front(filter.isDepthwise), part);
}

/// Adds up convolutions with parts of a kernel that is too large. Only bytes
/// give sums that can be stored.
static Value convolveInParts(MapBuilder &builder, const Filter &filter,
                             Assembler &faults, Value map, Axis y, Axis x,
                             Shape output, ArrayRef<int64_t> bias) {
  OpBuilder &ops = builder.builder;
  const Limits &own = getAccelerator(ops).limits;
  Axis down = y, across = x;
  down.taps = std::min(y.taps, (own.convHeight.most - 1) / y.dilation + 1);
  across.taps = (own.convArea.most / down.getExtent() - 1) / x.dilation + 1;
  SmallVector<Span> heights = splitEvenly(y.taps, down.taps);
  SmallVector<Span> widths = splitEvenly(x.taps, across.taps);
  Shape input = getMapShape(map);
  if (!faults.reserve(std::ssize(heights) * std::ssize(widths)) ||
      !faults.check(
          limits::kDimension.check(std::max(input.height, input.width))))
    return nullptr;

  bool isWide = getElementBits(map) == 16;
  SmallVector<Value, 2> bytes{map};
  if (isWide)
    bytes = llvm::to_vector<2>(splitBytes(builder, map, 8));
  Total total(builder, getSumBits(map));
  for (Span rows : heights) {
    for (Span columns : widths) {
      down.taps = rows.size();
      across.taps = columns.size();
      Access access = Access::getDense(input);
      access.offset = rows.begin * y.dilation * access.rowStride +
                      columns.begin * x.dilation * access.columnStride;
      access.shape.height -= y.getExtent() - down.getExtent();
      access.shape.width -= x.getExtent() - across.getExtent();
      ElementsAttr weights = sliceKernel(
          filter, output.depth, {y.taps, x.taps, input.depth}, rows, columns);
      for (auto [index, part] : llvm::enumerate(bytes))
        total.add(createConv(ops, builder.loc,
                             ExtractOp::createOrReshape(ops, builder.loc, part,
                                                        access),
                             WindowAttr::get(ops.getContext(), down, across),
                             output, weights, /*bias=*/{},
                             isWide && !index ? INT8_MIN : filter.inputZp,
                             filter.weightZp),
                  8 * index);
    }
  }
  total.addBias(bias);
  return total.finish();
}

/// Each tap is one product of maps.
static Value multiplyTaps(MapBuilder &builder, const Filter &filter, Value map,
                          Axis y, Axis x, Shape output,
                          ArrayRef<int64_t> bias) {
  OpBuilder &ops = builder.builder;
  int64_t depth = output.depth, row = getMapShape(map).width * depth;
  Total total(builder, getSumBits(map));
  for (Span taps : splitEvenly(y.taps * x.taps, kMaxWideTerms)) {
    Total some(builder, 32);
    for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
      int64_t first =
          tap / x.taps * y.dilation * row + tap % x.taps * x.dilation * depth;
      Value pixels = ExtractOp::createOrReshape(
          ops, builder.loc, map,
          {output, first, y.stride * row, x.stride * depth});
      Value factors = ExtractOp::createOrReshape(
          ops, builder.loc, filter.computedWeights,
          Access::getDense({1, 1, depth}, tap * depth));
      some.add(multiplyCentred(builder, pixels, filter.inputZp, factors,
                               filter.weightZp));
    }
    total.add(some.finish());
  }
  total.addBias(bias);
  return total.finish();
}

/// What is beyond one hardware operation.
static Value convolveInSteps(MapBuilder &builder, const Filter &filter,
                             Assembler &faults, Value map, WindowAttr window,
                             Shape output) {
  OpBuilder &ops = builder.builder;
  Axis y = window.getAxis(0), x = window.getAxis(1);
  Shape input = getMapShape(map);
  Type element = getElementTypeOrSelf(map);
  auto finish = [&](Assembler &assembler) {
    Value result = assembler.finish();
    faults.check(assembler.getFault());
    return result;
  };
  int64_t pixels = output.height * output.width;
  int64_t depth = y.taps * x.taps * input.depth;
  if (ArrayRef<int64_t> pad = window.getPad(); window.hasPadding()) {
    input.height += pad[0] + pad[1];
    input.width += pad[2] + pad[3];
    Assembler padded(ops, builder.loc, getMapType(input, element));
    padded.insertPadded(map, {pad[0], pad[1], pad[2], pad[3], 0, 0},
                        filter.inputZp);
    map = finish(padded);
    if (!map)
      return nullptr;
  }
  auto bias =
      llvm::map_to_vector(filter.bias.getValues<APInt>(),
                          [](const APInt &x) { return x.getSExtValue(); });
  if (filter.weights)
    return convolveInParts(builder, filter, faults, map, y, x, output, bias);
  if (filter.isDepthwise)
    return faults.reserve(y.taps * x.taps)
               ? multiplyTaps(builder, filter, map, y, x, output, bias)
               : nullptr;
  if (!faults.check(limits::kElements.check(
          std::min(depth, limits::kElements.most + 1) * pixels)))
    return nullptr;

  Assembler windows(ops, builder.loc,
                    RankedTensorType::get({pixels, depth}, element));
  copyWindows(windows, map, y, x, output);
  Value rows = finish(windows);
  if (!rows)
    return nullptr;
  Assembler sums(ops, builder.loc,
                 getMapType(output, ops.getIntegerType(getSumBits(map))));
  multiplyRows(builder, sums, 0, {rows, {}, pixels, filter.inputZp},
               Rows{filter.computedWeights, {}, output.depth, filter.weightZp},
               depth, bias);
  return finish(sums);
}

Value Filter::build(OpBuilder &ops, Location loc, Assembler &faults, Value map,
                    WindowAttr window, Shape output) const {
  MapBuilder builder(ops, loc);
  Value sums;
  if (weights &&
      !findWindowFault(getAccelerator(ops).limits,
                       isDepthwise ? KernelKind::Depthwise : KernelKind::Conv,
                       window)) {
    SmallVector<int64_t> shape(window.getKernel().asArrayRef());
    shape.push_back(getMapShape(map).depth);
    if (!isDepthwise)
      shape.insert(shape.begin(), output.depth);
    sums = createConv(ops, loc, map, window, output,
                      reshapeElements(weights, shape), bias, inputZp, weightZp);
  } else {
    sums = convolveInSteps(builder, *this, faults, map, window, output);
  }
  if (!sums || !computedBias)
    return sums;
  Value terms = toMap(ops, loc, computedBias, getMapShape(computedBias));
  return getElementBits(sums) == 32 ? builder.add(sums, terms)
                                    : addWide(ops, sums, terms);
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

/// One byte of each element of a constant matrix, transposed. `flip` is XORed
/// onto them.
static ElementsAttr getMatrixWeights(ElementsAttr matrices, int64_t index,
                                     int64_t byte, uint8_t flip) {
  ShapedType type = matrices.getShapedType();
  int64_t depth = type.getDimSize(1), columns = type.getDimSize(2);
  int64_t size = type.getElementTypeBitWidth() / 8;
  std::vector<uint8_t> storage;
  ArrayRef<uint8_t> matrix =
      getBytes(matrices, storage).slice(index * depth * columns * size + byte);
  std::vector<int8_t> weights;
  for (int64_t column = 0; column < columns; ++column)
    for (int64_t row = 0; row < depth; ++row)
      weights.push_back(int8_t(matrix[(row * columns + column) * size] ^ flip));
  return getWeightsAttr(matrices.getContext(), {columns, 1, 1, depth}, weights);
}

/// One matrix of the right-hand side, transposed. With 16 bits, its low and its
/// high bytes. Nothing after a fault.
static SmallVector<Rows, 2> getColumns(MapBuilder &builder, Assembler &faults,
                                       Value matrices, int64_t batch,
                                       int64_t zeroPoint) {
  int64_t depth = getShape(matrices)[1], count = getShape(matrices)[2];
  bool isWide = getElementBits(matrices) == 16;
  Rows low{.count = count, .zeroPoint = isWide ? INT8_MIN : zeroPoint};
  Rows high{.count = count, .shift = 8};
  if (ElementsAttr constant = getConstant(matrices)) {
    low.constant = getMatrixWeights(constant, batch, 0, isWide ? 0x80 : 0);
    if (!isWide)
      return {low};
    high.constant = getMatrixWeights(constant, batch, 1, 0);
    return {low, high};
  }
  Assembler transposed(
      builder.builder, builder.loc,
      getMapType({1, count, depth}, getElementTypeOrSelf(matrices)));
  transposed.copy(matrices, batch * depth * count, 0,
                  {{count, 1, depth}, {depth, count, 1}});
  low.computed = transposed.finish();
  if (!faults.check(transposed.getFault()))
    return {};
  if (!isWide)
    return {low};
  Shape shape = getFittingShape(low.computed);
  if (!faults.check(limits::kDimension.check(shape.height)))
    return {};
  auto bytes = splitBytes(
      builder, toMap(builder.builder, builder.loc, low.computed, shape), 16);
  low.computed = bytes[0];
  high.computed = bytes[1];
  return {low, high};
}

static LogicalResult convertMatMul(tosa::MatMulOp op,
                                   PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getA(), {8, 16})) ||
      failed(checkBits(rewriter, op, op.getB(), getElementBits(op.getA()))) ||
      failed(checkBits(rewriter, op, op, getSumBits(op.getA()))))
    return failure();
  std::optional<int64_t> lhsZp = getInteger(op.getAZp());
  std::optional<int64_t> rhsZp = getInteger(op.getBZp());
  if (!lhsZp || !rhsZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");
  int64_t batches = getShape(op)[0], rows = getShape(op)[1];
  int64_t columns = getShape(op)[2], depth = getShape(op.getA())[2];

  MapBuilder builder(rewriter, op.getLoc());
  Assembler result(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()));
  if (getSumBits(op.getA()) == 32 && !getConstant(op.getB()) &&
      std::max({batches, rows, columns, depth}) <= kMaxMapExtent &&
      columns * depth <= limits::kElements.most) {
    Matrices rhs = Matrices::locate(op.getB(), *rhsZp);
    std::swap(rhs.rows, rhs.terms);
    Value sums = createDotProducts(builder, result,
                                   Matrices::locate(op.getA(), *lhsZp), rhs);
    if (!sums)
      return check(rewriter, op, result.getFault());
    replaceWithStored(rewriter, op, sums);
    return success();
  }
  for (int64_t batch = 0; batch < batches && result.reserve(batches - batch);
       ++batch)
    if (auto rhs = getColumns(builder, result, op.getB(), batch, *rhsZp);
        !rhs.empty())
      multiplyRows(builder, result, batch * rows * columns,
                   {op.getA(), {}, rows, *lhsZp, batch * rows * depth}, rhs,
                   depth);
  return replaceWithAssembly(rewriter, op, result);
}

void npu::populateProductPatterns(RewritePatternSet &patterns) {
  patterns.add(convertMatMul);
}
