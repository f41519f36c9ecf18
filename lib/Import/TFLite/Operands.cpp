//===- Operands.cpp - Matching an operator with its rule ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

static bool isOptional(OperandKind kind) {
  using enum OperandKind;
  return llvm::is_contained(
      {Bias, OptionalIndices, OptionalFloat, OptionalFloatWeights}, kind);
}

static Error checkType(const GraphTensor &tensor, ElementType expected) {
  if (tensor.type == expected)
    return Error::success();
  bool isMixed =
      llvm::is_contained({tensor.type, expected}, ElementType::Float32) &&
      llvm::is_contained({tensor.type, expected}, ElementType::Int8);
  return makeError("tensor {0} is {1}, expected {2}{3}", tensor.label,
                   getElementTypeName(tensor.type),
                   getElementTypeName(expected),
                   isMixed ? "; quantise the whole model to int8, its inputs "
                             "and outputs included, or none of its activations"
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

/// Whether `Graph::dequantize` takes the tensor.
static bool isCompressed(const GraphTensor &tensor) {
  bool hasBytes =
      tensor.type == ElementType::Int8 || tensor.type == ElementType::UInt8;
  return tensor.isConstant() && (tensor.type == ElementType::Float16 ||
                                 (hasBytes && !tensor.scales.empty()));
}

static Error checkKind(const GraphTensor &tensor, OperandKind kind) {
  if (tensor.isVariable != (kind == OperandKind::State))
    return makeError("tensor {0} {1}", tensor.label,
                     tensor.isVariable ? "is a variable, which is not supported"
                                       : "must be a variable");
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
  case OperandKind::Float:
  case OperandKind::OptionalFloat:
  case OperandKind::FloatWeights:
  case OperandKind::OptionalFloatWeights:
  case OperandKind::State:
    return checkType(tensor, ElementType::Float32);
  case OperandKind::Mask:
    return checkType(tensor, ElementType::Bool);
  case OperandKind::Positions:
    return checkType(tensor, ElementType::Int32);
  case OperandKind::Data:
    return tensor.type == ElementType::Bool || tensor.type == ElementType::Int32
               ? Error::success()
               : checkType(tensor, ElementType::Float32);
  case OperandKind::Any:
    return Error::success();
  }
  llvm_unreachable("unknown kind of operand");
}

static Expected<const GraphTensor *> getInput(Graph &graph, int64_t index,
                                              OperandKind kind) {
  using enum OperandKind;
  Expected<GraphTensor &> found = graph.getTensor(index);
  if (!found)
    return found.takeError();
  const GraphTensor *tensor = &*found;
  if ((kind == FloatWeights || kind == OptionalFloatWeights) &&
      isCompressed(*tensor))
    tensor = &graph.dequantize(*tensor);
  if (!tensor->isConstant() &&
      llvm::is_contained({Weights, Bias, Indices, OptionalIndices}, kind))
    return makeError("tensor {0} must be a constant", tensor->label);
  if (!tensor->isConstant() && !tensor->value && !tensor->isVariable)
    return makeError("tensor {0} is read before it is written: it has no "
                     "data, or the operators are out of order or form a cycle",
                     tensor->label);
  if (Error error = checkKind(*tensor, kind))
    return error;
  return tensor;
}

/// One tensor for each operand of `rule`; null for those that are left out.
static Expected<SmallVector<const GraphTensor *>>
getInputs(const Operator &op, const OperatorRule &rule, Graph &graph) {
  constexpr int64_t leftOut = -1;
  std::vector<int64_t> indices = toVector<int64_t>(op.inputs());
  SmallVector<OperandKind, 4> kinds = rule.inputs;
  if (rule.arity == OperatorRule::ManyInputs && indices.size() > kinds.size())
    kinds.resize(indices.size(), rule.inputs.back());
  if (indices.size() > kinds.size())
    return makeError("it has {0} inputs, expected at most {1}", indices.size(),
                     kinds.size());
  indices.resize(kinds.size(), leftOut);

  SmallVector<const GraphTensor *> inputs;
  for (auto [position, index, kind] : llvm::enumerate(indices, kinds)) {
    if (index == leftOut) {
      if (!isOptional(kind))
        return makeError("its input {0} is missing", position);
      inputs.push_back(nullptr);
      continue;
    }
    Expected<const GraphTensor *> tensor = getInput(graph, index, kind);
    if (!tensor)
      return tensor.takeError();
    inputs.push_back(*tensor);
  }
  return inputs;
}

static Expected<SmallVector<GraphTensor *>> getOutputs(const Operator &op,
                                                       const OperatorRule &rule,
                                                       OperandKind kind,
                                                       Graph &graph) {
  int64_t count = getSize(op.outputs());
  if (count == 0 || (count > 1 && rule.arity != OperatorRule::ManyOutputs))
    return makeError("it has {0} outputs, expected 1", count);
  SmallVector<GraphTensor *> outputs;
  for (int64_t index : *op.outputs()) {
    Expected<GraphTensor &> tensor = graph.getTensor(index);
    if (!tensor)
      return tensor.takeError();
    if (tensor->isConstant() || tensor->value ||
        llvm::is_contained(outputs, &*tensor))
      return makeError("it writes tensor {0}, which already has a value",
                       tensor->label);
    if (Error error = checkKind(*tensor, kind))
      return error;
    outputs.push_back(&*tensor);
  }
  return outputs;
}

/// Fails unless the outputs and the `Data` inputs have one type.
static Error checkDataTypes(const OperatorRule &rule,
                            ArrayRef<const GraphTensor *> inputs,
                            ArrayRef<GraphTensor *> outputs) {
  SmallVector<const GraphTensor *> tensors(outputs);
  for (auto [position, input] : llvm::enumerate(inputs))
    if (rule.inputs[std::min(position, rule.inputs.size() - 1)] ==
        OperandKind::Data)
      tensors.push_back(input);
  for (const GraphTensor *tensor : tensors)
    if (Error error = checkType(*tensor, outputs.front()->type))
      return error;
  return Error::success();
}

/// Null if the operator has none, or its index is out of range.
static const tflite::Tensor *findOutput(const SubGraph &subgraph,
                                        const Operator &op) {
  int64_t index = getSize(op.outputs()) ? op.outputs()->Get(0) : -1;
  if (index < 0 || index >= getSize(subgraph.tensors()))
    return nullptr;
  return subgraph.tensors()->Get(index);
}

/// Whether an operator with this output belongs to a float model.
static bool isUnquantized(const tflite::Tensor &output) {
  using enum tflite::TensorType;
  return llvm::is_contained({FLOAT32, FLOAT16, BOOL, INT32, INT64},
                            output.type());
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
  // Users know an operator by the name of its first output.
  const Tensor *first = findOutput(subgraph, op);
  StringRef name = first ? toStringRef(first->name()) : "";
  builder.setLoc(
      NameLoc::get(builder.getStringAttr(name.empty() ? description : name)));
  description += " (" + getOperatorName(**code) +
                 (name.empty() ? "" : " '" + name.str() + "'") + ")";

  BuiltinOperator builtin = getBuiltinOperator(**code);
  bool isFloat = first && isUnquantized(*first);
  const OperatorRule *rule =
      isFloat ? findFloatRule(builtin) : findQuantizedRule(builtin);
  if (!rule && builtin == BuiltinOperator::QUANTIZE)
    return report(makeError("this operator is not supported; convert the model "
                            "with int8 inputs and outputs"));
  if (!rule)
    return report(
        makeError("this operator is not supported{0}",
                  findFloatRule(builtin) ? " in quantised models" : ""));
  Expected<SmallVector<const GraphTensor *>> inputs =
      getInputs(op, *rule, graph);
  if (!inputs)
    return report(inputs.takeError());
  OperandKind kind = rule->output.value_or(isFloat ? OperandKind::Float
                                                   : OperandKind::Activation);
  Expected<SmallVector<GraphTensor *>> outputs =
      getOutputs(op, *rule, kind, graph);
  if (!outputs)
    return report(outputs.takeError());
  if (Error error = checkDataTypes(*rule, *inputs, *outputs))
    return report(std::move(error));
  OperatorImporter importer(op, graph, builder, fileLoc, description, *inputs,
                            *outputs);
  return rule->import(importer);
}
