//===- Operators.cpp - What all operators share ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Overflow.h"

#include "mlir/Dialect/Traits.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

InFlightDiagnostic OperatorImporter::emitError() {
  return mlir::emitError(fileLoc) << description << ": ";
}

void OperatorImporter::reorderInputs(ArrayRef<size_t> order) {
  inputs = llvm::map_to_vector(order, [&](size_t old) { return inputs[old]; });
}

Value OperatorImporter::getValueOfRank(size_t index, int64_t rank) {
  SmallVector<int64_t> shape(rank - getInput(index).getRank(), 1);
  llvm::append_range(shape, getInput(index).shape);
  return getValue(index, shape);
}

Term OperatorImporter::getNumber(size_t index, int64_t rank) {
  const GraphTensor &input = getInput(index);
  Term stored(builder, getValueOfRank(index, std::max(rank, input.getRank())));
  if (input.isUnsigned())
    return {builder, builder.widen(stored, INT8_MIN)};
  return input.isNarrow() ? stored.toInt32() : stored;
}

Term OperatorImporter::getPositions(size_t index) {
  const GraphTensor &input = getInput(index);
  if (input.type != ElementType::Int64)
    return getNumber(index);
  if (!input.isConstant())
    return getTerm(index).atLeast(INT32_MIN).atMost(INT32_MAX).toInt32();
  SmallVector<int32_t> values;
  for (int64_t value : input.readIndices())
    values.push_back(int32_t(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)));
  return {builder, builder.constant<int32_t>(input.shape, values)};
}

FailureOr<int64_t> OperatorImporter::getAxis(size_t index, int64_t addedAxes) {
  FailureOr<SmallVector<int64_t>> given = getIndices(index, 1);
  if (failed(given))
    return failure();
  return resolveAxis(given->front(), addedAxes);
}

FailureOr<SmallVector<int64_t>> OperatorImporter::getIndices(size_t index,
                                                             int64_t count) {
  SmallVector<int64_t> indices = getInput(index).readIndices();
  if (std::ssize(indices) != count)
    return emitError() << "tensor " << getInput(index).label << " has "
                       << indices.size() << " elements, expected " << count;
  for (int64_t value : indices)
    if (!llvm::isInt<32>(value))
      return emitError() << "tensor " << getInput(index).label << " holds "
                         << value << ", which does not fit in 32 bits";
  return indices;
}

LogicalResult OperatorImporter::checkBroadcast() {
  SmallVector<int64_t> shape, unused;
  for (auto [position, rhs] : llvm::enumerate(inputs)) {
    for (const GraphTensor *lhs : ArrayRef(inputs).take_front(position))
      if (!OpTrait::util::getBroadcastedShape(lhs->shape, rhs->shape, unused))
        return emitError() << "tensor " << lhs->label << " of shape "
                           << formatShape(lhs->shape) << " and tensor "
                           << rhs->label << " of shape "
                           << formatShape(rhs->shape)
                           << " cannot be broadcast together";
    OpTrait::util::getBroadcastedShape(SmallVector<int64_t>(shape), rhs->shape,
                                       shape);
  }
  return checkOutputShape(shape);
}

LogicalResult OperatorImporter::checkRank(size_t index, int64_t rank) {
  const GraphTensor &input = getInput(index);
  if (input.getRank() == rank)
    return success();
  return emitError() << "tensor " << input.label << " has the shape "
                     << formatShape(input.shape) << ", expected " << rank
                     << " dimensions";
}

static LogicalResult checkDeclaredShape(OperatorImporter &op,
                                        const GraphTensor &output,
                                        ArrayRef<int64_t> shape) {
  if (shape == ArrayRef(output.shape))
    return success();
  if (!isValidShape(output.type, shape))
    return op.emitError() << "the result has the shape " << formatShape(shape)
                          << ", which is empty or takes 2 GiB or more";
  return op.emitError() << "the result has the shape " << formatShape(shape)
                        << ", but tensor " << output.label << " is declared as "
                        << formatShape(output.shape);
}

LogicalResult OperatorImporter::checkOutputShape(ArrayRef<int64_t> shape) {
  return checkDeclaredShape(*this, output, shape);
}

LogicalResult OperatorImporter::checkOutputTypes(ArrayRef<ElementType> types) {
  if (outputs.size() != types.size())
    return emitError() << "it has " << outputs.size() << " outputs, expected "
                       << types.size();
  for (auto [tensor, type] : llvm::zip_equal(outputs, types))
    if (tensor->type != type)
      return emitLimit() << "tensor " << tensor->label << " is "
                         << getElementTypeName(tensor->type) << ", expected "
                         << getElementTypeName(type);
  return success();
}

LogicalResult OperatorImporter::checkIntermediate(ArrayRef<int64_t> shape) {
  if (isValidShape(ElementType::Int8, shape) &&
      llvm::product_of(shape) <= kMaxIntermediate)
    return success();
  return emitLimit() << "it needs a tensor of shape " << formatShape(shape)
                     << ", but at most " << kMaxIntermediate
                     << " elements are allowed";
}

FailureOr<int64_t> OperatorImporter::resolveAxis(int64_t axis,
                                                 int64_t addedAxes) {
  const GraphTensor &input = getInput(0);
  int64_t rank = input.getRank() + addedAxes;
  if (axis < -rank || axis >= rank)
    return emitError() << "tensor " << input.label << " of shape "
                       << formatShape(input.shape) << " has no axis " << axis;
  return axis < 0 ? axis + rank : axis;
}

FailureOr<FixedPointScale> OperatorImporter::quantize(double scale) {
  if (std::optional<FixedPointScale> result = quantizeScale(scale))
    return *result;
  return emitLimit() << "the scales of its inputs and of tensor "
                     << output.label << " call for a factor of " << scale
                     << ", which is 2^29 or more";
}

Value OperatorImporter::requantize(Value value,
                                   ArrayRef<FixedPointScale> scales,
                                   int64_t inputZp) {
  return rescaleWrapping(builder, value, getElementType(), scales, inputZp,
                         output.getZeroPoint());
}

std::optional<std::pair<float, float>>
tflite::getActivationRange(ActivationFunctionType activation) {
  switch (activation) {
  case ActivationFunctionType::NONE:
    return {{-INFINITY, INFINITY}};
  case ActivationFunctionType::RELU:
    return {{0, INFINITY}};
  case ActivationFunctionType::RELU6:
    return {{0, 6}};
  case ActivationFunctionType::RELU_N1_TO_1:
    return {{-1, 1}};
  default:
    return std::nullopt;
  }
}

FailureOr<Value> OperatorImporter::activate(Value value,
                                            ActivationFunctionType activation) {
  if (activation == ActivationFunctionType::NONE)
    return value;
  auto range = getActivationRange(activation);
  if (!range) {
    StringRef name = EnumNameActivationFunctionType(activation);
    return (name.empty() ? emitError() : emitLimit())
           << "the fused activation "
           << (name.empty() ? Twine(int(activation)) : Twine(name))
           << " is not supported";
  }
  return clampToReal(value, range->first, range->second);
}

Value OperatorImporter::clampToReal(Value value, float min, float max) {
  if (!isQuantized())
    return builder.clampFloat(value, min, max);
  return builder.clamp(value,
                       output.encode(std::round(min / output.getScale())),
                       output.encode(std::round(max / output.getScale())));
}

LogicalResult OperatorImporter::finish(Value value, ArrayRef<int64_t> shape,
                                       ActivationFunctionType activation) {
  if (failed(checkOutputShape(shape)))
    return failure();
  FailureOr<Value> activated = activate(value, activation);
  if (failed(activated))
    return failure();
  graph.setSignedValue(output, builder.reshape(*activated, shape));
  return success();
}

LogicalResult OperatorImporter::finishNumber(Term numbers) {
  if (failed(checkOutputShape(numbers.getShape())))
    return failure();
  output.value = numbers.convert(getElementType());
  return success();
}

LogicalResult OperatorImporter::finishAsReshape(ArrayRef<int64_t> shape) {
  if (failed(checkOutputShape(shape)))
    return failure();
  output.data = getInput(0).data;
  output.buffer = getInput(0).buffer;
  if (!output.isConstant())
    graph.setSignedValue(output, getValue(0, shape));
  return success();
}

LogicalResult OperatorImporter::finishAll(ValueRange values) {
  for (auto [tensor, value] : llvm::zip_equal(outputs, values)) {
    if (failed(checkDeclaredShape(*this, *tensor, getShape(value))))
      return failure();
    graph.setSignedValue(*tensor, value);
  }
  return success();
}
