//===- Parts.cpp - A TFLite model's operators, in parts -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Parts.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using tflite::toVector;

OperatorGraph::OperatorGraph(llvm::ArrayRef<uint8_t> file)
    : file(file), model(*tflite::GetModel(file.data())),
      graph(*model.subgraphs()->Get(0)) {
  for (int64_t index : llvm::seq(size()))
    for (int32_t tensor :
         toVector<int32_t>(graph.operators()->Get(index)->outputs()))
      producers[tensor] = index;
}

std::vector<int32_t> OperatorGraph::getOperands(int64_t index) const {
  auto tensors = toVector<int32_t>(graph.operators()->Get(index)->inputs());
  llvm::erase_if(tensors, [&](int32_t tensor) {
    return tensor < 0 || tensor >= tflite::getSize(graph.tensors());
  });
  return tensors;
}

bool OperatorGraph::isStored(int32_t index) const {
  const tflite::Tensor &tensor = *graph.tensors()->Get(index);
  auto data = llvm::expectedToOptional(
      tflite::getBufferData(file, model, tensor.buffer()));
  // An empty constant has no data, and nothing writes it.
  bool isInput = llvm::is_contained(toVector<int32_t>(graph.inputs()), index);
  return tensor.is_variable() || (data && !data->empty()) ||
         (!isInput && !producers.contains(index));
}

const tflite::OperatorCode &OperatorGraph::getCode(int64_t index) const {
  return *cantFail(getOperatorCode(model, *graph.operators()->Get(index)));
}

std::string OperatorGraph::describe(int64_t index) const {
  return llvm::formatv("operator {0} ({1})", index,
                       getOperatorName(getCode(index)));
}

auto OperatorGraph::divide() -> std::vector<Operators> {
  using enum tflite::BuiltinOperator;
  std::vector<Operators> runs;
  std::vector<size_t> places(size());
  size_t lastOfCpu = 0;
  for (int64_t index : llvm::seq(size())) {
    bool isOnCpu = reasons.contains(index), isConstant = !isOnCpu;
    size_t &place = places[index];
    for (int32_t tensor : getOperands(index)) {
      auto producer = producers.find(tensor);
      if (producer != producers.end())
        place = std::max(place, places[producer->second]);
      isConstant &= producer != producers.end()
                        ? constants.contains(producer->second)
                        : isStored(tensor) &&
                              !graph.tensors()->Get(tensor)->is_variable();
    }
    if (isConstant ||
        (!isOnCpu && llvm::is_contained({SHAPE, RANK},
                                        getBuiltinOperator(getCode(index))))) {
      constants.insert(index);
      continue;
    }
    if (isOnCpu)
      place = lastOfCpu = std::max(place + place % 2, lastOfCpu);
    else
      place |= 1;
    runs.resize(std::max(runs.size(), place + 1));
    runs[place].insert(index);
  }
  return runs;
}

auto OperatorGraph::withConstants(Operators operators,
                                  std::vector<int32_t> tensors) const
    -> Operators {
  for (int64_t index : operators)
    llvm::append_range(tensors, getOperands(index));
  while (!tensors.empty()) {
    auto producer = producers.find(tensors.back());
    tensors.pop_back();
    if (producer != producers.end() && constants.contains(producer->second) &&
        operators.insert(producer->second).second)
      llvm::append_range(tensors, getOperands(producer->second));
  }
  return operators;
}

std::vector<int32_t>
OperatorGraph::getInputs(const Operators &operators) const {
  llvm::SetVector<int32_t, std::vector<int32_t>> inputs;
  for (int64_t index : operators)
    for (int32_t tensor : getOperands(index))
      if (auto producer = producers.find(tensor);
          producer == producers.end() ? !isStored(tensor)
                                      : !operators.contains(producer->second))
        inputs.insert(tensor);
  return inputs.takeVector();
}

std::vector<int32_t>
OperatorGraph::getOutputs(const Operators &operators,
                          const std::set<int32_t> &needed) const {
  std::vector<int32_t> outputs;
  for (int64_t index : operators)
    for (int32_t tensor :
         toVector<int32_t>(graph.operators()->Get(index)->outputs()))
      if (needed.contains(tensor))
        outputs.push_back(tensor);
  return outputs;
}
