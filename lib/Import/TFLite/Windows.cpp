//===- Windows.cpp - Running sums, and windows along any axis -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "carina/Dialect/Tosa/Ranges.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// Each step adds what lies twice as far back as in the last.
static LogicalResult importCumsum(OperatorImporter &op) {
  const auto *options = op.findOptions<CumsumOptions>();
  FailureOr<int64_t> axis = op.getAxis(1);
  if (failed(axis))
    return failure();
  if (op.output.isNarrow())
    return op.emitLimit()
           << "this operator is not supported in quantised models";
  Term sums = op.getNumber(0);
  int64_t size = sums.getSize(*axis);
  bool mayWrap = false;
  if (sums.getElementType().isInteger(32)) {
    Range range = getRange(sums);
    mayWrap = !Range{range.min * size, range.max * size}.fits(32);
  }
  auto shift = [&](int64_t distance) {
    if (options && options->reverse())
      distance = -distance;
    return sums.pad(*axis, distance, -distance, 0);
  };
  if (options && options->exclusive())
    sums = shift(1);
  for (int64_t distance = 1; distance < size; distance *= 2)
    sums = mayWrap ? sums.combine(Combiner::Sum, shift(distance))
                   : sums + shift(distance);
  return op.finish(sums);
}

namespace {
/// What happens to one axis: gaps, then padding, then a sliding window.
struct AxisPlan {
  int64_t spacing = 1, before = 0, after = 0;
  int64_t window = 1, stride = 1, dilation = 1;

  int64_t getPaddedSize(int64_t size) const {
    return (size - 1) * spacing + 1 + before + after;
  }
  int64_t getSpan() const { return (window - 1) * dilation + 1; }
};

/// A plan for each axis of input 0.
class Plans {
public:
  explicit Plans(OperatorImporter &op)
      : op(op), axes(op.getInput(0).getRank()) {}

  /// Takes `field` of each axis from every `step`th of `values`.
  void set(int64_t AxisPlan::*field, ArrayRef<int64_t> values, size_t first = 0,
           size_t step = 1) {
    isValid &= values.size() == step * axes.size() &&
               llvm::all_of(values, llvm::isInt<31>);
    for (auto [axis, plan] : llvm::enumerate(axes))
      if (isValid)
        plan.*field = values[first + axis * step];
  }

  /// Input 1 is what pads, and what each window starts from.
  LogicalResult finish(std::optional<Combiner> combiner = std::nullopt);

private:
  LogicalResult check();

  OperatorImporter &op;
  SmallVector<AxisPlan> axes;
  bool isValid = true;
};
} // namespace

LogicalResult Plans::check() {
  SmallVector<int64_t> shape, largest;
  for (auto [plan, size] : llvm::zip_equal(axes, op.getInput(0).shape)) {
    isValid &=
        std::min({plan.spacing, plan.window, plan.stride, plan.dilation}) > 0 &&
        plan.getSpan() <= plan.getPaddedSize(size);
    if (!isValid)
      break;
    shape.push_back((plan.getPaddedSize(size) - plan.getSpan()) / plan.stride +
                    1);
    largest.push_back((size - 1) * plan.spacing + 1 +
                      std::max<int64_t>(plan.before, 0) +
                      std::max<int64_t>(plan.after, 0));
  }
  if (!isValid || llvm::product_of(op.getInput(1).shape) != 1)
    return op.emitError() << "its options do not fit its operands' shapes";
  if (failed(op.checkOutputShape(shape)) ||
      failed(op.checkIntermediate(largest)))
    return failure();
  for (auto [axis, plan] : llvm::enumerate(axes)) {
    largest[axis] = shape[axis] * plan.window;
    if (failed(op.checkIntermediate(largest)))
      return failure();
    largest[axis] = shape[axis];
  }
  return success();
}

/// Combines each window along one axis.
static Term slide(TosaBuilder &builder, Term x, int64_t axis,
                  const AxisPlan &plan, Combiner combiner) {
  if (plan.window == 1 && plan.stride == 1)
    return x;
  SmallVector<int64_t> shape(x.getShape());
  shape[axis] = (shape[axis] - plan.getSpan()) / plan.stride + 1;
  Term starts = Term::getIota(builder, shape[axis]).reshape({shape[axis], 1}) *
                plan.stride;
  Term taps = starts + Term::getIota(builder, plan.window) * plan.dilation;
  return x.take(axis, taps).reduce(combiner, axis + 1).reshape(shape);
}

LogicalResult Plans::finish(std::optional<Combiner> combiner) {
  if (failed(check()))
    return failure();
  auto read = [&](size_t index) {
    return combiner ? op.getNumber(index) : op.getTerm(index);
  };
  Term x = read(0), fill = read(1).reshape({});
  for (auto [axis, plan] : llvm::enumerate(axes))
    x = x.dilate(axis, plan.spacing, fill)
            .pad(axis, plan.before, plan.after, fill);
  if (!combiner)
    return op.finish(x);
  for (auto [axis, plan] : llvm::enumerate(axes))
    x = slide(op.builder, x, axis, plan, *combiner);
  return op.finishNumber(x.combine(*combiner, fill));
}

static LogicalResult importStablehloPad(OperatorImporter &op) {
  const auto *options = op.getOptions<StablehloPadOptions>();
  if (!options)
    return failure();
  auto spacing = toVector<int64_t>(options->interior_padding());
  for (int64_t &gap : spacing)
    gap = std::min<int64_t>(gap, INT32_MAX) + 1;
  Plans plans(op);
  plans.set(&AxisPlan::spacing, spacing);
  plans.set(&AxisPlan::before, toVector<int64_t>(options->edge_padding_low()));
  plans.set(&AxisPlan::after, toVector<int64_t>(options->edge_padding_high()));
  return plans.finish();
}

static LogicalResult importDilate(OperatorImporter &op) {
  op.reorderInputs({0, 2, 1});
  Plans plans(op);
  plans.set(&AxisPlan::spacing, op.getInput(2).readIndices());
  return plans.finish();
}

static LogicalResult importStablehloReduceWindow(OperatorImporter &op) {
  const auto *options = op.getOptions<StablehloReduceWindowOptions>();
  if (!options)
    return failure();
  FailureOr<std::optional<Combiner>> combiner =
      readCombiner(op, options->body_subgraph_index());
  if (failed(combiner))
    return failure();
  if (!*combiner)
    return op.emitLimit() << "its subgraph combines nothing";
  Plans plans(op);
  plans.set(&AxisPlan::window, toVector<int64_t>(options->window_dimensions()));
  auto setIfGiven = [&](auto field, const auto *values, auto... layout) {
    if (getSize(values))
      plans.set(field, toVector<int64_t>(values), layout...);
  };
  setIfGiven(&AxisPlan::stride, options->window_strides());
  setIfGiven(&AxisPlan::spacing, options->base_dilations());
  setIfGiven(&AxisPlan::dilation, options->window_dilations());
  setIfGiven(&AxisPlan::before, options->padding(), 0, 2);
  setIfGiven(&AxisPlan::after, options->padding(), 1, 2);
  return plans.finish(*combiner);
}

static LogicalResult importReduceWindow(OperatorImporter &op) {
  const auto *options = op.getOptions<ReduceWindowOptions>();
  if (!options)
    return failure();
  Plans plans(op);
  plans.set(&AxisPlan::window, op.getInput(2).readIndices());
  plans.set(&AxisPlan::stride, op.getInput(3).readIndices());
  plans.set(&AxisPlan::dilation, op.getInput(4).readIndices());
  switch (options->reduce_function()) {
  case ReduceWindowFunction::ADD:
    return plans.finish(Combiner::Sum);
  case ReduceWindowFunction::MUL:
    return plans.finish(Combiner::Product);
  case ReduceWindowFunction::MINIMUM:
  case ReduceWindowFunction::ALL:
    return plans.finish(Combiner::Min);
  case ReduceWindowFunction::MAXIMUM:
  case ReduceWindowFunction::ANY:
    return plans.finish(Combiner::Max);
  default:
    return op.emitError() << "it names no function to reduce with";
  }
}

LogicalResult tflite::importLocalResponseNormalization(OperatorImporter &op) {
  const auto *options = op.getOptions<LocalResponseNormalizationOptions>();
  if (!options || failed(op.checkRank(0, 4)))
    return failure();
  if (options->radius() < 0)
    return op.emitError() << "its radius is negative";
  ArrayRef<int64_t> shape = op.getInput(0).shape;
  int64_t radius = std::min<int64_t>(options->radius(), shape[3] - 1);
  AxisPlan plan{.window = 2 * radius + 1};
  if (failed(op.checkIntermediate({llvm::product_of(shape), plan.window})))
    return failure();
  Term x = op.getTerm(0);
  Term sums = slide(op.builder, (x * x).pad(3, radius, radius, 0), 3, plan,
                    Combiner::Sum);
  return op.finish(
      x * (sums * options->alpha() + options->bias()).power(-options->beta()));
}

ArrayRef<OperatorRule> tflite::getWindowRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {CUMSUM, {Number, Indices}, importCumsum, Number},
      {DILATE, {Data, Indices, Data}, importDilate},
      {REDUCE_WINDOW,
       {Data, Data, Indices, Indices, Indices},
       importReduceWindow},
      {STABLEHLO_PAD, {Data, Data}, importStablehloPad},
      {STABLEHLO_REDUCE_WINDOW, {Data, Data}, importStablehloReduceWindow},
  };
  return rules;
}
