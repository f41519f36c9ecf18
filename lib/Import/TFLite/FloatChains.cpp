//===- FloatChains.cpp - Float functions between 8-bit tensors ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FloatChains.h"
#include "Tables.h"

#include <cmath>
#include <set>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static constexpr size_t kEntries = 256;

using BinaryFunction = std::function<float(float, float)>;

template <typename Options>
static BinaryFunction withActivation(const Operator &op,
                                     const BinaryFunction &function) {
  const Options *options = op.builtin_options_as<Options>();
  auto range = getActivationRange(options ? options->fused_activation_function()
                                          : ActivationFunctionType::NONE);
  if (!range)
    return nullptr;
  return [=](float x, float y) {
    return std::clamp(function(x, y), range->first, range->second);
  };
}

/// Null if the operator is no function of two floats.
static BinaryFunction getBinaryFunction(const Operator &op,
                                        BuiltinOperator code) {
  using enum BuiltinOperator;
  switch (code) {
  case ADD:
    return withActivation<AddOptions>(op, std::plus<>());
  case DIV:
    return withActivation<DivOptions>(op, std::divides<>());
  case MAXIMUM:
    return ::fmaxf;
  case MINIMUM:
    return ::fminf;
  case MUL:
    return withActivation<MulOptions>(op, std::multiplies<>());
  case POW:
    return ::powf;
  case SUB:
    return withActivation<SubOptions>(op, std::minus<>());
  default:
    return nullptr;
  }
}

/// The value of a tabulated tensor or a scalar constant for each entry.
static std::vector<float> getResults(const GraphTensor &tensor) {
  if (tensor.type == ElementType::Float32 && tensor.isConstant() &&
      llvm::product_of(tensor.shape) == 1)
    return std::vector<float>(kEntries, tensor.readFloats().front());
  return tensor.results;
}

/// Tabulates `output` if it is a function of one 8-bit tensor.
static void tabulate(const Operator &op, BuiltinOperator code,
                     ArrayRef<const GraphTensor *> inputs,
                     GraphTensor &output) {
  const GraphTensor &lhs = *inputs.front(), &rhs = *inputs.back();
  const GraphTensor *argument = lhs.argument ? lhs.argument : rhs.argument;
  std::vector<float> results = getResults(lhs), others = getResults(rhs);
  bool hasOneArgument = !results.empty() && !others.empty() &&
                        (!rhs.argument || rhs.argument == argument);
  if (code == BuiltinOperator::DEQUANTIZE) {
    // A constant is better left to the operators that take one.
    if (!lhs.isNarrow() || lhs.getBits() != 8 || lhs.scales.size() != 1 ||
        lhs.isConstant() || lhs.isVariable || lhs.hasUnknownShape)
      return;
    argument = &lhs;
    for (int64_t stored = INT8_MIN; stored <= INT8_MAX; ++stored)
      results.push_back(lhs.getScale() *
                        static_cast<float>(stored - lhs.getZeroPoint()));
  } else if (RealFunction unary = getRealFunction(op, code);
             hasOneArgument && unary && inputs.size() == 1) {
    llvm::transform(results, results.begin(), unary);
  } else if (BinaryFunction binary = getBinaryFunction(op, code);
             hasOneArgument && binary && inputs.size() == 2) {
    std::ranges::transform(results, others, results.begin(), binary);
  } else {
    return;
  }
  if (argument && argument->shape == output.shape) {
    output.argument = argument;
    output.results = std::move(results);
  }
}

llvm::BitVector
tflite::tabulateFloatChains(const Model &model, Graph &graph,
                            function_ref<bool(int64_t)> excluded) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  int64_t count = getSize(subgraph.operators());
  llvm::BitVector isLink(count), isTable(count);
  std::vector<int64_t> arguments = toVector<int64_t>(subgraph.inputs());
  std::set<int64_t> written(arguments.begin(), arguments.end());
  for (int64_t index = 0; index < count; ++index) {
    const Operator &op = *subgraph.operators()->Get(index);
    SmallVector<const GraphTensor *> inputs;
    for (int64_t input : toVector<int64_t>(op.inputs()))
      inputs.push_back(written.contains(input) || graph.isConstant(input)
                           ? graph.findTensor(input)
                           : nullptr);
    std::vector<int64_t> outputs = toVector<int64_t>(op.outputs());
    bool isNew = outputs.size() == 1 && !written.contains(outputs[0]);
    written.insert(outputs.begin(), outputs.end());
    GraphTensor *output = isNew ? graph.findTensor(outputs[0]) : nullptr;
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, op);
    if (!code || excluded(index) || !output || output->isConstant() ||
        output->hasUnknownShape || inputs.empty() ||
        llvm::is_contained(inputs, nullptr))
      continue;
    if (output->type == ElementType::Float32)
      tabulate(op, *code, inputs, *output);
    isLink[index] = output->argument;
    isTable[index] = code == BuiltinOperator::QUANTIZE && inputs[0]->argument &&
                     output->getBits() == 8;
  }

  std::vector<int64_t> results = toVector<int64_t>(subgraph.outputs());
  std::set<int64_t> needed(results.begin(), results.end());
  llvm::BitVector isAbsorbed(count);
  for (int64_t index = count - 1; index >= 0; --index) {
    const Operator &op = *subgraph.operators()->Get(index);
    if (isLink[index] && !needed.contains(op.outputs()->Get(0)))
      isAbsorbed.set(index);
    else if (!isTable[index] && op.inputs())
      needed.insert(op.inputs()->begin(), op.inputs()->end());
  }
  return isAbsorbed;
}
