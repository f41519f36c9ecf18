//===- SourceModel.cpp - A source model on the interpreter ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "SourceModel.h"

#include "carina/Formats/CompiledFile.h"
#include "carina/Import/LoadModel.h"
#include "carina/Import/ModelInterface.h"
#include "carina/Interpreter/Interpreter.h"

using namespace carina;
using namespace carina;
using namespace mlir;

LogicalResult SourceModel::describeInterface() {
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return failure();
  inputs = std::move(interface->inputs);
  outputs = std::move(interface->outputs);
  for (const TensorInfo &info : interface->state)
    state.push_back(makeInitialState(info));
  return success();
}

std::unique_ptr<SourceModel>
SourceModel::create(StringRef path, ArrayRef<uint8_t> file,
                    std::shared_ptr<MLIRContext> context,
                    ArrayRef<InputShape> shapes) {
  auto model = std::make_unique<SourceModel>();
  model->context = std::move(context);
  model->module = loadModel(file, path, model->context.get(), shapes);
  if (!model->module)
    return nullptr;
  FailureOr<func::FuncOp> entry = getEntryFunction(*model->module);
  if (failed(entry))
    return nullptr;
  model->function = *entry;
  if (failed(model->describeInterface()))
    return nullptr;
  return model;
}

FailureOr<std::vector<Tensor>> SourceModel::run(ArrayRef<Tensor> values) {
  std::vector<Tensor> arguments = values;
  llvm::append_range(arguments, state);
  FailureOr<std::vector<Tensor>> results = interpret(function, arguments);
  if (failed(results))
    return failure();
  state.assign(results->begin() + outputs.size(), results->end());
  results->resize(outputs.size());
  return results;
}
