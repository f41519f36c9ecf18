//===- FlatGraph.cpp - Subgraphs joined into one --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FlatGraph.h"

#include "carina/Support/InputLimits.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

FlatGraph::FlatGraph(ArrayRef<uint8_t> file, const Model &model)
    : file(file), model(model), budget(getMaxExpansion(std::ssize(file))) {}

Operand *FlatGraph::addOperand(Assembly::Tensor tensor) {
  Operand &operand = operands.emplace_back(Operand{std::move(tensor)});
  operand.serial = operands.size() - 1;
  return &operand;
}

const tflite::Tensor &FlatGraph::getEntry(const Operand &operand) const {
  auto [subgraph, index] = *operand.original;
  return *model.subgraphs()->Get(subgraph)->tensors()->Get(index);
}

bool FlatGraph::areAlike(const Operand &lhs, const Operand &rhs) const {
  auto describe = [&](const Operand &operand) {
    const tflite::Tensor &entry = getEntry(operand);
    const QuantizationParameters *numbers = entry.quantization();
    return std::tuple(
        entry.type(), toVector<float>(numbers ? numbers->scale() : nullptr),
        toVector<int64_t>(numbers ? numbers->zero_point() : nullptr));
  };
  return describe(lhs) == describe(rhs);
}

auto FlatGraph::getKey(const Step &step) -> std::optional<Key> {
  if (!step.original || step.effect != Step::None)
    return std::nullopt;
  return Key(step.original->subgraph, step.original->index, step.inputs);
}

void FlatGraph::addStep(Step step) {
  if (std::optional<Key> key = getKey(steps.emplace_back(std::move(step))))
    stepsByKey[*key] = &steps.back();
}

const Step *FlatGraph::findStep(const Step &step) const {
  std::optional<Key> key = getKey(step);
  auto found = key ? stepsByKey.find(*key) : stepsByKey.end();
  return found == stepsByKey.end() ? nullptr : found->second;
}

void FlatGraph::truncate(size_t count) {
  for (; steps.size() > count; steps.pop_back())
    if (std::optional<Key> key = getKey(steps.back()))
      stepsByKey.erase(*key);
}

void FlatGraph::appendRows(Operand &operand, int64_t first, int64_t count,
                           std::vector<Rows> &rows) {
  Rows whole{&operand, 0, operand.countRows()};
  for (Rows part : operand.rows.empty() || operand.isRead
                       ? ArrayRef(whole)
                       : ArrayRef(operand.rows)) {
    int64_t skipped = std::clamp<int64_t>(first, 0, part.count);
    int64_t taken = std::min(count, part.count - skipped);
    first -= skipped;
    count -= taken;
    if (taken > 0)
      rows.push_back(
          {part.source, int32_t(part.first + skipped), int32_t(taken)});
  }
}

void FlatGraph::makeOfRows(Operand &operand, std::vector<Rows> rows) {
  rows.shrink_to_fit();
  spend(std::ssize(rows) * sizeof(Rows));
  operand.rows = std::move(rows);
  addStep({.outputs = {&operand}});
}

std::vector<const Step *>
FlatGraph::findNeeded(ArrayRef<Operand *> outputs, ArrayRef<Step::Effect> kept,
                      std::vector<bool> &isNeeded) const {
  isNeeded.assign(operands.size(), false);
  for (const Operand *output : outputs)
    isNeeded[output->serial] = true;
  std::vector<const Step *> needed;
  for (const Step &step : llvm::reverse(steps)) {
    if (!llvm::is_contained(kept, step.effect) &&
        llvm::none_of(step.outputs, [&](const Operand *output) {
          return isNeeded[output->serial];
        }))
      continue;
    needed.push_back(&step);
    for (const Operand *input : step.inputs)
      if (input)
        isNeeded[input->serial] = true;
    for (const Operand *output : step.outputs)
      for (const Rows &part : output->rows)
        isNeeded[part.source->serial] = true;
  }
  std::ranges::reverse(needed);
  return needed;
}

namespace {
/// Turns steps into operators.
class Assembler {
public:
  explicit Assembler(const FlatGraph &graph) : graph(graph) {}

  std::vector<int32_t> getNumbers(ArrayRef<Operand *> operands);
  void add(const Step &step);

  Assembly assembly;

private:
  int32_t addTensor(Assembly::Tensor tensor);
  int32_t addList(const std::string &name, ArrayRef<int64_t> values);
  int32_t copyRows(Rows rows, Assembly::Tensor target);
  void joinRows(Operand &operand);

  const FlatGraph &graph;
  std::map<const Operand *, int32_t> numbers;
  std::deque<std::vector<uint8_t>> lists;
};
} // namespace

int32_t Assembler::addTensor(Assembly::Tensor tensor) {
  assembly.tensors.push_back(std::move(tensor));
  return int32_t(assembly.tensors.size() - 1);
}

int32_t Assembler::addList(const std::string &name, ArrayRef<int64_t> values) {
  std::vector<uint8_t> &bytes = lists.emplace_back(4 * values.size());
  for (auto [index, value] : llvm::enumerate(values))
    llvm::support::endian::write32le(&bytes[4 * index], value);
  return addTensor({.name = name,
                    .data = bytes,
                    .shape = std::vector<int64_t>{std::ssize(values)}});
}

std::vector<int32_t> Assembler::getNumbers(ArrayRef<Operand *> operands) {
  std::vector<int32_t> result;
  for (const Operand *operand : operands) {
    auto [entry, isNew] = numbers.try_emplace(operand, kLeftOut);
    if (isNew && operand) {
      entry->second = addTensor(*operand);
      if (operand->isAsDeclared)
        assembly.tensors.back().shape.reset();
    }
    result.push_back(entry->second);
  }
  return result;
}

int32_t Assembler::copyRows(Rows rows, Assembly::Tensor target) {
  const Operand &source = *rows.source;
  size_t rowBytes = source.data.size() / source.countRows();
  target.data = source.data.slice(rows.first * rowBytes, rows.count * rowBytes);
  if (!target.data.empty())
    return addTensor(std::move(target));

  Assembly::Operator op{.code = BuiltinOperator::RESHAPE,
                        .inputs = getNumbers(rows.source)};
  if (rows.count != source.countRows()) {
    std::vector<int64_t> start(target.shape->size());
    start.front() = rows.first;
    op.code = BuiltinOperator::SLICE;
    op.inputs.push_back(addList(target.name + "/start", start));
  }
  if (target.shape->empty())
    op.options.Set(ReshapeOptionsT());
  else
    op.inputs.push_back(addList(target.name + "/shape", *target.shape));
  op.outputs = {addTensor(std::move(target))};
  return assembly.operators.emplace_back(std::move(op)).outputs.front();
}

void Assembler::joinRows(Operand &operand) {
  if (operand.rows.size() == 1) {
    numbers[&operand] = copyRows(operand.rows.front(), operand);
    return;
  }
  Assembly::Operator op{.code = BuiltinOperator::CONCATENATION};
  op.options.Set(ConcatenationOptionsT());
  for (auto [position, rows] : llvm::enumerate(operand.rows)) {
    Assembly::Tensor part = static_cast<const Assembly::Tensor &>(operand);
    part.name += "/" + std::to_string(position);
    part.shape->front() = rows.count;
    op.inputs.push_back(part.shape == rows.source->shape &&
                                graph.areAlike(*rows.source, operand)
                            ? getNumbers(rows.source).front()
                            : copyRows(rows, part));
  }
  op.outputs = getNumbers(&operand);
  assembly.operators.push_back(std::move(op));
}

void Assembler::add(const Step &step) {
  if (!step.outputs.empty() && !step.outputs.front()->rows.empty())
    return joinRows(*step.outputs.front());
  assembly.operators.push_back({step.original, step.code, step.options,
                                getNumbers(step.inputs),
                                getNumbers(step.outputs)});
}

llvm::Expected<std::vector<uint8_t>>
FlatGraph::write(ArrayRef<Operand *> inputs, ArrayRef<Operand *> outputs,
                 bool isCut) const {
  std::vector<bool> isNeeded;
  std::vector<const Step *> needed = findNeeded(outputs, {}, isNeeded);
  if (!isCut)
    needed = findNeeded(outputs, {Step::Unknown, Step::OnState}, isNeeded);
  else if (llvm::any_of(needed, [](const Step *step) {
             return step->effect == Step::OnState;
           }))
    needed = findNeeded(outputs, Step::OnState, isNeeded);

  Assembler assembler(*this);
  Assembly &assembly = assembler.assembly;
  assembly.keepsInterface = !isCut;
  assembly.inputs = assembler.getNumbers(
      llvm::filter_to_vector(inputs, [&](const Operand *input) {
        return !isCut || isNeeded[input->serial];
      }));
  for (const Step *step : needed) {
    if (!step->fault.empty())
      return llvm::createStringError(step->fault);
    assembler.add(*step);
  }
  assembly.outputs = assembler.getNumbers(outputs);
  return assembleModel(file, model, assembly);
}
