//===- SubgraphRun.cpp - One run of a subgraph, on operands ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "SubgraphRun.h"

#include "Operators.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

SubgraphRun::SubgraphRun(Flattening &shared, Graph tensors, int32_t subgraph,
                         int depth)
    : graph(std::move(tensors)), shapes(shared.model, graph, shared.loc),
      shared(shared), flat(shared.flat), subgraph(subgraph), depth(depth),
      operands(getSize(graph.getSubgraph().tensors())) {
  if (int64_t earlier = shared.runCounts[subgraph]++)
    suffix = "#" + std::to_string(earlier);
}

Assembly::Tensor SubgraphRun::describe(int32_t index) {
  const GraphTensor *tensor = graph.findTensor(index);
  return {.original = {{subgraph, index}},
          .name = toStringRef(graph.findEntry(index)->name()).str() + suffix,
          .data = tensor ? tensor->data : ArrayRef<uint8_t>(),
          .shape = shapes.getShape(index)};
}

Operand *SubgraphRun::define(int32_t index) {
  return operands[index] = flat.addOperand(describe(index));
}

bool SubgraphRun::isFree(int32_t index) const {
  const tflite::Tensor *entry = graph.findEntry(index);
  return entry && !operands[index] && !entry->is_variable() &&
         !graph.hasData(*entry);
}

Operand *SubgraphRun::find(int32_t index) {
  const tflite::Tensor *entry = graph.findEntry(index);
  if (!entry || operands[index])
    return entry ? operands[index] : nullptr;
  if (isFree(index) &&
      !llvm::is_contained(toVector<int32_t>(entry->shape()), 0))
    return nullptr;
  Operand *&operand = shared.stored[entry];
  if (!operand) {
    operand = flat.addOperand(describe(index));
    operand->isVerbatim = true;
    operand->isAsDeclared = !shapes.result.changed.contains(index);
  }
  return operand;
}

auto SubgraphRun::find(const flatbuffers::Vector<int32_t> *indices)
    -> std::optional<Operands> {
  Operands found;
  for (int32_t index : toVector<int32_t>(indices))
    if (!found.emplace_back(find(index)) && index != kLeftOut)
      return std::nullopt;
  return found;
}

bool SubgraphRun::bind(int32_t index, Operand &operand, size_t firstOwn) {
  const tflite::Tensor &held = flat.getEntry(operand);
  if (!isFree(index) || graph.findEntry(index)->type() != held.type() ||
      held.is_variable() || !shapes.bind(index, operand.shape))
    return false;
  if (GraphTensor *tensor = graph.findTensor(index))
    tensor->data = operand.data;
  operands[index] = &operand;
  Operand own{describe(index)};
  // The bytes are passed on as they are, whatever they mean here.
  if (!flat.areAlike(own, operand) && !operand.isEmpty())
    return claim(index);
  if (operand.serial >= firstOwn && !operand.isVerbatim &&
      operand.original->subgraph != subgraph) {
    operand.original = own.original;
    operand.name = own.name;
  }
  return true;
}

Operand *SubgraphRun::claim(int32_t index) {
  Operand *held = find(index);
  if (!held ||
      (held->original->subgraph == subgraph && held->original->index == index))
    return held;
  if (!held->shape || held->isEmpty() || !graph.findTensor(index))
    return nullptr;
  Operand *own = define(index);
  if (own->data.empty()) {
    std::vector<Rows> rows;
    flat.appendRows(*held, 0, held->countRows(), rows);
    flat.makeOfRows(*own, std::move(rows));
  }
  return own;
}

static Step::Effect getEffect(const FlatGraph &flat, const Step &step,
                              BuiltinOperator code) {
  using enum BuiltinOperator;
  if (step.outputs.empty() || code == IF || code == WHILE ||
      llvm::any_of(step.inputs, [&](const Operand *input) {
        return input &&
               flat.getEntry(*input).type() == tflite::TensorType::RESOURCE;
      }))
    return Step::OnState;
  bool isRandom = llvm::is_contained(
      {MULTINOMIAL, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM}, code);
  bool hasVariable = llvm::any_of(step.inputs, [&](const Operand *input) {
    return input && flat.getEntry(*input).is_variable();
  });
  return isRandom || hasVariable || mayCallSubgraphs(code) ? Step::Unknown
                                                           : Step::None;
}

bool SubgraphRun::runOrdinary(int64_t index, BuiltinOperator code) {
  const Operator &op = *graph.getSubgraph().operators()->Get(index);
  std::vector<int32_t> outputs = toVector<int32_t>(op.outputs());
  if (!llvm::all_of(outputs, [&](int32_t output) { return isFree(output); }))
    return false;
  shapes.visit(index);
  std::optional<Operands> inputs = find(op.inputs());
  StringRef fault = shapes.describeFault(index);
  if (!inputs || (depth > 0 && !fault.empty()))
    return false;

  Step step{{{subgraph, int32_t(index)}}, std::move(*inputs)};
  step.outputs.resize(outputs.size());
  step.effect = getEffect(flat, step, code);
  // What is the same in each run of a loop is computed once.
  if (const Step *earlier = flat.findStep(step)) {
    for (auto [output, operand] : llvm::zip_equal(outputs, earlier->outputs))
      operands[output] = operand;
    return true;
  }
  for (auto [output, operand] : llvm::zip_equal(outputs, step.outputs))
    operand = define(output);
  if (shapes.result.isFolded[index])
    return true;
  if (!fault.empty())
    step.fault = describeOperator(shared.model, index) + ": " + fault.str();
  else if ((code == BuiltinOperator::QUANTIZE && undoDequantize(step, op)) ||
           moveBeforeDequantize(step, code) ||
           (depth > 0 && trackRows(step, op, code)))
    return true;

  if (code == BuiltinOperator::DEQUANTIZE && step.inputs.size() == 1 &&
      outputs.size() == 1)
    step.outputs.front()->quantized = step.inputs.front();
  else if (outputs.empty() || !step.outputs.front()->isEmpty())
    for (Operand *input : step.inputs)
      if (input)
        (input->quantized ? input->quantized : input)->isRead = true;
  flat.addStep(std::move(step));
  return true;
}

bool SubgraphRun::run(int64_t index) {
  auto code = llvm::expectedToOptional(getOperatorCode(
      shared.model, *graph.getSubgraph().operators()->Get(index)));
  if (!code)
    return false;
  BuiltinOperator builtin = getBuiltinOperator(**code);
  std::string name = getOperatorName(**code);
  if (!llvm::is_contained(shared.ignored, name) &&
      (builtin == BuiltinOperator::CUSTOM ? trackList(index, name)
                                          : inlineCall(index, builtin)))
    return true;
  return runOrdinary(index, builtin);
}
