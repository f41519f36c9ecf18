//===- HostVariables.cpp - Runs resource variables ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "HostVariables.h"

#include "carina/Support/Error.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

bool HostVariables::takes(const FileOperator &op) {
  return llvm::is_contained<llvm::StringRef>(
      {"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"}, op.name);
}

auto HostVariables::readAccess(const tflite::SubGraph &graph,
                               const tflite::Operator &op, Handles &known)
    -> Expected<Access> {
  auto inputs = tflite::toVector<int32_t>(op.inputs());
  if (const auto *options = op.builtin_options_as_VarHandleOptions();
      options && tflite::getSize(op.outputs()) == 1)
    return Access{known[op.outputs()->Get(0)] = {
                      tflite::toStringRef(options->container()).str(),
                      tflite::toStringRef(options->shared_name()).str()}};
  if (inputs.empty() || !known.contains(inputs.front()))
    return makeError("its variable comes from no VAR_HANDLE");
  Access access{known.at(inputs.front())};
  if (inputs.size() == 2 && inputs[1] >= 0 &&
      inputs[1] < tflite::getSize(graph.tensors()))
    if (Error error = getBufferData(file.source, *model,
                                    graph.tensors()->Get(inputs[1])->buffer())
                          .moveInto(access.data))
      return error;
  return access;
}

auto HostVariables::initialise(const tflite::Operator &op) -> Expected<Access> {
  const auto *options = op.builtin_options_as_CallOnceOptions();
  int64_t index = options ? options->init_subgraph_index() : 0;
  if (index < 1 || index >= tflite::getSize(model->subgraphs()))
    return makeError("it names no subgraph");
  const tflite::SubGraph &graph = *model->subgraphs()->Get(index);
  Handles known;
  Access access;
  for (const auto *step :
       tflite::toVector<const tflite::Operator *>(graph.operators())) {
    auto code = getOperatorCode(*model, *step);
    if (!code)
      return code.takeError();
    using enum tflite::BuiltinOperator;
    bool assigns = getBuiltinOperator(**code) == ASSIGN_VARIABLE;
    auto found = llvm::expectedToOptional(readAccess(graph, *step, known));
    if (!found || (assigns ? found->data.empty()
                           : getBuiltinOperator(**code) != VAR_HANDLE))
      return makeError("its subgraph does more than assign constants");
    access = *found;
    // Another entry may have run before.
    if (assigns)
      values.try_emplace(access.variable, access.data);
  }
  return access;
}

Error HostVariables::prepare(const FileOperator &op) {
  if (!model)
    if (Error error = tflite::readModel(file.source).moveInto(model))
      return error;
  const tflite::SubGraph &graph = *model->subgraphs()->Get(0);
  const tflite::Operator &original = *graph.operators()->Get(op.sourceIndex);
  Access &access = accesses[op.sourceIndex];
  if (Error error =
          (op.name == "CALL_ONCE" ? initialise(original)
                                  : readAccess(graph, original, handles))
              .moveInto(access))
    return error;
  size_t reads = op.name == "ASSIGN_VARIABLE" && access.data.empty();
  size_t writes = op.name == "READ_VARIABLE";
  if (op.inputs.size() != reads || op.outputs.size() != writes)
    return makeError("its variable is no array of numbers");
  return Error::success();
}

bool HostVariables::isOwn(const FileOperator &op) const {
  auto access = accesses.find(op.sourceIndex);
  return access != accesses.end() &&
         access->second.variable.second.starts_with(kOwnVariablePrefix);
}

Expected<std::vector<Tensor>> HostVariables::run(const FileOperator &op,
                                                 ArrayRef<Tensor> inputs) {
  const Access &access = accesses.at(op.sourceIndex);
  if (op.name == "ASSIGN_VARIABLE")
    values[access.variable] =
        inputs.empty() ? access.data : ArrayRef(inputs.front().bytes);
  if (op.name != "READ_VARIABLE")
    return std::vector<Tensor>();
  if (!values.contains(access.variable))
    return makeError("variable '{0}' is read before it has a value",
                     access.variable.second);
  const TensorInfo &info = file.tensors[op.outputs.front()].info;
  return std::vector<Tensor>{
      {info.type, info.shape, values.at(access.variable)}};
}
