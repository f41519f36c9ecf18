//===- Reductions.cpp - Operations along one axis -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace carina::interpreter;
using namespace mlir;

/// Makes each element of the result from one line of the input along `axis`.
static LogicalResult reduce(const Evaluation &eval, unsigned axis,
                            bool keepAxis,
                            function_ref<int64_t(ArrayRef<int64_t>)> combine) {
  const Array &input = eval[0];
  if (failed(eval.checkRange("an axis", axis, 0, input.getRank() - 1)))
    return failure();
  Shape shape = input.shape, strides = getStrides(input.shape);
  shape[axis] = 1;
  Shape resultShape = shape;
  if (!keepAxis)
    resultShape.erase(resultShape.begin() + axis);
  if (failed(eval.checkResultShape(resultShape)))
    return failure();
  int64_t *next = eval.result.elements.data();
  forEachOffset(shape, strides, 0, [&](int64_t start) {
    *next++ = combine(readView(input, input.shape[axis], strides[axis], start));
  });
  return success();
}

/// The sum, or the first partial sum that overflows 32 bits.
static int64_t getSum(ArrayRef<int64_t> line) {
  int64_t sum = 0;
  for (int64_t value : line) {
    sum += value;
    if (!llvm::isInt<32>(sum))
      break;
  }
  return sum;
}

static int64_t getMax(ArrayRef<int64_t> line) {
  return *llvm::max_element(line);
}

static int64_t getMin(ArrayRef<int64_t> line) {
  return *llvm::min_element(line);
}

static int64_t findMax(ArrayRef<int64_t> line) {
  return llvm::max_element(line) - line.begin();
}

Outcome carina::interpreter::evaluateReduction(const Evaluation &eval) {
  using namespace tosa;
  auto with = [&](int64_t (*combine)(ArrayRef<int64_t>)) {
    return [&eval, combine](auto op) {
      return reduce(eval, op.getAxis(), !isa<ArgMaxOp>(eval.op), combine);
    };
  };
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case<ArgMaxOp>(with(findMax))
      .Case<ReduceMaxOp, ReduceAnyOp>(with(getMax))
      .Case<ReduceMinOp, ReduceAllOp>(with(getMin))
      .Case<ReduceSumOp>(with(getSum))
      .Default([](Operation *) { return std::nullopt; });
}
