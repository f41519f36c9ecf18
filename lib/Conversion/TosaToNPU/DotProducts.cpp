//===- DotProducts.cpp - Products of computed matrices --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"

#include "carina/Dialect/NPU/IR/FormCosts.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;
using Dimension = Matrices::Dimension;

/// The products are made in stripes of a size between these, unless a matrix
/// would take too many.
constexpr int64_t kMinStripeBytes = 1 << 13, kMaxStripeBytes = 1 << 16;
constexpr int64_t kMaxStripes = 128;
/// A sum over columns leaves MACs idle once a cascade makes the stripes thin.
/// So it must be this much faster.
constexpr double kColumnHandicap = 1.1;

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

namespace {
struct View {
  Value source;
  int64_t offset = 0;
  SmallVector<int64_t> strides;
};
} // namespace

/// The strides of the same elements under another shape, if there are any.
static std::optional<SmallVector<int64_t>>
reshapeStrides(ArrayRef<int64_t> from, ArrayRef<int64_t> strides,
               ArrayRef<int64_t> to) {
  SmallVector<Dimension> runs;
  for (auto [size, stride] : llvm::zip_equal(from, strides)) {
    if (size == 1)
      continue;
    bool continues = !runs.empty() && runs.back().stride == size * stride;
    runs.push_back({size * (continues ? runs.pop_back_val().size : 1), stride});
  }
  SmallVector<int64_t> result(to.size());
  for (auto [size, stride] : llvm::reverse(llvm::zip_equal(to, result))) {
    if (size == 1)
      continue;
    Dimension &run = runs.back();
    if (run.size % size)
      return std::nullopt;
    stride = run.stride;
    run = {run.size / size, run.stride * size};
    if (run.size == 1)
      runs.pop_back();
  }
  return result;
}

static View findView(Value tensor, int steps) {
  View dense{tensor, 0, computeStrides(getShape(tensor))};
  Operation *op = tensor.getDefiningOp();
  if (steps == 0 ||
      !isa_and_present<tosa::ReshapeOp, tosa::TransposeOp, tosa::SliceOp>(op) ||
      !isAddressable(op->getOperand(0).getType()))
    return dense;
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  View view = findView(op->getOperand(0), steps - 1);
  if (auto transpose = dyn_cast<tosa::TransposeOp>(op)) {
    view.strides = llvm::map_to_vector(
        transpose.getPerms(), [&](int32_t axis) { return view.strides[axis]; });
    return view;
  }
  if (auto slice = dyn_cast<tosa::SliceOp>(op)) {
    std::optional<SmallVector<int64_t>> start =
        getShapeValues(slice.getStart());
    if (!start)
      return dense;
    for (auto [first, size, whole, stride] :
         llvm::zip_equal(*start, getShape(tensor), shape, view.strides)) {
      if (first < 0 || first > whole - size)
        return dense;
      view.offset += first * stride;
    }
    return view;
  }
  auto strides = reshapeStrides(shape, view.strides, getShape(tensor));
  return strides ? View{view.source, view.offset, *strides} : dense;
}

Matrices Matrices::locate(Value tensor, int64_t zeroPoint) {
  auto [source, offset, strides] = findView(tensor, /*steps=*/8);
  ArrayRef<int64_t> shape = getShape(tensor);
  return {source,
          zeroPoint,
          offset,
          {shape[0], strides[0]},
          {shape[1], strides[1]},
          {shape[2], strides[2]}};
}

static bool canBeChannels(Dimension dimension) {
  return dimension.size == 1 || dimension.stride == 1;
}

/// Copies `matrices` unless the neighbours along `inner` follow each other.
static void makeChannels(MapBuilder &builder, Assembler &faults,
                         Matrices &matrices, Dimension &outer,
                         Dimension &inner) {
  if (canBeChannels(inner))
    return;
  std::array dimensions{&matrices.batches, &outer, &inner};
  std::array shape{matrices.batches.size, outer.size, inner.size};
  SmallVector<Assembler::Loop> loops;
  for (auto [dimension, stride] :
       llvm::zip_equal(dimensions, computeStrides(shape)))
    loops.push_back(
        {dimension->size, std::exchange(dimension->stride, stride), stride});
  Assembler copy(
      builder.builder, builder.loc,
      RankedTensorType::get(shape, getElementTypeOrSelf(matrices.source)));
  copy.copy(matrices.source, std::exchange(matrices.offset, 0), 0, loops);
  matrices.source = copy.finish();
  faults.check(copy.getFault());
}

static Value extract(MapBuilder &builder, Value source, int64_t offset,
                     Dimension down, Dimension across, int64_t depth) {
  return ExtractOp::createOrReshape(
      builder.builder, builder.loc, source,
      {{down.size, across.size, depth}, offset, down.stride, across.stride});
}

static ElementsAttr getEqualWeights(OpBuilder &builder, ArrayRef<int64_t> shape,
                                    int8_t weight) {
  return DenseElementsAttr::get(
      RankedTensorType::get(shape, builder.getI8Type()), weight);
}

Value npu::sumChannels(MapBuilder &builder, Value map, int64_t zeroPoint,
                       int8_t factor) {
  OpBuilder &ops = builder.builder;
  auto [height, width, depth] = getMapShape(map);
  return createConv(ops, builder.loc, map, WindowAttr::get(ops.getContext()),
                    {height, width, 1},
                    getEqualWeights(ops, {1, 1, 1, depth}, factor),
                    /*bias=*/{}, zeroPoint);
}

//===----------------------------------------------------------------------===//
// Forms
//===----------------------------------------------------------------------===//

namespace {
struct Form {
  /// Of the products.
  int64_t bits = 32;
  /// Whether the right side keeps its zero point until the sums.
  bool corrects = false;
  /// Whether a sum's terms are columns, and not channels. That suits a right
  /// side which is not transposed.
  bool sumsColumns = false;
  /// Whether the rows of the maps are batches, and not rows of the left side.
  bool stacksBatches = false;
};

class Multiplier {
public:
  Multiplier(MapBuilder &builder, const Matrices &lhs, const Matrices &rhs)
      : builder(builder), lhs(lhs), rhs(rhs) {}

  Form chooseForm() const;
  Value build(Assembler &faults, const Form &form);

private:
  SmallVector<Form> getForms() const;
  double estimate(const FormCosts &costs, const Form &form) const;
  int64_t getStripeBytes() const;
  /// How many rows a map has, of how many, and how often that is repeated.
  std::array<int64_t, 3> getStripes(const Form &form) const;
  WindowAttr getColumnWindow() const {
    return WindowAttr::get(builder.builder.getContext(), Axis{},
                           Axis{lhs.terms.size});
  }
  Value buildStripe(const Form &form, int64_t batch, int64_t row,
                    int64_t height);

  MapBuilder &builder;
  Matrices lhs, rhs;
};
} // namespace

/// In proportion to the matrices, so that a stripe does not set the arena even
/// without cascades: the result or the left side in 32 bits, or half the right.
int64_t Multiplier::getStripeBytes() const {
  int64_t columns = rhs.rows.size, terms = rhs.terms.size;
  int64_t bytes = std::max(4 * lhs.rows.size * std::max(columns, terms),
                           columns * terms / 2);
  return std::clamp(lhs.batches.size * bytes, kMinStripeBytes, kMaxStripeBytes);
}

std::array<int64_t, 3> Multiplier::getStripes(const Form &form) const {
  int64_t stacked = lhs.rows.size, turns = lhs.batches.size;
  if (form.stacksBatches)
    std::swap(stacked, turns);
  int64_t rowBytes = rhs.rows.size * rhs.terms.size * form.bits / 8;
  int64_t most = std::min(kMaxStripes, limits::kPieces.most / turns);
  int64_t count =
      std::min(llvm::divideCeilSigned(
                   stacked, std::max<int64_t>(getStripeBytes() / rowBytes, 1)),
               std::max<int64_t>(most, 1));
  int64_t height =
      std::min(llvm::divideCeilSigned(stacked, count),
               limits::kElements.most / rhs.rows.size / rhs.terms.size);
  return {height, stacked, turns};
}

/// The one that is taken without a timing model comes first.
SmallVector<Form> Multiplier::getForms() const {
  auto getMagnitude = [](int64_t zeroPoint) {
    return std::max(INT8_MAX - zeroPoint, zeroPoint - INT8_MIN);
  };
  bool hasBytes = getElementBits(lhs.source) == 8;
  bool fits =
      hasBytes &&
      getMagnitude(lhs.zeroPoint) * getMagnitude(rhs.zeroPoint) <= INT16_MAX;
  SmallVector<Form> forms{{fits ? 16 : 32}};
  const Limits &own = getAccelerator(builder.builder).limits;
  if (hasBytes && !own.weightSum.check(lhs.terms.size * -INT8_MIN)) {
    if (!fits)
      forms.push_back({16, true});
    if (!canBeChannels(rhs.terms) && canBeChannels(rhs.rows) &&
        !findWindowFault(own, KernelKind::Depthwise, getColumnWindow()))
      forms.push_back({16, !fits, true});
  }
  for (Form &form : forms)
    form.stacksBatches = lhs.batches.size > lhs.rows.size;
  return forms;
}

double Multiplier::estimate(const FormCosts &costs, const Form &form) const {
  using enum KernelKind;
  auto [height, stacked, turns] = getStripes(form);
  int64_t columns = rhs.rows.size, terms = rhs.terms.size;
  Kernel products = describeKernel(Mul, {height, columns, terms}, 8, form.bits);
  Kernel sums = describeKernel(ReduceSum, {height, columns, 1}, form.bits,
                               form.corrects ? 32 : 8);
  sums.ifmDepth = terms;
  if (form.sumsColumns) {
    products = describeKernel(Mul, {height, terms, columns}, 8, 16);
    products.ifm2.depth = 1;
    sums = describeKernel(Depthwise, {height, 1, columns}, 16, 32);
    sums.x.taps = terms;
  } else if (!form.stacksBatches) {
    products.ifm2.height = 1;
  }
  // A rescale mostly follows, which only the sum over channels takes in.
  int passes = form.corrects ? 2 : form.sumsColumns;
  double stripe = costs.estimate(products) + costs.estimate(sums);
  if (passes)
    stripe += passes *
              costs.estimate(describeKernel(Sub, {height, 1, columns}, 32, 32));

  double cycles = stripe * double(turns * stacked) / double(height);
  if (form.corrects) {
    Kernel shares =
        describeKernel(Conv, {lhs.batches.size, lhs.rows.size, 1}, 8, 32);
    shares.ifmDepth = terms;
    cycles += costs.estimate(shares);
  }
  if (!form.sumsColumns && !canBeChannels(rhs.terms)) {
    Kernel copy = describeKernel(AveragePool, {columns, terms, 1}, 8, 8);
    copy.ifmFormat.storedDepth = rhs.terms.stride;
    cycles += double(rhs.batches.size) * costs.estimate(copy);
  }
  return form.sumsColumns ? cycles * kColumnHandicap : cycles;
}

Form Multiplier::chooseForm() const {
  SmallVector<Form> forms = getForms();
  if (forms.size() == 1)
    return forms.front();
  FormCosts costs(builder.builder.getInsertionBlock()->getParentOp());
  auto cycles = llvm::map_to_vector(
      forms, [&](const Form &form) { return estimate(costs, form); });
  return forms[llvm::min_element(cycles) - cycles.begin()];
}

/// The sums of some rows or batches, before any correction.
Value Multiplier::buildStripe(const Form &form, int64_t batch, int64_t row,
                              int64_t height) {
  OpBuilder &ops = builder.builder;
  Dimension left{height, (form.stacksBatches ? lhs.batches : lhs.rows).stride};
  Dimension right =
      form.stacksBatches ? Dimension{height, rhs.batches.stride} : Dimension{};
  int64_t from =
      lhs.offset + batch * lhs.batches.stride + row * lhs.rows.stride;
  int64_t columns = rhs.rows.size, terms = rhs.terms.size;
  Value pixels = form.sumsColumns
                     ? extract(builder, lhs.source, from, left, lhs.terms, 1)
                     : extract(builder, lhs.source, from, left, {}, terms);
  Value factors =
      extract(builder, rhs.source, rhs.offset + batch * rhs.batches.stride,
              right, form.sumsColumns ? rhs.terms : rhs.rows,
              form.sumsColumns ? columns : terms);
  pixels = builder.widen(pixels, lhs.zeroPoint);
  factors = builder.widen(factors, form.corrects ? 0 : rhs.zeroPoint);
  Value products = builder.narrow(builder.multiply(pixels, factors), form.bits);
  if (!form.sumsColumns)
    return ReduceSumOp::create(
        ops, builder.loc, getMapType({height, columns, 1}, ops.getI32Type()),
        products);
  return builder.narrow(
      createConv(ops, builder.loc, products, getColumnWindow(),
                 {height, 1, columns},
                 getEqualWeights(ops, {1, terms, columns}, 1)),
      32);
}

Value Multiplier::build(Assembler &faults, const Form &form) {
  makeChannels(builder, faults, lhs, lhs.rows, lhs.terms);
  if (!form.sumsColumns)
    makeChannels(builder, faults, rhs, rhs.rows, rhs.terms);
  auto [height, stacked, turns] = getStripes(form);
  if (!faults.check(limits::kPieces.check(
          turns * llvm::divideCeilSigned(stacked, height))))
    return nullptr;

  Value shares;
  if (form.corrects)
    shares = sumChannels(builder,
                         extract(builder, lhs.source, lhs.offset, lhs.batches,
                                 lhs.rows, lhs.terms.size),
                         lhs.zeroPoint, int8_t(rhs.zeroPoint));
  OpBuilder &ops = builder.builder;
  int64_t rows = lhs.rows.size, columns = rhs.rows.size;
  int64_t step = form.stacksBatches ? rows : 1;
  Assembler result(
      ops, builder.loc,
      getMapType({lhs.batches.size, rows, columns}, ops.getI32Type()));
  for (int64_t turn = 0; turn < turns; ++turn) {
    for (Span part : splitEvenly(stacked, height)) {
      int64_t batch = form.stacksBatches ? part.begin : turn;
      int64_t row = form.stacksBatches ? turn : part.begin;
      int64_t first = batch * rows + row;
      Value sums = buildStripe(form, batch, row, part.size());
      if (shares)
        sums = builder.subtract(
            toMap(ops, builder.loc, sums, {part.size(), 1, columns}),
            extract(builder, shares, first, {part.size(), step}, {}, 1));
      result.place(sums, first * columns, step * columns,
                   getMapShape(sums).depth);
    }
  }
  return result.finish();
}

Value npu::createDotProducts(MapBuilder &builder, Assembler &faults,
                             Matrices lhs, Matrices rhs) {
  Multiplier multiplier(builder, lhs, rhs);
  return multiplier.build(faults, multiplier.chooseForm());
}

/// As a map whose channels are the terms. Null after a fault.
static Value getTermMap(MapBuilder &builder, Assembler &faults,
                        const Matrices &matrices) {
  const auto &[source, zeroPoint, offset, batches, rows, terms] = matrices;
  Shape shape{batches.size, rows.size, terms.size};
  if (terms.stride == 1 || terms.size == 1)
    return ExtractOp::createOrReshape(
        builder.builder, builder.loc, source,
        {shape, offset, batches.stride, rows.stride});
  Assembler copies(builder.builder, builder.loc,
                   getMapType(shape, getElementTypeOrSelf(source)));
  copies.copy(source, offset, 0,
              {{batches.size, batches.stride, rows.size * terms.size},
               {rows.size, rows.stride, terms.size},
               {terms.size, terms.stride, 1}});
  Value map = copies.finish();
  faults.check(copies.getFault());
  return map;
}

Value npu::createMatMul(MapBuilder &builder, Assembler &faults,
                        const Matrices &lhs, const Matrices &rhs) {
  Value left = getTermMap(builder, faults, lhs),
        right = getTermMap(builder, faults, rhs);
  if (!left || !right || !faults.reserve(lhs.batches.size))
    return nullptr;
  Type element =
      builder.builder.getIntegerType(getElementBits(left) == 8 ? 32 : 48);
  return MatMulOp::create(
      builder.builder, builder.loc,
      getMapType({lhs.batches.size, lhs.rows.size, rhs.rows.size}, element),
      left, right, lhs.zeroPoint, rhs.zeroPoint);
}
