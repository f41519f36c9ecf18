//===- Logic.cpp - Comparisons, and what reads their results --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Overflow.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// An operand as the reference compares it. It turns quantised 8-bit values
/// into real numbers with 8 fraction bits, and so may find close ones equal.
static FailureOr<Term> getComparable(OperatorImporter &op, size_t index) {
  const GraphTensor &input = op.getInput(index);
  if (!input.isNarrow() || input.scales.empty() || input.getBits() == 16)
    return op.getNumber(index);
  FailureOr<FixedPointScale> scale = op.quantize(input.getScale());
  if (failed(scale))
    return failure();
  TosaBuilder &builder = op.builder;
  Value steps = builder.widen(op.getValue(index), input.getZeroPoint(), 8);
  return Term(builder,
              rescaleWrapping(builder, steps, builder.getI32Type(), *scale));
}

template <Term (*compare)(Term, Term)>
static LogicalResult importComparison(OperatorImporter &op) {
  if (failed(op.checkBroadcast()))
    return failure();
  const GraphTensor &first = op.getInput(0), &second = op.getInput(1);
  if (first.isNarrow() &&
      (first.scales.size() > 1 || first.scales.size() != second.scales.size() ||
       (first.getBits() == 16 && !first.isQuantizedLike(second))))
    return op.emitLimit() << "tensors " << first.label << " and "
                          << second.label << " must have the same one scale";
  FailureOr<Term> lhs = getComparable(op, 0);
  FailureOr<Term> rhs = failed(lhs) ? lhs : getComparable(op, 1);
  return failed(rhs) ? failure() : op.finish(compare(*lhs, *rhs));
}

static Term isEqual(Term lhs, Term rhs) { return lhs.equals(rhs); }
static Term isUnequal(Term lhs, Term rhs) { return !lhs.equals(rhs); }
static Term isGreater(Term lhs, Term rhs) { return lhs > rhs; }
static Term isAtLeast(Term lhs, Term rhs) { return lhs >= rhs; }
static Term isLess(Term lhs, Term rhs) { return lhs < rhs; }
static Term isAtMost(Term lhs, Term rhs) { return lhs <= rhs; }

static LogicalResult importNot(OperatorImporter &op) {
  return op.finish(!op.getTerm(0));
}

/// The condition of the old SELECT may also choose along the first axis.
template <bool isOld>
static LogicalResult importSelect(OperatorImporter &op) {
  Term condition = op.getTerm(0);
  if (isOld && condition.getRank() == 1 && op.output.getRank() > 1 &&
      condition.getSize(0) == op.output.shape[0]) {
    SmallVector<int64_t> shape(op.output.getRank(), 1);
    shape[0] = condition.getSize(0);
    condition = condition.reshape(shape);
    op.reorderInputs({1, 1, 2});
  }
  if (failed(op.checkBroadcast()))
    return failure();
  Term ifTrue = op.getTerm(1);
  return op.finish(condition.select(ifTrue, op.getTerm(2)));
}

/// Counts the boundaries that a value has reached.
static LogicalResult importBucketize(OperatorImporter &op) {
  const auto *options = op.getOptions<BucketizeOptions>();
  if (!options || failed(op.checkOutputTypes(ElementType::Int32)))
    return failure();
  std::vector<float> boundaries = toVector<float>(options->boundaries());
  int64_t count = std::ssize(boundaries);
  int64_t elements = llvm::product_of(op.getInput(0).shape);
  if (count == 0)
    return op.emitLimit() << "it has no boundaries";
  if (failed(op.checkIntermediate({elements, count})))
    return failure();
  Term x = op.getNumber(0).toFloat().reshape({elements, 1});
  Term isBelow = x < Term(op.builder, op.builder.floats(count, boundaries));
  return op.finish((!isBelow).toInt32().reduce(Combiner::Sum, 1),
                   op.getInput(0).shape);
}

ArrayRef<OperatorRule> tflite::getLogicRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BUCKETIZE, {Number}, importBucketize, Any},
      {EQUAL, {Data, Data}, importComparison<isEqual>, Mask},
      {GREATER, {Number, Number}, importComparison<isGreater>, Mask},
      {GREATER_EQUAL, {Number, Number}, importComparison<isAtLeast>, Mask},
      {LESS, {Number, Number}, importComparison<isLess>, Mask},
      {LESS_EQUAL, {Number, Number}, importComparison<isAtMost>, Mask},
      {LOGICAL_AND, {Mask, Mask}, importCombination<Combiner::Min>, Mask},
      {LOGICAL_NOT, {Mask}, importNot, Mask},
      {LOGICAL_OR, {Mask, Mask}, importCombination<Combiner::Max>, Mask},
      {NOT_EQUAL, {Data, Data}, importComparison<isUnequal>, Mask},
      {SELECT, {Mask, Data, Data}, importSelect<true>, Data},
      {SELECT_V2, {Mask, Data, Data}, importSelect<false>, Data},
  };
  return rules;
}
