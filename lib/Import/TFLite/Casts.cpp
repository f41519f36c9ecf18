//===- Casts.cpp - Conversions between element types ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// It converts stored values, whatever their scales.
static LogicalResult importCast(OperatorImporter &op) {
  if (op.getInput(0).type == op.output.type)
    return op.finishAsReshape(op.getInput(0).shape);
  Term x = op.getNumber(0);
  Type type = op.getElementType();
  if (x.isFloat() && type.isInteger() && !type.isInteger(1)) {
    // TOSA rounds to the nearest integer, and C++ towards zero.
    Term below = x.floor(), above = x.apply<tosa::CeilOp>();
    x = (x < 0).select(above, below);
    if (op.output.isNarrow())
      x = x.toInt32();
  }
  return op.finishNumber(x);
}

/// The narrower type has one more axis, which lists the parts of an element
/// from the lowest.
static LogicalResult importBitcast(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0), &output = op.output;
  for (const GraphTensor *tensor : {&input, &output})
    if (!tensor->isNarrow() && tensor->type != ElementType::Int32)
      return op.emitLimit()
             << "tensor " << tensor->label << " is "
             << getElementTypeName(tensor->type)
             << ", but only the bits of integers of up to 32 bits can be read";
  int bits = std::min(input.getBits(), output.getBits());
  int64_t parts = std::max(input.getBits(), output.getBits()) / bits;
  std::vector<int64_t> shape = input.shape;
  Term x = op.getNumber(0);
  if (parts == 1)
    return op.finishNumber(x);
  if (bits == output.getBits()) {
    shape.push_back(1);
    return op.finishNumber(x.reshape(shape) >>
                           Term::getIota(op.builder, parts) * bits);
  }
  if (shape.empty() || shape.back() != parts)
    return op.emitError() << "the last axis of tensor " << input.label
                          << " must have the size " << parts;
  shape.pop_back();
  // The parts share no bits, so their sum cannot overflow.
  Term placed = (x & (1 << bits) - 1) << x.getPositions(-1) * bits;
  return op.finishNumber(placed.reduce(Combiner::Sum, -1).reshape(shape));
}

ArrayRef<OperatorRule> tflite::getCastRules() {
  using enum BuiltinOperator;
  using enum OperandKind;
  static const OperatorRule rules[] = {
      {BITCAST, {Integer}, importBitcast, Any},
      {CAST, {Data}, importCast, Any},
  };
  return rules;
}
