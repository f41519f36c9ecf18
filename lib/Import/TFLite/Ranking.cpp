//===- Ranking.cpp - The largest values, in order -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// So many are found faster one by one than by comparing all pairs.
constexpr int64_t kFewValues = 16;

Term tflite::findFirst(Term mask, int64_t axis) {
  return mask.select(mask.getPositions(axis), mask.getSize(axis))
      .reduce(Combiner::Min, axis);
}

Term tflite::findBest(Term values, Term isCandidate) {
  Term least = values.isFloat() ? values.getConstant(-INFINITY)
                                : values.reduce(Combiner::Min, -1);
  Term best = isCandidate.select(values, least).reduce(Combiner::Max, -1);
  return findFirst(isCandidate & values.equals(best), -1);
}

/// Counts for each value the ones that come before it.
static Term rankByPairs(TosaBuilder &builder, Term rows, int64_t count) {
  int64_t height = rows.getSize(0), width = rows.getSize(1);
  Term own = rows.reshape({height, width, 1}),
       other = rows.reshape({height, 1, width});
  Term positions = other.getPositions(2);
  Term isEarlier = positions < own.getPositions(1), isAtLeast = other >= own;
  Term ranks = isEarlier.select(isAtLeast, other > own)
                   .toInt32()
                   .reduce(Combiner::Sum, 2)
                   .reshape({height, 1, width});
  return findFirst(
             ranks.equals(Term::getIota(builder, count).reshape({count, 1})), 2)
      .reshape({height, count});
}

static bool comparesPairs(int64_t height, int64_t width, int64_t count) {
  return count > kFewValues && height * width * width <= kMaxIntermediate / 8;
}

Term tflite::findLargest(TosaBuilder &builder, Term rows, int64_t count) {
  // NaN comes last.
  if (rows.isFloat())
    rows = rows.equals(rows).select(rows, -INFINITY);
  if (comparesPairs(rows.getSize(0), rows.getSize(1), count))
    return rankByPairs(builder, rows, count);
  SmallVector<Term> found = {
      findFirst(rows.equals(rows.reduce(Combiner::Max, 1)), 1)};
  Term positions = rows.getPositions(1);
  while (std::ssize(found) < count) {
    Term last = rows.take(1, found.back(), /*batchAxes=*/1);
    Term isLater = positions > found.back(), isAtMost = rows <= last;
    found.push_back(findBest(rows, isLater.select(isAtMost, rows < last)));
  }
  return Term::concatenate(found, 1);
}

LogicalResult tflite::importTopK(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  auto given = op.getIndices(1, 1);
  bool isShort = op.outputs.back()->type == ElementType::Int16;
  if (failed(given) || failed(op.resolveAxis(-1)) ||
      failed(op.checkOutputTypes(
          {input.type, isShort ? ElementType::Int16 : ElementType::Int32})))
    return failure();
  std::vector<int64_t> shape = input.shape;
  int64_t count = given->front(), width = std::exchange(shape.back(), count);
  int64_t height = llvm::product_of(input.shape) / width;
  if (count < 1 || count > width)
    return op.emitError() << "it cannot take " << count << " of " << width
                          << " values";
  if (count > kMaxSelections && !comparesPairs(height, width, count))
    return op.emitLimit() << "it takes " << count << " of " << width
                          << " values, but of so many at most "
                          << kMaxSelections << " are allowed";
  Term indices =
      findLargest(op.builder, op.getNumber(0).reshape({height, width}), count);
  Term values =
      op.getTerm(0).reshape({height, width}).take(1, indices, /*batchAxes=*/1);
  return op.finishAll(
      {values.reshape(shape),
       indices.convert(op.builder.getIntegerType(isShort ? 16 : 32))
           .reshape(shape)});
}
