//===- Reductions.cpp - Reductions and pooling ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Converter.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace carina::clgpu;
using Kind = arith::AtomicRMWKind;

static bool isInteger(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger();
}

template <typename OpTy>
static Kind getExtremum(OpTy op, bool isMax) {
  if (isInteger(op.getInput()))
    return isMax ? Kind::maxs : Kind::mins;
  if (op.getNanMode() == tosa::NanPropagationMode::IGNORE)
    return isMax ? Kind::maxnumf : Kind::minnumf;
  return isMax ? Kind::maximumf : Kind::minimumf;
}

template <typename OpTy>
static Value reduceAxis(Converter &converter, OpTy op, Kind kind) {
  int64_t axis = op.getAxis();
  RankedTensorType input = getTensorType(op.getInput());
  if (input.getRank() == 0)
    return converter.lookUp(op.getInput());
  return converter.reduce(converter.getResultType(), kind,
                          input.getDimSize(axis), [&](Coordinates at) {
                            AffineExpr step = at.pop_back_val();
                            at[axis] = step;
                            return converter.element(op.getInput(), at);
                          });
}

/// The first position of the maximum, which is found beforehand.
static Value convertArgMax(Converter &converter, tosa::ArgMaxOp argMax) {
  RankedTensorType type = converter.getResultType();
  RankedTensorType input = getTensorType(argMax.getInput());
  int64_t axis = argMax.getAxis(), size = input.getDimSize(axis);
  auto getCandidate = [&](Coordinates at) {
    AffineExpr step = at.pop_back_val();
    at.insert(at.begin() + axis, step);
    return converter.element(argMax.getInput(), at);
  };
  Kind kind = getExtremum(argMax, /*isMax=*/true);
  Value maximum = converter.reduce(type.clone(getComputeType(input)), kind,
                                   size, getCandidate);
  return converter.reduce(
      type, Kind::mins, size,
      [&](const Coordinates &at) {
        Number candidate = getCandidate(at);
        Number position = converter.index(at.back());
        Number best = converter.read(maximum, ArrayRef(at).drop_back());
        Number result = select(isEqual(candidate, best), position, size);
        if (kind != Kind::maximumf)
          return result;
        return select(isEqual(candidate, candidate), result, position);
      },
      // Nothing matches if all are NaN and those are ignored.
      [&](Number first, const Coordinates &) {
        return select(first < size, first, 0);
      });
}

/// The input's coordinates for a result's coordinates and a tap of the window.
template <typename OpTy>
static Coordinates getTap(OpTy pool, const Coordinates &at) {
  return {at[0], at[1] * pool.getStride()[0] + at[4] - pool.getPad()[0],
          at[2] * pool.getStride()[1] + at[5] - pool.getPad()[2], at[3]};
}

static Value convertMaxPool(Converter &converter, tosa::MaxPool2dOp pool) {
  Kind kind = getExtremum(pool, /*isMax=*/true);
  RankedTensorType type = converter.getResultType();
  return converter.reduce(
      type, kind, pool.getKernel(), [&](const Coordinates &at) {
        Value lowest = arith::getIdentityValue(kind, getComputeType(type),
                                               converter, converter.getLoc());
        return converter.readOr(converter.lookUp(pool.getInput()),
                                getTap(pool, at), {converter, lowest});
      });
}

/// How many elements of the input each window has, row by row.
static SmallVector<int64_t> countTaps(tosa::AvgPool2dOp pool) {
  ArrayRef<int64_t> input = getTensorType(pool.getInput()).getShape();
  ArrayRef<int64_t> output = getTensorType(pool).getShape();
  auto count = [&](int64_t axis, int64_t position) {
    int64_t first = position * pool.getStride()[axis] - pool.getPad()[2 * axis];
    int64_t end = std::min(first + pool.getKernel()[axis], input[axis + 1]);
    return std::max<int64_t>(end - std::max<int64_t>(first, 0), 1);
  };
  SmallVector<int64_t> counts;
  for (int64_t y : llvm::seq(output[1]))
    for (int64_t x : llvm::seq(output[2]))
      counts.push_back(count(0, y) * count(1, x));
  return counts;
}

static Value convertAvgPool(Converter &converter, tosa::AvgPool2dOp pool) {
  // The reciprocal of each count. For integers, TOSA's `reciprocal_scale`.
  SmallVector<int32_t> multipliers, shifts;
  SmallVector<float> reciprocals;
  for (int64_t count : countTaps(pool)) {
    auto bits = static_cast<int32_t>(llvm::Log2_64_Ceil(count));
    multipliers.push_back(
        static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count));
    shifts.push_back(30 + bits);
    reciprocals.push_back(1 / static_cast<float>(count));
  }
  bool isFloat = !isInteger(pool.getInput());
  Type i32 = converter.getI32Type();
  Value factors =
      isFloat ? converter.table<float>(converter.getF32Type(), reciprocals)
              : converter.table<int32_t>(i32, multipliers);
  Value shiftTable = converter.table<int32_t>(i32, shifts);

  RankedTensorType type = converter.getResultType();
  return converter.reduce(
      type, isFloat ? Kind::addf : Kind::addi, pool.getKernel(),
      [&](const Coordinates &at) {
        Number zero = converter.scalar(pool.getInputZp());
        return converter.readOr(converter.lookUp(pool.getInput()),
                                getTap(pool, at), zero) -
               zero;
      },
      [&](Number sum, const Coordinates &at) {
        AffineExpr window = at[1] * type.getDimSize(2) + at[2];
        Number factor = converter.read(factors, window);
        if (isFloat)
          return sum * factor;
        sum = converter.scale(sum, factor, converter.read(shiftTable, window));
        return converter.saturate(sum + converter.scalar(pool.getOutputZp()));
      });
}

FailureOr<Value> Converter::convertReduction() {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tosa::ArgMaxOp argMax) { return convertArgMax(*this, argMax); })
      .Case([&](tosa::AvgPool2dOp pool) { return convertAvgPool(*this, pool); })
      .Case([&](tosa::MaxPool2dOp pool) { return convertMaxPool(*this, pool); })
      .Case([&](tosa::ReduceAllOp all) {
        return reduceAxis(*this, all, Kind::mins);
      })
      .Case([&](tosa::ReduceAnyOp any) {
        return reduceAxis(*this, any, Kind::maxs);
      })
      .Case([&](tosa::ReduceMaxOp maximum) {
        return reduceAxis(*this, maximum, getExtremum(maximum, true));
      })
      .Case([&](tosa::ReduceMinOp minimum) {
        return reduceAxis(*this, minimum, getExtremum(minimum, false));
      })
      .Case([&](tosa::ReduceProductOp product) {
        return reduceAxis(*this, product,
                          isInteger(product) ? Kind::muli : Kind::mulf);
      })
      .Case([&](tosa::ReduceSumOp sum) {
        return reduceAxis(*this, sum, isInteger(sum) ? Kind::addi : Kind::addf);
      })
      .Default(Value());
}
