//===- DataMovement.cpp - Constants, views and copies ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace carina::interpreter;
using namespace mlir;

static LogicalResult readConstant(const Evaluation &eval, Attribute value) {
  auto elements = dyn_cast<ElementsAttr>(value);
  // The shape of a scalar is written with one element that does not count.
  if (eval.result.elements.empty() ||
      (elements && succeeded(eval.result.read(elements))))
    return success();
  return eval.op->emitOpError()
         << "has data that is missing, of the wrong size, or not dense";
}

static LogicalResult copy(const Evaluation &eval) {
  if (eval[0].elements.size() != eval.result.elements.size())
    return eval.op->emitOpError() << "changes the number of elements";
  eval.result.elements = eval[0].elements;
  return success();
}

static int64_t getOffset(ArrayRef<int64_t> index, ArrayRef<int64_t> strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(),
                            int64_t{0});
}

/// Copies `source` into the box of `target` whose corner is `start`.
static void insert(const Array &source, Array &target,
                   ArrayRef<int64_t> start) {
  Shape strides = computeStrides(target.shape);
  const int64_t *next = source.elements.data();
  forEachOffset(source.shape, strides, getOffset(start, strides),
                [&](int64_t at) { target.elements[at] = *next++; });
}

static LogicalResult slice(const Evaluation &eval) {
  const Array &input = eval[0];
  ArrayRef<int64_t> start = eval[1].elements, size = eval[2].elements;
  if (failed(eval.checkResultShape(size)))
    return failure();
  Shape strides = computeStrides(input.shape);
  eval.result.elements =
      readView(input, size, strides, getOffset(start, strides));
  return success();
}

static LogicalResult pad(const Evaluation &eval) {
  ArrayRef<int64_t> amounts = eval[1].elements;
  Shape start, shape;
  for (auto [axis, size] : llvm::enumerate(eval[0].shape)) {
    start.push_back(amounts[2 * axis]);
    shape.push_back(amounts[2 * axis] + size + amounts[2 * axis + 1]);
  }
  if (failed(eval.checkResultShape(shape)))
    return failure();
  llvm::fill(eval.result.elements, eval.getScalar(2));
  insert(eval[0], eval.result, start);
  return success();
}

static LogicalResult joinInputs(const Evaluation &eval, unsigned axis) {
  Shape shape = eval[0].shape;
  shape[axis] = 0;
  for (const Array *input : eval.operands)
    shape[axis] += input->shape[axis];
  if (failed(eval.checkResultShape(shape)))
    return failure();
  Shape start(shape.size(), 0);
  for (const Array *input : eval.operands) {
    insert(*input, eval.result, start);
    start[axis] += input->shape[axis];
  }
  return success();
}

static LogicalResult transpose(const Evaluation &eval,
                               ArrayRef<int32_t> permutation) {
  Shape inputStrides = computeStrides(eval[0].shape), strides;
  for (int32_t axis : permutation)
    strides.push_back(inputStrides[axis]);
  eval.result.elements = readView(eval[0], eval.result.shape, strides, 0);
  return success();
}

static LogicalResult reverse(const Evaluation &eval, unsigned axis) {
  const Array &input = eval[0];
  if (failed(eval.checkResultShape(input.shape)))
    return failure();
  Shape strides = computeStrides(input.shape);
  int64_t last = (input.shape[axis] - 1) * strides[axis];
  strides[axis] *= -1;
  eval.result.elements = readView(input, input.shape, strides, last);
  return success();
}

static LogicalResult tile(const Evaluation &eval) {
  const Array &input = eval[0];
  // Each axis becomes two, of which the outer one does not move.
  Shape shape, viewShape, viewStrides;
  for (auto [multiple, size, stride] : llvm::zip_equal(
           eval[1].elements, input.shape, computeStrides(input.shape))) {
    shape.push_back(multiple * size);
    viewShape.append({multiple, size});
    viewStrides.append({0, stride});
  }
  if (failed(eval.checkResultShape(shape)))
    return failure();
  eval.result.elements = readView(input, viewShape, viewStrides, 0);
  return success();
}

static LogicalResult select(const Evaluation &eval) {
  auto operands = eval.broadcast(3);
  if (failed(operands))
    return failure();
  for (auto [result, condition, ifTrue, ifFalse] :
       llvm::zip_equal(eval.result.elements, (*operands)[0], (*operands)[1],
                       (*operands)[2]))
    result = condition ? ifTrue : ifFalse;
  return success();
}

static LogicalResult gather(const Evaluation &eval) {
  const Array &values = eval[0], &indices = eval[1];
  int64_t entries = values.shape[1], depth = values.shape[2];
  int64_t *next = eval.result.elements.data();
  for (auto [position, index] : llvm::enumerate(indices.elements)) {
    int64_t batch = position / indices.shape[1];
    next = std::copy_n(&values.elements[(batch * entries + index) * depth],
                       depth, next);
  }
  return success();
}

static LogicalResult scatter(const Evaluation &eval) {
  const Array &values = eval[0], &indices = eval[1], &updates = eval[2];
  int64_t batches = values.shape[0], entries = values.shape[1],
          depth = values.shape[2], count = indices.shape[1];
  if (failed(eval.checkResultShape(values.shape)) ||
      failed(eval.checkShape("list of indices", indices.shape,
                             {batches, count})) ||
      failed(eval.checkShape("list of updates", updates.shape,
                             {batches, count, depth})))
    return failure();
  eval.result.elements = values.elements;
  llvm::BitVector isWritten(batches * entries);
  for (auto [position, index] : llvm::enumerate(indices.elements)) {
    int64_t row = position / count * entries + index;
    if (isWritten[row])
      return eval.op->emitOpError() << "writes index " << index << " twice";
    isWritten.set(row);
    std::copy_n(&updates.elements[position * depth], depth,
                &eval.result.elements[row * depth]);
  }
  return success();
}

Outcome carina::interpreter::evaluateDataMovement(const Evaluation &eval) {
  using namespace tosa;
  return TypeSwitch<Operation *, Outcome>(eval.op)
      .Case<ConstOp, ConstShapeOp>(
          [&](auto op) { return readConstant(eval, op.getValues()); })
      .Case([&](arith::ConstantOp op) {
        return readConstant(eval, op.getValue());
      })
      .Case<IdentityOp, ReshapeOp>([&](auto) { return copy(eval); })
      .Case([&](ConcatOp op) { return joinInputs(eval, op.getAxis()); })
      .Case([&](GatherOp) { return gather(eval); })
      .Case([&](PadOp) { return pad(eval); })
      .Case([&](ReverseOp op) { return reverse(eval, op.getAxis()); })
      .Case([&](ScatterOp) { return scatter(eval); })
      .Case([&](SelectOp) { return select(eval); })
      .Case([&](SliceOp) { return slice(eval); })
      .Case([&](TileOp) { return tile(eval); })
      .Case([&](TransposeOp op) { return transpose(eval, op.getPerms()); })
      .Default([](Operation *) { return std::nullopt; });
}
