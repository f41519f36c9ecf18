//===- Operands.cpp - Matching an operator with its rule ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "carina/Support/Names.h"

#include "carina/Dialect/Utils/Locations.h"
#include "carina/Import/TFLite.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Error;
using llvm::Expected;

static bool isOptional(OperandKind kind) {
  using enum OperandKind;
  return llvm::is_contained(
      {Bias, Shape, OptionalFloat, OptionalFloatWeights, OptionalAny}, kind);
}

static Error checkType(const GraphTensor &tensor, ElementType expected) {
  if (tensor.type == expected)
    return Error::success();
  return makeUnsupported("tensor {0} is {1}, expected {2}", tensor.label,
                         getElementTypeName(tensor.type),
                         getElementTypeName(expected));
}

static Error checkActivation(const GraphTensor &tensor) {
  if (!tensor.isNarrow())
    return checkType(tensor, ElementType::Int8);
  if (tensor.scales.size() != 1)
    return makeUnsupported("tensor {0} has {1} scales, expected 1",
                           tensor.label, tensor.scales.size());
  if (tensor.getScale() == 0 && !tensor.isZero())
    return makeError("tensor {0} has the scale 0, expected a positive number",
                     tensor.label);
  if (tensor.getBits() == 16 && tensor.getZeroPoint() != 0)
    return makeUnsupported("tensor {0} is int16 with the zero point {1}, "
                           "expected 0",
                           tensor.label, tensor.getZeroPoint());
  return Error::success();
}

static Error checkWeights(const GraphTensor &tensor) {
  if (!tensor.isUnsigned())
    if (Error error = checkType(tensor, ElementType::Int8))
      return error;
  if (tensor.scales.empty())
    return makeError("the weights {0} have no scale", tensor.label);
  if (!llvm::all_equal(tensor.zeroPoints))
    return makeError("the weights {0} have different zero points, expected 0",
                     tensor.label);
  return Error::success();
}

/// Whether `Graph::dequantize` takes the tensor.
static bool isCompressed(const GraphTensor &tensor) {
  bool hasBytes =
      tensor.type == ElementType::Int8 || tensor.type == ElementType::UInt8;
  return tensor.isConstant() && (tensor.type == ElementType::Float16 ||
                                 (hasBytes && !tensor.scales.empty()));
}

static bool isInteger(const GraphTensor &tensor) {
  return tensor.type != ElementType::Bool && !isFloat(tensor.type);
}

static Error checkKind(const GraphTensor &tensor, OperandKind kind) {
  if (tensor.hasUnknownShape)
    return makeUnsupported("the shape of tensor {0} is known only at run time",
                           tensor.label);
  if (tensor.isVariable != (kind == OperandKind::Variable))
    return makeUnsupported("tensor {0} {1}", tensor.label,
                           tensor.isVariable
                               ? "is a variable, which is not supported"
                               : "must be a variable");
  switch (kind) {
  case OperandKind::Activation:
  case OperandKind::AnyActivation:
    return checkActivation(tensor);
  case OperandKind::Weights:
    return checkWeights(tensor);
  case OperandKind::Bias:
  case OperandKind::Indices:
  case OperandKind::Shape:
    return tensor.type == ElementType::Int64
               ? Error::success()
               : checkType(tensor, ElementType::Int32);
  case OperandKind::Float:
  case OperandKind::OptionalFloat:
  case OperandKind::FloatWeights:
  case OperandKind::OptionalFloatWeights:
    return checkType(tensor, ElementType::Float32);
  case OperandKind::Mask:
    return checkType(tensor, ElementType::Bool);
  case OperandKind::Positions:
    return tensor.type == ElementType::Int16 ||
                   tensor.type == ElementType::Int64
               ? Error::success()
               : checkType(tensor, ElementType::Int32);
  case OperandKind::Number:
    return isInteger(tensor) ? Error::success()
                             : checkType(tensor, ElementType::Float32);
  case OperandKind::Integer:
    return isInteger(tensor) ? Error::success()
                             : checkType(tensor, ElementType::Int32);
  case OperandKind::Data:
  case OperandKind::Variable:
  case OperandKind::Any:
  case OperandKind::OptionalAny:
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
  if (!tensor->isConstant() && !tensor->value && !tensor->isVariable &&
      !tensor->argument)
    return llvm::createStringError(describeUnwritten(*tensor));
  if (!tensor->isConstant() && llvm::is_contained({Bias, Indices}, kind))
    return makeUnsupported("tensor {0} must be a constant", tensor->label);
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

/// Fails unless the operands that must share a type do. The outputs are of
/// `kind`.
static Error checkDataTypes(const OperatorRule &rule, OperandKind kind,
                            ArrayRef<const GraphTensor *> inputs,
                            ArrayRef<GraphTensor *> outputs) {
  using enum OperandKind;
  auto isShared = [&](OperandKind own) {
    return llvm::is_contained({Data, Number, Integer}, own) ||
           (own == Activation && kind == Activation);
  };
  SmallVector<const GraphTensor *> tensors;
  if (isShared(kind))
    llvm::append_range(tensors, outputs);
  for (auto [position, input] : llvm::enumerate(inputs))
    if (isShared(rule.inputs[std::min(position, rule.inputs.size() - 1)]))
      tensors.push_back(input);
  for (const GraphTensor *tensor : tensors)
    if (Error error = checkType(*tensor, tensors.front()->type))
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

namespace {
struct Choice {
  const OperatorRule *rule;
  /// The kind of the outputs, unless the rule names one.
  OperandKind output;
};
} // namespace

/// An operator counts as quantised if it writes an 8- or 16-bit tensor, or
/// reads a computed one. Without any scale, these may be plain integers.
static Expected<Choice> chooseRule(const Model &model, const Operator &op,
                                   BuiltinOperator code, Graph &graph) {
  if (const CustomRule *custom = findCustomRule(model, op))
    return Choice{&custom->rule, OperandKind::Float};
  if (code == BuiltinOperator::LSTM && getSize(op.outputs()) > 1)
    return makeUnsupported("the forms with several outputs are not supported");
  bool isQuantized = false, hasScale = false;
  for (int32_t index : getInputsAndOutputs(op))
    if (const GraphTensor *tensor = graph.findTensor(index);
        tensor && tensor->isNarrow() && !tensor->isConstant()) {
      isQuantized = true;
      hasScale |= !tensor->scales.empty();
    }
  const GraphTensor *first =
      getSize(op.outputs()) ? graph.findTensor(op.outputs()->Get(0)) : nullptr;
  if (const OperatorRule *rule = findIntegerRule(code);
      rule && first && isInteger(*first) && !hasScale)
    return Choice{rule, OperandKind::Integer};
  if (const OperatorRule *rule =
          isQuantized ? findQuantizedRule(code) : findFloatRule(code))
    return Choice{rule,
                  isQuantized ? OperandKind::Activation : OperandKind::Float};
  if (const OperatorRule *rule = findAnyTypeRule(code))
    return Choice{rule, OperandKind::Data};
  using enum BuiltinOperator;
  if (llvm::is_contained(
          {ASSIGN_VARIABLE, CALL_ONCE, READ_VARIABLE, VAR_HANDLE}, code))
    return makeUnsupported("variables are not supported unless each keeps one "
                           "type and shape, starts as a constant, and is used "
                           "in no loop or branch that depends on data");
  StringRef where = !findFloatRule(code) && !findIntegerRule(code) ? ""
                    : isQuantized ? " in quantised models"
                                  : " on this type";
  return makeUnsupported("this operator is not supported{0}", where);
}

std::string tflite::describeUnwritten(const GraphTensor &tensor) {
  return "tensor " + tensor.label +
         " is read before it is written: it has no data, or the operators are "
         "out of order or form a cycle";
}

/// Users know an operator by the name of its first output.
static StringRef getOutputName(const Model &model, int64_t index) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  const tflite::Tensor *first =
      findOutput(subgraph, *subgraph.operators()->Get(index));
  return first ? toStringRef(first->name()) : "";
}

std::string tflite::describeOperator(const Model &model, int64_t index) {
  std::string number = (kOperatorPrefix + Twine(index)).str();
  auto code = llvm::expectedToOptional(getOperatorCode(
      model, *model.subgraphs()->Get(0)->operators()->Get(index)));
  if (!code)
    return number;
  StringRef name = getOutputName(model, index);
  return number + " (" + getOperatorName(**code) +
         (name.empty() ? "" : " '" + name.str() + "'") + ")";
}

Location tflite::getOperatorLoc(MLIRContext *context, const Model &model,
                                int64_t index) {
  StringRef name = getOutputName(model, index);
  auto code = llvm::expectedToOptional(getOperatorCode(
      model, *model.subgraphs()->Get(0)->operators()->Get(index)));
  auto number = NameLoc::get(StringAttr::get(
      context, kOperatorPrefix + Twine(index) +
                   (code ? " (" + getOperatorName(**code) + ")" : "")));
  return name.empty() ? number
                      : NameLoc::get(StringAttr::get(context, name), number);
}

LogicalResult tflite::importOperator(const Model &model, int64_t index,
                                     Graph &graph, TosaBuilder &builder,
                                     Location fileLoc) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  const Operator &op = *subgraph.operators()->Get(index);
  std::string description = describeOperator(model, index);
  graph.hasHitLimit = false;
  auto report = [&](Error error) -> LogicalResult {
    graph.hasHitLimit = error.isA<UnsupportedError>();
    return emitError(fileLoc)
           << description << ": " << toString(std::move(error));
  };

  Expected<const OperatorCode *> code = getOperatorCode(model, op);
  if (!code)
    return report(code.takeError());
  Expected<Choice> choice =
      chooseRule(model, op, getBuiltinOperator(**code), graph);
  if (!choice)
    return report(choice.takeError());
  const OperatorRule *rule = choice->rule;

  Expected<SmallVector<const GraphTensor *>> inputs =
      getInputs(op, *rule, graph);
  if (!inputs)
    return report(inputs.takeError());
  OperandKind kind = rule->output.value_or(choice->output);
  Expected<SmallVector<GraphTensor *>> outputs =
      getOutputs(op, *rule, kind, graph);
  if (!outputs)
    return report(outputs.takeError());
  if (Error error = checkDataTypes(*rule, kind, *inputs, *outputs))
    return report(std::move(error));
  if (std::optional<int32_t> shared = findSharedVariable(model, op))
    return report(makeUnsupported("the variable {0} is used elsewhere too",
                                  graph.findTensor(*shared)->label));
  OperatorImporter importer(op, graph, builder, fileLoc, description, *inputs,
                            *outputs);
  return rule->import(importer);
}
