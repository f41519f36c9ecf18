//===- Fills.cpp - Operators that spread values over a shape --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// Repeats input 0 to the shape that input 1 holds.
static LogicalResult importBroadcastTo(OperatorImporter &op) {
  auto shape = op.getIndices(1, op.output.getRank());
  if (failed(shape) || failed(op.checkOutputShape(*shape)))
    return failure();
  const GraphTensor &input = op.getInput(0);
  if (!llvm::equal(
          input.shape, ArrayRef(*shape).take_back(input.getRank()),
          [](int64_t from, int64_t to) { return from == 1 || from == to; }))
    return op.emitError() << "tensor " << input.label << " of shape "
                          << formatShape(input.shape)
                          << " cannot be broadcast to " << formatShape(*shape);
  return op.finish(op.getTerm(0).broadcast(*shape));
}

static LogicalResult importFill(OperatorImporter &op) {
  op.reorderInputs({1, 0});
  return importBroadcastTo(op);
}

/// The reference clears the bytes, whatever their zero point.
static int64_t getClearedValue(const GraphTensor &tensor) {
  return tensor.isUnsigned() ? INT8_MIN : 0;
}

static LogicalResult importZerosLike(OperatorImporter &op) {
  Value zeros = op.getTerm(0)
                    .getConstant(double(getClearedValue(op.output)))
                    .broadcast(op.getInput(0).shape);
  // A constant belongs to no operator, which then could not be left to the CPU.
  if (zeros.getDefiningOp<tosa::ConstOp>())
    zeros = tosa::IdentityOp::create(op.builder, zeros.getType(), zeros);
  return op.finish(zeros);
}

static LogicalResult importOneHot(OperatorImporter &op) {
  const auto *options = op.getOptions<OneHotOptions>();
  if (!options)
    return failure();
  FailureOr<int64_t> axis = op.resolveAxis(options->axis(), /*addedAxes=*/1);
  if (failed(axis))
    return failure();
  auto depth = op.getIndices(1, 1);
  if (failed(depth))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  shape.insert(shape.begin() + *axis, depth->front());
  if (failed(op.checkOutputShape(shape)))
    return failure();
  for (size_t index : {2, 3})
    if (llvm::product_of(op.getInput(index).shape) != 1)
      return op.emitError() << "tensor " << op.getInput(index).label
                            << " must have one element";
  int64_t outer = llvm::product_of(ArrayRef(shape).take_front(*axis));
  Term indices = op.getPositions(0);
  indices = indices.reshape({outer, 1, indices.getNumElements() / outer});
  Term isHot = indices.equals(
      Term::getIota(op.builder, depth->front()).reshape({depth->front(), 1}));
  Term on = op.getTerm(2).flatten();
  return op.finish(isHot.select(on, op.getTerm(3).flatten()), shape);
}

/// Matrices of `columns` columns with the rows of `diagonals` as diagonals, and
/// `other` elsewhere.
static Term placeDiagonals(OperatorImporter &op, Term diagonals, int64_t rows,
                           int64_t columns, const Term::Operand &other) {
  int64_t length = diagonals.getSize(-1);
  Term spread =
      diagonals.reshape({diagonals.getNumElements() / length, length, 1})
          .pad(1, 0, rows - length, 0);
  Term row = spread.getPositions(1);
  return row.equals(Term::getIota(op.builder, columns)).select(spread, other);
}

static LogicalResult importMatrixDiag(OperatorImporter &op) {
  if (failed(op.resolveAxis(-1)))
    return failure();
  std::vector<int64_t> shape = op.getInput(0).shape;
  int64_t size = shape.back();
  shape.push_back(size);
  if (failed(op.checkOutputShape(shape)))
    return failure();
  return op.finish(
      placeDiagonals(op, op.getTerm(0), size, size, getClearedValue(op.output)),
      shape);
}

static LogicalResult importMatrixSetDiag(OperatorImporter &op) {
  if (failed(op.resolveAxis(-2)))
    return failure();
  ArrayRef<int64_t> shape = op.getInput(0).shape;
  int64_t rows = shape.drop_back().back(), columns = shape.back();
  SmallVector<int64_t> expected(shape.drop_back());
  expected.back() = std::min(rows, columns);
  if (ArrayRef(op.getInput(1).shape) != ArrayRef(expected))
    return op.emitError() << "tensor " << op.getInput(1).label
                          << " must have the shape " << formatShape(expected);
  Term old = op.getTerm(0).reshape(
      {llvm::product_of(shape.drop_back(2)), rows, columns});
  return op.finish(placeDiagonals(op, op.getTerm(1), rows, columns, old),
                   shape);
}

ArrayRef<OperatorRule> tflite::getFillRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BROADCAST_TO, {Data, Indices}, importBroadcastTo},
      {FILL, {Indices, Data}, importFill},
      {MATRIX_DIAG, {Data}, importMatrixDiag},
      {MATRIX_SET_DIAG, {Data, Data}, importMatrixSetDiag},
      {ONE_HOT, {Positions, Indices, Data, Data}, importOneHot},
      {ZEROS_LIKE, {Data}, importZerosLike},
  };
  return rules;
}
