//===- DataMovement.cpp - PAD, RESHAPE and SQUEEZE ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

LogicalResult tflite::importPad(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0), &paddings = op.getInput(1);
  std::vector<int64_t> expected = {input.getRank(), 2};
  if (paddings.shape != expected)
    return op.emitError() << "the paddings " << paddings.label
                          << " have the shape " << formatShape(paddings.shape)
                          << ", expected " << formatShape(expected);
  SmallVector<int64_t> amounts = paddings.readIndices();
  std::vector<int64_t> shape = input.shape;
  for (auto [position, amount] : llvm::enumerate(amounts)) {
    if (amount < 0 || amount > INT32_MAX)
      return op.emitError() << "the paddings " << paddings.label << " hold "
                            << amount << ", which is no valid amount";
    shape[position / 2] += amount;
  }

  Value value = op.getValue(0);
  Value padding = op.builder.shapeConstant(amounts);
  Value fill = op.builder.scalar<int8_t>(op.output.getZeroPoint());
  return op.finish(
      tosa::PadOp::create(op.builder,
                          cast<ShapedType>(value.getType()).clone(shape), value,
                          padding, fill),
      shape);
}

/// The shape that a RESHAPE asks for, in which -1 stands for what is left.
static std::optional<SmallVector<int64_t>>
getRequestedShape(OperatorImporter &op) {
  if (op.hasInput(1) && op.getInput(1).getRank() == 1)
    return op.getInput(1).readIndices();
  const auto *options = op.findOptions<ReshapeOptions>();
  if (!options)
    return std::nullopt;
  auto shape = llvm::to_vector(toVector<int64_t>(options->new_shape()));
  // Old converters wrote the shape of a scalar as [0].
  if (shape == ArrayRef<int64_t>{0})
    shape.clear();
  return shape;
}

LogicalResult tflite::importReshape(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  if (llvm::product_of(input.shape) != llvm::product_of(op.output.shape))
    return op.emitError() << "tensor " << input.label << " of shape "
                          << formatShape(input.shape)
                          << " cannot be reshaped to "
                          << formatShape(op.output.shape);
  std::optional<SmallVector<int64_t>> shape = getRequestedShape(op);
  if (!shape)
    return op.emitError() << "it has neither a shape input nor ReshapeOptions";
  // As the element counts agree, the output has the only size that can fit.
  if (auto *open = llvm::find(*shape, -1);
      open != shape->end() && shape->size() == op.output.shape.size())
    *open = op.output.shape[open - shape->begin()];
  if (failed(op.checkOutputShape(*shape)))
    return failure();
  return op.finish(op.getValue(0, *shape), *shape);
}

LogicalResult tflite::importSqueeze(OperatorImporter &op) {
  const auto *options = op.getOptions<SqueezeOptions>();
  if (!options)
    return failure();
  const GraphTensor &input = op.getInput(0);
  SmallVector<int64_t> axes;
  for (int64_t given : toVector<int64_t>(options->squeeze_dims())) {
    FailureOr<int64_t> axis = op.resolveAxis(given);
    if (failed(axis))
      return failure();
    if (input.shape[*axis] != 1)
      return op.emitError()
             << "axis " << given << " of tensor " << input.label
             << " has the size " << input.shape[*axis] << ", expected 1";
    axes.push_back(*axis);
  }
  SmallVector<int64_t> shape;
  for (auto [axis, size] : llvm::enumerate(input.shape))
    if (axes.empty() ? size != 1 : !llvm::is_contained(axes, int64_t(axis)))
      shape.push_back(size);
  return op.finish(op.getValue(0, shape), shape);
}
