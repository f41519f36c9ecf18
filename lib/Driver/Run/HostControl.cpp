//===- HostControl.cpp - WHILE and IF around compiled subgraphs -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "HostControl.h"

#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/Error.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

static const tflite::Operator &getOriginal(const tflite::Model &model,
                                           const FileOperator &op) {
  return *model.subgraphs()->Get(0)->operators()->Get(op.sourceIndex);
}

bool HostControl::takes(const CompiledFile &file, const FileOperator &op) {
  return (op.name == "WHILE" || op.name == "IF") &&
         llvm::is_contained(file.getOperatorsElsewhere(), "ethos-u");
}

Error HostControl::readArguments(const CompiledFile &file,
                                 const FileOperator &op) {
  const tflite::Model &model = *cantFail(tflite::readModel(file.source));
  for (int32_t index :
       tflite::toVector<int32_t>(getOriginal(model, op).inputs())) {
    auto listed = llvm::find_if(op.inputs, [&](size_t position) {
      return file.tensors[position].sourceIndex == index;
    });
    if (listed != op.inputs.end()) {
      arguments.emplace_back(size_t(listed - op.inputs.begin()));
      continue;
    }
    Expected<TensorInfo> info = getTensorInfo(model, index);
    auto data =
        info ? getBufferData(
                   file.source, model,
                   model.subgraphs()->Get(0)->tensors()->Get(index)->buffer())
             : info.takeError();
    if (!data)
      return data.takeError();
    if (std::ssize(*data) != getByteSize(*info))
      return makeError("tensor '{0}' has no value", info->name);
    arguments.emplace_back(Tensor{info->type, info->shape, *data});
  }
  return Error::success();
}

Expected<std::unique_ptr<HostControl>>
HostControl::create(const CompiledFile &file, const FileOperator &op,
                    const EntryChoice &entry) {
  auto control = std::make_unique<HostControl>();
  control->isLoop = op.name == "WHILE";
  if (Error error = control->readArguments(file, op))
    return error;
  const tflite::Model &model = *cantFail(tflite::readModel(file.source));
  auto subgraphs = getCallees(file.source, model, getOriginal(model, op));
  if (!subgraphs)
    return subgraphs.takeError();
  auto keepProblem = [problem = &control->problem](const Message &message) {
    if (message.severity == mlir::DiagnosticSeverity::Error)
      *problem = message.text;
  };
  for (int32_t subgraph : *subgraphs) {
    Expected<CompiledFile> graph = readCompiledGraph(file.source, subgraph);
    if (!graph)
      return graph.takeError();
    std::string name = "subgraph '" + graph->name + "'";
    std::unique_ptr<Runnable> callee =
        Runnable::create(std::move(*graph), name, keepProblem,
                         Runnable::Opening::Nowhere, entry);
    if (!callee)
      return llvm::createStringError(control->problem);
    bool isCondition = control->isLoop && control->callees.empty();
    if (callee->inputs.size() + !control->isLoop != control->arguments.size() ||
        callee->outputs.size() != (isCondition ? 1 : op.outputs.size()) ||
        (control->isLoop && callee->inputs.size() != op.outputs.size()))
      return makeError("the inputs and outputs of {0} do not fit it", name);
    control->callees.push_back(std::move(callee));
  }
  return control;
}

Expected<std::vector<Tensor>> HostControl::run(ArrayRef<Tensor> inputs,
                                               int64_t maxTurns) {
  std::vector<Tensor> values;
  for (const auto &argument : arguments) {
    const auto *position = std::get_if<size_t>(&argument);
    values.push_back(position ? inputs[*position] : std::get<Tensor>(argument));
  }
  auto results = runControl(
      isLoop, std::move(values), maxTurns,
      [&](size_t index, ArrayRef<Tensor> operands) {
        callees[index]->maxLoopTurns = maxTurns;
        return callees[index]->run(operands);
      },
      [](const Tensor &condition) {
        return !condition.bytes.empty() && condition.bytes.front();
      },
      [&] {
        problem =
            llvm::formatv("the loop has not ended after {0} turns", maxTurns);
      });
  if (failed(results))
    return llvm::createStringError(problem);
  return std::move(*results);
}
