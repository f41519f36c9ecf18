//===- DataMovement.cpp - PAD, RESHAPE and SQUEEZE ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The amounts before and after each axis, which give the output's shape.
static FailureOr<SmallVector<int64_t>> getPaddings(OperatorImporter &op) {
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
  if (failed(op.checkOutputShape(shape)))
    return failure();
  return amounts;
}

LogicalResult tflite::importPad(OperatorImporter &op) {
  FailureOr<SmallVector<int64_t>> amounts = getPaddings(op);
  if (failed(amounts))
    return failure();
  if (op.hasInput(2) && llvm::product_of(op.getInput(2).shape) != 1)
    return op.emitError() << "the fill value " << op.getInput(2).label
                          << " has the shape "
                          << formatShape(op.getInput(2).shape)
                          << ", expected one element";
  Value value = op.getValue(0);
  Value padding = op.builder.shapeConstant(*amounts);
  Value fill = op.hasInput(2) ? op.getValue(2, 1)
                              : op.builder.zeroPoint(op.getElementType(),
                                                     op.output.getPadding());
  return op.finish(tosa::PadOp::create(
      op.builder, cast<ShapedType>(value.getType()).clone(op.output.shape),
      value, padding, fill));
}

LogicalResult tflite::importMirrorPad(OperatorImporter &op) {
  const auto *options = op.getOptions<MirrorPadOptions>();
  if (!options)
    return failure();
  FailureOr<SmallVector<int64_t>> amounts = getPaddings(op);
  if (failed(amounts))
    return failure();
  TosaBuilder &builder = op.builder;
  int64_t edge = options->mode() == MirrorPadMode::REFLECT ? 1 : 0;
  Value value = op.getValue(0);
  for (auto [axis, size] : llvm::enumerate(op.getInput(0).shape)) {
    int64_t before = (*amounts)[2 * axis], after = (*amounts)[2 * axis + 1];
    if (std::max(before, after) > size - edge)
      return op.emitError()
             << "axis " << axis << " of tensor " << op.getInput(0).label
             << " is too short to mirror " << std::max(before, after)
             << " elements";
    auto mirror = [&, axis = axis](int64_t start, int64_t count) -> Value {
      Value part = builder.sliceAxis(value, axis, start, count);
      return count == 1
                 ? part
                 : tosa::ReverseOp::create(builder, part.getType(), part, axis);
    };
    SmallVector<Value> parts;
    if (before)
      parts.push_back(mirror(edge, before));
    parts.push_back(value);
    if (after)
      parts.push_back(mirror(size - edge - after, after));
    value = builder.concatenate(parts, axis);
  }
  return op.finish(value);
}

/// The shape that a RESHAPE asks for, in which -1 stands for what is left.
static std::optional<SmallVector<int64_t>>
getRequestedShape(OperatorImporter &op) {
  if (op.hasInput(1) && op.getInput(1).getRank() == 1)
    return op.getInput(1).isConstant() ? op.getInput(1).readIndices()
                                       : llvm::to_vector(op.output.shape);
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
  return op.finishAsReshape(*shape);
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
  return op.finishAsReshape(shape);
}
