//===- Arithmetic.cpp - ADD, SUB, MUL and MEAN ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include <set>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The bits that ADD and SUB put below their 8-bit operands.
static constexpr int kAddFractionBits = 20;

/// An operand in the output's rank and 32 bits, times `2^exponent`.
static Value getWideOperand(OperatorImporter &op, size_t index, int exponent) {
  return op.builder.widen(op.getValueOfRank(index, op.output.getRank()),
                          op.getInput(index).getZeroPoint(), exponent);
}

template <typename OpTy, typename Options>
static LogicalResult importAddOrSub(OperatorImporter &op) {
  const auto *options = op.getOptions<Options>();
  if (!options || failed(op.checkBroadcast()))
    return failure();

  // Both operands are brought to twice the larger of their scales.
  double largerScale =
      std::max(op.getInput(0).getScale(), op.getInput(1).getScale());
  auto getAlignedOperand = [&](size_t index) {
    double ratio = op.getInput(index).getScale() / (2 * largerScale);
    if (ratio == 0.5)
      return getWideOperand(op, index, kAddFractionBits - 1);
    return op.builder.rescale(getWideOperand(op, index, kAddFractionBits),
                              op.builder.getI32Type(), *quantizeScale(ratio), 0,
                              0);
  };
  FailureOr<FixedPointScale> scale = op.quantize(
      2 * largerScale / (1 << kAddFractionBits) / op.output.getScale());
  if (failed(scale))
    return failure();
  Value lhs = getAlignedOperand(0);
  Value rhs = getAlignedOperand(1);
  return op.finish(op.requantize(op.builder.binary<OpTy>(lhs, rhs), *scale),
                   op.output.shape, options->fused_activation_function());
}

LogicalResult tflite::importAdd(OperatorImporter &op) {
  return importAddOrSub<tosa::AddOp, AddOptions>(op);
}

LogicalResult tflite::importSub(OperatorImporter &op) {
  return importAddOrSub<tosa::SubOp, SubOptions>(op);
}

LogicalResult tflite::importMul(OperatorImporter &op) {
  const auto *options = op.getOptions<MulOptions>();
  if (!options || failed(op.checkBroadcast()))
    return failure();
  // The reference works this out in single precision.
  FailureOr<FixedPointScale> scale =
      op.quantize(op.getInput(0).getScale() * op.getInput(1).getScale() /
                  op.output.getScale());
  if (failed(scale))
    return failure();
  Value lhs = getWideOperand(op, 0, 0);
  Value rhs = getWideOperand(op, 1, 0);
  return op.finish(op.requantize(op.builder.multiply(lhs, rhs), *scale),
                   op.output.shape, options->fused_activation_function());
}

/// `scale / count`. The reference rounds the scale first, and then truncates.
static FixedPointScale divide(FixedPointScale scale, int64_t count) {
  int shift = std::min<int>(llvm::Log2_64(count),
                            FixedPointScale::kMaxShift - scale.shift);
  return {static_cast<int32_t>((int64_t{scale.multiplier} << shift) / count),
          scale.shift + shift};
}

LogicalResult tflite::importMean(OperatorImporter &op) {
  const auto *options = op.getOptions<ReducerOptions>();
  if (!options)
    return failure();
  const GraphTensor &input = op.getInput(0);
  std::set<int64_t> axes;
  for (int64_t given : op.getInput(1).readIndices()) {
    FailureOr<int64_t> axis = op.resolveAxis(given);
    if (failed(axis))
      return failure();
    axes.insert(*axis);
  }
  FailureOr<FixedPointScale> scale =
      op.quantize(double{input.getScale()} / op.output.getScale());
  if (failed(scale))
    return failure();

  Value sum = op.builder.widen(op.getValue(0), input.getZeroPoint());
  SmallVector<int64_t> shape;
  int64_t count = 1;
  for (auto [axis, size] : llvm::enumerate(input.shape)) {
    if (!axes.contains(axis)) {
      shape.push_back(size);
      continue;
    }
    sum = tosa::ReduceSumOp::create(op.builder, sum, axis);
    count *= size;
    if (options->keep_dims())
      shape.push_back(1);
  }
  return op.finish(op.requantize(sum, divide(*scale, count)), shape);
}
