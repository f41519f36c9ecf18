//===- Reductions.cpp - Operations along one axis -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace carina::interpreter;
using namespace mlir;

/// Makes each element of the result from one line of the input along `axis`.
static LogicalResult reduce(const Evaluation &eval, unsigned axis,
                            bool keepAxis,
                            function_ref<int64_t(ArrayRef<int64_t>)> combine) {
  const Array &input = eval[0];
  Shape shape = input.shape, strides = computeStrides(input.shape);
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

static LogicalResult sumWide(const Evaluation &eval, unsigned axis) {
  bool overflows = false;
  LogicalResult result =
      reduce(eval, axis, /*keepAxis=*/true, [&](ArrayRef<int64_t> line) {
        int64_t sum = 0;
        for (int64_t value : line)
          overflows |= llvm::AddOverflow(sum, value, sum) != 0;
        return sum;
      });
  if (overflows)
    return eval.op->emitOpError() << "overflows 64 bits";
  return result;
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

/// Folds each line in double precision, and rounds once.
template <typename Function>
static LogicalResult fold(const Evaluation &eval, unsigned axis,
                          Function function) {
  return reduce(eval, axis, /*keepAxis=*/true, [&](ArrayRef<int64_t> line) {
    double result = eval[0].toReal(line.front());
    for (int64_t element : line.drop_front())
      result = function(result, eval[0].toReal(element));
    return eval.result.fromReal(result);
  });
}

static LogicalResult findFloatMax(const Evaluation &eval, tosa::ArgMaxOp op) {
  bool isNanLargest = op.getNanMode() == tosa::NanPropagationMode::PROPAGATE;
  auto isLess = [&](int64_t left, int64_t right) {
    double lhs = eval[0].toReal(left), rhs = eval[0].toReal(right);
    return std::isnan(lhs) == std::isnan(rhs) ? lhs < rhs
                                              : std::isnan(rhs) == isNanLargest;
  };
  return reduce(eval, op.getAxis(), /*keepAxis=*/false,
                [&](ArrayRef<int64_t> line) {
                  return llvm::max_element(line, isLess) - line.begin();
                });
}

static Outcome reduceFloats(const Evaluation &eval) {
  using namespace tosa;
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case([&](ArgMaxOp op) { return findFloatMax(eval, op); })
      .Case<ReduceMaxOp, ReduceMinOp>([&]<typename OpTy>(OpTy op) {
        return fold(eval, op.getAxis(),
                    [mode = op.getNanMode()](double lhs, double rhs) {
                      return getExtremum<std::is_same_v<OpTy, ReduceMaxOp>>(
                          lhs, rhs, mode);
                    });
      })
      .Case([&](ReduceProductOp op) {
        return fold(eval, op.getAxis(), std::multiplies());
      })
      .Case(
          [&](ReduceSumOp op) { return fold(eval, op.getAxis(), std::plus()); })
      .Default([](Operation *) { return std::nullopt; });
}

Outcome carina::interpreter::evaluateReduction(const Evaluation &eval) {
  using namespace tosa;
  if (eval.involvesFloats())
    return reduceFloats(eval);
  if (auto sum = dyn_cast<ReduceSumOp>(eval.op); sum && eval.result.bits == 64)
    return sumWide(eval, sum.getAxis());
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
