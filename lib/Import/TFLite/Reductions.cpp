//===- Reductions.cpp - Operators that work along axes --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Int32Tensor.h"
#include "Overflow.h"
#include "Product.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <set>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using namespace mlir::tosa;

template <typename OpTy>
static Value reduce(TosaBuilder &builder, Value input, int64_t axis) {
  SmallVector<int64_t> shape(getShape(input));
  if (std::exchange(shape[axis], 1) == 1)
    return input;
  return OpTy::create(builder, cast<ShapedType>(input.getType()).clone(shape),
                      input, axis);
}

/// `scale / count`. The reference rounds the scale first, and then truncates.
static FixedPointScale divide(FixedPointScale scale, int64_t count) {
  int shift = std::min<int>(llvm::Log2_64(count),
                            FixedPointScale::kMaxShift - scale.shift);
  return {static_cast<int32_t>((int64_t{scale.multiplier} << shift) / count),
          scale.shift + shift};
}

/// Brings the sum of `count` quantised values, or their mean, to the output.
static FailureOr<Value> requantizeSum(OperatorImporter &op, Value sum,
                                      int64_t count, bool isMean) {
  const GraphTensor &input = op.getInput(0);
  int64_t largest = std::max(input.getMax() - input.getZeroPoint(),
                             input.getZeroPoint() - input.getMin());
  if (int64_t limit = -int64_t{INT32_MIN} / largest; count > limit)
    return op.emitLimit() << "it adds " << count << " elements, but their sum "
                          << "may overflow with more than " << limit;
  FailureOr<FixedPointScale> scale =
      op.quantize(double{input.getScale()} / op.output.getScale());
  if (failed(scale))
    return failure();
  return op.requantize(sum, isMean ? divide(*scale, count) : *scale);
}

namespace {
struct Reduction {
  std::set<int64_t> axes;
  /// The result's shape, and how many elements make one of it.
  SmallVector<int64_t> shape;
  int64_t count = 1;
};
} // namespace

static FailureOr<Reduction> readReduction(OperatorImporter &op) {
  const auto *options = op.getOptions<ReducerOptions>();
  if (!options)
    return failure();
  Reduction reduction;
  for (int64_t given : op.getInput(1).readIndices()) {
    FailureOr<int64_t> axis = op.resolveAxis(given);
    if (failed(axis))
      return failure();
    reduction.axes.insert(*axis);
  }
  for (auto [axis, size] : llvm::enumerate(op.getInput(0).shape)) {
    bool isReduced = reduction.axes.contains(axis);
    if (!isReduced || options->keep_dims())
      reduction.shape.push_back(isReduced ? 1 : size);
    reduction.count *= isReduced ? size : 1;
  }
  return reduction;
}

static Term reduceAll(Term x, Combiner combiner, const Reduction &reduction) {
  for (int64_t axis : reduction.axes)
    x = x.reduce(combiner, axis);
  return x.reshape(reduction.shape);
}

/// Of the stored numbers, whatever their scale.
template <Combiner combiner>
static LogicalResult importPlainReduction(OperatorImporter &op) {
  FailureOr<Reduction> reduction = readReduction(op);
  if (failed(reduction))
    return failure();
  if (combiner == Combiner::Min || combiner == Combiner::Max)
    return op.finish(reduceAll(op.getTerm(0), combiner, *reduction));
  return op.finishNumber(reduceAll(op.getNumber(0), combiner, *reduction));
}

/// The reference sums in 64 bits, and rounds towards zero. Here the quotients
/// and the rests are summed apart.
static LogicalResult importIntegerMean(OperatorImporter &op) {
  FailureOr<Reduction> reduction = readReduction(op);
  if (failed(reduction))
    return failure();
  int64_t count = reduction->count;
  if (constexpr int64_t limit = 1 << 15; count > limit)
    return op.emitLimit() << "it adds " << count << " elements, but their sum "
                          << "may overflow with more than " << limit;
  Term x = op.getNumber(0), quotients = x / count;
  Term rest = reduceAll(x - quotients * count, Combiner::Sum, *reduction);
  Term mean = reduceAll(quotients, Combiner::Sum, *reduction);
  mean = mean + rest / count;
  Term sign = mean.atLeast(-1).atMost(1);
  Term isBeyond = rest % count * sign < 0;
  return op.finishNumber(mean - isBeyond.select(sign, 0));
}

template <bool isMean>
static LogicalResult importSum(OperatorImporter &op) {
  FailureOr<Reduction> reduction = readReduction(op);
  if (failed(reduction))
    return failure();
  const auto &[axes, shape, count] = *reduction;
  Value value = op.getValue(0);
  bool isWidened = op.isQuantized();
  if (isWidened)
    value = op.builder.widen(value, op.getInput(0).getZeroPoint());
  for (int64_t axis : axes)
    value = reduce<ReduceSumOp>(op.builder, value, axis);
  if (isWidened) {
    FailureOr<Value> result = requantizeSum(op, value, count, isMean);
    return failed(result) ? failure() : op.finish(*result, shape);
  }
  if (isMean)
    value = op.builder.scale(value, 1 / static_cast<float>(count));
  return op.finish(value, shape);
}

template <bool isMinimum>
static LogicalResult importArgExtremum(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.getAxis(1);
  if (failed(axis))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape.erase(shape.begin() + *axis);
  Value value = op.getValue(0);
  TosaBuilder &builder = op.builder;
  if (op.output.type != ElementType::Int32 &&
      op.output.type != ElementType::Int64)
    return op.emitError() << "tensor " << op.output.label << " is "
                          << getElementTypeName(op.output.type)
                          << ", expected int32 or int64";
  // TOSA's own is only for floats and narrow integers.
  if (Term x(builder, value); !x.isFloat() && !op.getInput(0).isNarrow()) {
    Term best = x.reduce(isMinimum ? Combiner::Min : Combiner::Max, *axis);
    return op.finishNumber(findFirst(x.equals(best), *axis).reshape(shape));
  }
  if (isMinimum && op.getInput(0).isNarrow())
    value = builder.narrow(
        Int32Tensor(builder, builder.widen(value, 0)).subtractFrom(-1),
        getElementTypeOrSelf(value));
  else if (isMinimum)
    value = builder.negate(value);
  Value indices = ArgMaxOp::create(
      builder, RankedTensorType::get(shape, builder.getI32Type()), value,
      *axis);
  return op.finish(builder.convert(indices, op.getElementType()));
}

/// `x` less its maximum along `axis`, so that no exponential overflows.
static Value subtractMaximum(TosaBuilder &builder, Value x, int64_t axis) {
  return builder.binary<SubOp>(x, reduce<ReduceMaxOp>(builder, x, axis));
}

static LogicalResult importFloatSoftmax(OperatorImporter &op) {
  const auto *options = op.getOptions<SoftmaxOptions>();
  if (!options || failed(op.resolveAxis(-1)))
    return failure();
  TosaBuilder &builder = op.builder;
  int64_t axis = op.getInput(0).getRank() - 1;
  Value powers = builder.unary<ExpOp>(builder.scale(
      subtractMaximum(builder, op.getValue(0), axis), options->beta()));
  Value sum = reduce<ReduceSumOp>(builder, powers, axis);
  return op.finish(builder.multiply(powers, builder.unary<ReciprocalOp>(sum)));
}

static LogicalResult importLogSoftmax(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.resolveAxis(-1);
  if (failed(axis))
    return failure();
  TosaBuilder &builder = op.builder;
  Value x = subtractMaximum(builder, op.getValue(0), *axis);
  Value sum = reduce<ReduceSumOp>(builder, builder.unary<ExpOp>(x), *axis);
  return op.finish(builder.binary<SubOp>(x, builder.unary<LogOp>(sum)));
}

static LogicalResult importL2Normalization(OperatorImporter &op) {
  FailureOr<int64_t> axis = op.resolveAxis(-1);
  if (failed(axis))
    return failure();
  const auto *options = op.findOptions<L2NormOptions>();
  TosaBuilder &builder = op.builder;
  Value x = op.getValue(0);
  Value sum = reduce<ReduceSumOp>(builder, builder.multiply(x, x), *axis);
  constexpr float leastNorm = 1e-6f;
  sum = builder.clampFloat(sum, leastNorm * leastNorm, INFINITY);
  return op.finish(builder.multiply(x, builder.unary<RsqrtOp>(sum)),
                   getShape(x),
                   options ? options->fused_activation_function()
                           : ActivationFunctionType::NONE);
}

/// An operand of BATCH_MATMUL as `[batches, rows, columns]`. It has a single
/// matrix if `batch` is empty.
static Value getMatrices(OperatorImporter &op, size_t index,
                         ArrayRef<int64_t> batch, bool isTransposed) {
  ArrayRef<int64_t> own = op.getInput(index).shape, matrix = own.take_back(2);
  SmallVector<int64_t> flat = {llvm::product_of(batch), matrix[0], matrix[1]};
  Value value;
  if (llvm::product_of(own.drop_back(2)) == flat[0]) {
    value = op.getValue(index, flat);
  } else {
    SmallVector<int64_t> shape(batch);
    llvm::append_range(shape, matrix);
    value = op.builder.broadcast(op.getValueOfRank(index, std::ssize(shape)),
                                 shape);
    value = op.builder.reshape(value, flat);
  }
  return isTransposed ? op.builder.transpose(value, {0, 2, 1}) : value;
}

static LogicalResult importBatchMatMul(OperatorImporter &op) {
  const auto *options = op.getOptions<BatchMatMulOptions>();
  if (!options)
    return failure();
  ArrayRef<int64_t> left = op.getInput(0).shape, right = op.getInput(1).shape;
  bool adjointLeft = options->adj_x(), adjointRight = options->adj_y();
  SmallVector<int64_t> batch;
  if (left.size() < 2 || right.size() < 2 ||
      left.take_back(2)[!adjointLeft] != right.take_back(2)[adjointRight] ||
      !OpTrait::util::getBroadcastedShape(left.drop_back(2), right.drop_back(2),
                                          batch))
    return op.emitError() << "tensor " << op.getInput(0).label << " of shape "
                          << formatShape(left) << " and tensor "
                          << op.getInput(1).label << " of shape "
                          << formatShape(right) << " cannot be multiplied";
  int64_t columns = right.take_back(2)[!adjointRight];
  SmallVector<int64_t> shape = batch;
  shape.append({left.take_back(2)[adjointLeft], columns});
  if (failed(op.checkOutputShape(shape)))
    return failure();

  // With one matrix on the right, the batches on the left are just more rows.
  bool isShared = llvm::product_of(right.drop_back(2)) == 1;
  Value lhs = getMatrices(op, 0, batch, adjointLeft);
  Value rhs =
      getMatrices(op, 1, isShared ? ArrayRef<int64_t>() : batch, adjointRight);
  if (isShared)
    lhs = op.builder.reshape(
        lhs, {1, llvm::product_of(shape) / columns, getShape(lhs)[2]});
  Type accumulator = op.getElementType();
  if (op.getInput(0).isNarrow())
    accumulator =
        op.builder.getIntegerType(op.getInput(0).getBits() == 8 ? 32 : 48);
  Product product{op, op.getInput(0), op.getInput(1), /*bias=*/nullptr,
                  accumulator};
  product.isMatrix = true;
  Type type = RankedTensorType::get(
      {getShape(lhs)[0], getShape(lhs)[1], columns}, accumulator);
  Value lhsZp = product.getZeroPoint(product.input);
  FailureOr<Value> result = product.requantize(
      MatMulOp::create(op.builder, type, lhs, rhs, lhsZp,
                       product.getZeroPoint(product.weights)),
      {0, columns});
  return failed(result) ? failure() : op.finish(*result, shape);
}

ArrayRef<OperatorRule> tflite::getQuantizedReductionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BATCH_MATMUL, {Activation, Activation}, importBatchMatMul},
      {MEAN, {Activation, Indices}, importSum<true>},
      {SUM, {Activation, Indices}, importSum<false>},
  };
  return rules;
}

ArrayRef<OperatorRule> tflite::getIntegerReductionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {MEAN, {Integer, Indices}, importIntegerMean},
      {REDUCE_PROD,
       {Integer, Indices},
       importPlainReduction<Combiner::Product>},
      {SUM, {Integer, Indices}, importPlainReduction<Combiner::Sum>},
  };
  return rules;
}

ArrayRef<OperatorRule> tflite::getAnyTypeReductionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  using enum Combiner;
  static const OperatorRule rules[] = {
      {ARG_MAX, {Data, Indices}, importArgExtremum<false>, Any},
      {ARG_MIN, {Data, Indices}, importArgExtremum<true>, Any},
      {REDUCE_ALL, {Mask, Indices}, importPlainReduction<Min>, Mask},
      {REDUCE_ANY, {Mask, Indices}, importPlainReduction<Max>, Mask},
      {REDUCE_MAX, {Number, Indices}, importPlainReduction<Max>, Number},
      {REDUCE_MIN, {Number, Indices}, importPlainReduction<Min>, Number},
  };
  return rules;
}

ArrayRef<OperatorRule> tflite::getFloatReductionRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BATCH_MATMUL, {Float, FloatWeights}, importBatchMatMul},
      {L2_NORMALIZATION, {Float}, importL2Normalization},
      {LOG_SOFTMAX, {Float}, importLogSoftmax},
      {MEAN, {Float, Indices}, importSum<true>},
      {REDUCE_PROD, {Float, Indices}, importPlainReduction<Combiner::Product>},
      {SOFTMAX, {Float}, importFloatSoftmax},
      {SUM, {Float, Indices}, importSum<false>},
  };
  return rules;
}
