//===- Operators.cpp - What all operators share ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "carina/Support/Error.h"

#include <cmath>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

//===----------------------------------------------------------------------===//
// OperatorImporter
//===----------------------------------------------------------------------===//

InFlightDiagnostic OperatorImporter::emitError() {
  return mlir::emitError(fileLoc) << description << ": ";
}

LogicalResult OperatorImporter::checkRank(size_t index, int64_t rank) {
  const GraphTensor &input = getInput(index);
  if (input.getRank() == rank)
    return success();
  return emitError() << "tensor " << input.label << " has the shape "
                     << formatShape(input.shape) << ", expected " << rank
                     << " dimensions";
}

LogicalResult OperatorImporter::checkOutputShape(ArrayRef<int64_t> shape) {
  if (shape == ArrayRef(output.shape))
    return success();
  return emitError() << "the result has the shape " << formatShape(shape)
                     << ", but tensor " << output.label << " is declared as "
                     << formatShape(output.shape);
}

FailureOr<int64_t> OperatorImporter::resolveAxis(int64_t axis) {
  const GraphTensor &input = getInput(0);
  if (axis < -input.getRank() || axis >= input.getRank())
    return emitError() << "tensor " << input.label << " of shape "
                       << formatShape(input.shape) << " has no axis " << axis;
  return axis < 0 ? axis + input.getRank() : axis;
}

FailureOr<FixedPointScale> OperatorImporter::quantize(double scale) {
  if (std::optional<FixedPointScale> result = quantizeScale(scale))
    return *result;
  return emitError() << "the scales of its inputs and of tensor "
                     << output.label << " call for a factor of " << scale
                     << ", which is 2^29 or more";
}

Value OperatorImporter::requantize(Value value,
                                   ArrayRef<FixedPointScale> scales,
                                   int64_t inputZp) {
  return builder.rescale(value, graph.getType(output).getElementType(), scales,
                         inputZp, output.getZeroPoint());
}

/// The real numbers that an activation lets through, if it is only a clamp.
static std::optional<std::pair<float, float>>
getRange(ActivationFunctionType activation) {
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

LogicalResult OperatorImporter::finish(Value value, ArrayRef<int64_t> shape,
                                       ActivationFunctionType activation) {
  if (failed(checkOutputShape(shape)))
    return failure();
  auto range = getRange(activation);
  if (!range) {
    StringRef name = EnumNameActivationFunctionType(activation);
    return emitError() << "the fused activation "
                       << (name.empty() ? Twine(int(activation)) : Twine(name))
                       << " is not supported";
  }
  auto quantizeBound = [&](float bound) {
    float steps = std::round(bound / output.getScale());
    return static_cast<int64_t>(
        std::clamp<float>(steps + output.getZeroPoint(), INT8_MIN, INT8_MAX));
  };
  value = builder.clamp(value, quantizeBound(range->first),
                        quantizeBound(range->second));
  output.value = builder.reshape(value, shape);
  return success();
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

static bool isOptional(OperandKind kind) {
  return kind == OperandKind::Bias || kind == OperandKind::OptionalIndices;
}

static Error checkType(const GraphTensor &tensor, ElementType expected) {
  if (tensor.type == expected)
    return Error::success();
  return makeError(
      "tensor {0} is {1}, expected {2}{3}", tensor.label,
      getElementTypeName(tensor.type), getElementTypeName(expected),
      tensor.type == ElementType::Float32 ? "; quantise the whole model to int8"
                                          : "");
}

static Error checkActivation(const GraphTensor &tensor) {
  if (Error error = checkType(tensor, ElementType::Int8))
    return error;
  if (tensor.scales.size() != 1)
    return makeError("tensor {0} has {1} scales, expected 1", tensor.label,
                     tensor.scales.size());
  if (tensor.getScale() == 0)
    return makeError("tensor {0} has the scale 0, expected a positive number",
                     tensor.label);
  return Error::success();
}

static Error checkWeights(const GraphTensor &tensor) {
  if (Error error = checkType(tensor, ElementType::Int8))
    return error;
  if (tensor.scales.empty())
    return makeError("the weights {0} have no scale", tensor.label);
  for (int64_t zeroPoint : tensor.zeroPoints)
    if (zeroPoint != 0)
      return makeError("the weights {0} have the zero point {1}, expected 0",
                       tensor.label, zeroPoint);
  return Error::success();
}

static Error checkInput(const GraphTensor &tensor, OperandKind kind) {
  if (kind != OperandKind::Activation && !tensor.isConstant())
    return makeError("tensor {0} must be a constant", tensor.label);
  if (!tensor.isConstant() && !tensor.value)
    return makeError("tensor {0} is read before it is written: it has no "
                     "data, or the operators are out of order or form a cycle",
                     tensor.label);
  switch (kind) {
  case OperandKind::Activation:
    return checkActivation(tensor);
  case OperandKind::Weights:
    return checkWeights(tensor);
  case OperandKind::Bias:
    return checkType(tensor, ElementType::Int32);
  case OperandKind::Indices:
  case OperandKind::OptionalIndices:
    return tensor.type == ElementType::Int64
               ? Error::success()
               : checkType(tensor, ElementType::Int32);
  }
  llvm_unreachable("unknown kind of operand");
}

/// One tensor for each operand of `rule`; null for those that are left out.
static Expected<SmallVector<const GraphTensor *>>
getInputs(const Operator &op, const OperatorRule &rule, Graph &graph) {
  constexpr int64_t leftOut = -1;
  std::vector<int64_t> indices = toVector<int64_t>(op.inputs());
  if (indices.size() > rule.inputs.size())
    return makeError("it has {0} inputs, expected at most {1}", indices.size(),
                     rule.inputs.size());
  indices.resize(rule.inputs.size(), leftOut);

  SmallVector<const GraphTensor *> inputs;
  for (auto [position, index, kind] : llvm::enumerate(indices, rule.inputs)) {
    if (index == leftOut) {
      if (!isOptional(kind))
        return makeError("its input {0} is missing", position);
      inputs.push_back(nullptr);
      continue;
    }
    Expected<GraphTensor &> tensor = graph.getTensor(index);
    if (!tensor)
      return tensor.takeError();
    if (Error error = checkInput(*tensor, kind))
      return error;
    inputs.push_back(&*tensor);
  }
  return inputs;
}

static Expected<GraphTensor &> getOutput(const Operator &op, Graph &graph) {
  if (getSize(op.outputs()) != 1)
    return makeError("it has {0} outputs, expected 1", getSize(op.outputs()));
  Expected<GraphTensor &> tensor = graph.getTensor(op.outputs()->Get(0));
  if (!tensor)
    return tensor;
  if (tensor->isConstant() || tensor->value)
    return makeError("it writes tensor {0}, which already has a value",
                     tensor->label);
  if (Error error = checkActivation(*tensor))
    return error;
  return tensor;
}

/// The name of the first output, by which users know an operator. May be empty.
static StringRef getOutputName(const SubGraph &subgraph, const Operator &op) {
  int64_t index = getSize(op.outputs()) ? op.outputs()->Get(0) : -1;
  if (index < 0 || index >= getSize(subgraph.tensors()))
    return {};
  return toStringRef(subgraph.tensors()->Get(index)->name());
}

LogicalResult tflite::importOperator(const Model &model, int64_t index,
                                     Graph &graph, TosaBuilder &builder,
                                     Location fileLoc) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  const Operator &op = *subgraph.operators()->Get(index);
  std::string description = "operator " + std::to_string(index);
  auto report = [&](Error error) -> LogicalResult {
    return emitError(fileLoc)
           << description << ": " << toString(std::move(error));
  };

  Expected<const OperatorCode *> code = getOperatorCode(model, op);
  if (!code)
    return report(code.takeError());
  StringRef name = getOutputName(subgraph, op);
  builder.setLoc(
      NameLoc::get(builder.getStringAttr(name.empty() ? description : name)));
  description += " (" + getOperatorName(**code) +
                 (name.empty() ? "" : " '" + name.str() + "'") + ")";

  const OperatorRule *rule = findRule(getBuiltinOperator(**code));
  if (!rule)
    return report(makeError("this operator is not supported"));
  Expected<SmallVector<const GraphTensor *>> inputs =
      getInputs(op, *rule, graph);
  if (!inputs)
    return report(inputs.takeError());
  Expected<GraphTensor &> output = getOutput(op, graph);
  if (!output)
    return report(output.takeError());
  OperatorImporter importer(op, graph, builder, fileLoc, description, *inputs,
                            *output);
  return rule->import(importer);
}
