//===- ResourceVariables.cpp - State in resource variables ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ResourceVariables.h"

#include "EthosUContainer.h"

using namespace carina;
using namespace carina::tflite;

int32_t ResourceVariableWriter::addHandle(size_t variable) {
  VarHandleOptionsT options;
  options.shared_name = (kOwnVariablePrefix + llvm::Twine(variable)).str();
  TensorT tensor;
  tensor.name = options.shared_name;
  tensor.type = TensorType::RESOURCE;
  int32_t handle = model.addTensor(tensor);
  BuiltinOptionsUnion packed;
  packed.Set(std::move(options));
  model.addOperator(BuiltinOperator::VAR_HANDLE, {}, {handle}, packed);
  return handle;
}

void ResourceVariableWriter::read(size_t variable,
                                  llvm::ArrayRef<int32_t> tensors) {
  if (handles.empty()) {
    CallOnceOptionsT options;
    options.init_subgraph_index = model.getNumSourceGraphs();
    BuiltinOptionsUnion packed;
    packed.Set(options);
    model.addOperator(BuiltinOperator::CALL_ONCE, {}, {}, packed);
  }
  handles[variable] = addHandle(variable);
  for (int32_t tensor : tensors)
    model.addOperator(BuiltinOperator::READ_VARIABLE, {handles[variable]},
                      {tensor});
}

void ResourceVariableWriter::assign(size_t variable, int32_t tensor) {
  model.addOperator(BuiltinOperator::ASSIGN_VARIABLE,
                    {handles[variable], tensor}, {});
}

void ResourceVariableWriter::addInitializer() {
  if (handles.empty())
    return;
  for (auto [variable, info] : llvm::enumerate(variables)) {
    int32_t handle = addHandle(variable);
    TensorT tensor;
    describe(info, tensor);
    tensor.buffer = model.addBuffer(
        initialValues.emplace_back(makeInitialState(info)).bytes);
    model.addOperator(BuiltinOperator::ASSIGN_VARIABLE,
                      {handle, model.addTensor(tensor)}, {});
  }
  model.finishGraph({}, {}, "initial_state");
}
