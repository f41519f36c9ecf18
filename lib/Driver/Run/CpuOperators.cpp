//===- CpuOperators.cpp - Runs a compiled file's CPU operators ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CpuOperators.h"

#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Formats/TFLiteExcerpt.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// Returns as an error what `action` would print if it fails.
static Error captureFailure(mlir::MLIRContext &context,
                            llvm::function_ref<bool()> action) {
  ErrorCatcher catcher(&context);
  if (action())
    return Error::success();
  // The importer counts the operator as the first of its model.
  StringRef reason = catcher.getMessage();
  if (reason.starts_with("operator 0 ("))
    reason = reason.split("): ").second;
  return llvm::createStringError(reason);
}

Error CpuOperators::prepare(size_t index) {
  const FileOperator &op = file.operators[index];
  if (HostVariables::takes(op))
    return variables.prepare(op);
  if (HostControl::takes(file, op))
    return HostControl::create(file, op, entry).moveInto(controls[index]);
  tflite::Excerpt excerpt = {{op.sourceIndex}};
  for (size_t position : op.inputs)
    excerpt.inputs.push_back(file.tensors[position].sourceIndex.value_or(-1));
  for (size_t position : op.outputs)
    excerpt.outputs.push_back(file.tensors[position].sourceIndex.value_or(-1));
  Expected<std::vector<uint8_t>> model = extractModel(file.source, excerpt);
  if (!model)
    return model.takeError();
  if (!source)
    source = cantFail(tflite::readModel(file.source));
  if (findSharedVariable(
          *source,
          *source->subgraphs()->Get(0)->operators()->Get(op.sourceIndex)))
    return makeError("it shares a variable with another operator");
  if (!context)
    context = createContext([](const Message &) {});
  if (Error error = captureFailure(*context, [&] {
        models[index] = SourceModel::create(op.name, *model, context);
        return models[index] != nullptr;
      }))
    return error;
  if (!llvm::equal(models[index]->outputs, file.getInfos(op.outputs),
                   [](auto &lhs, auto &rhs) { return lhs.shape == rhs.shape; }))
    return makeError("the file has only a placeholder for its result's shape");
  return Error::success();
}

Expected<std::vector<Tensor>>
CpuOperators::run(size_t index, ArrayRef<Tensor> inputs, int64_t maxLoopTurns) {
  if (controls.contains(index))
    return controls.at(index)->run(inputs, maxLoopTurns);
  if (HostVariables::takes(file.operators[index]))
    return variables.run(file.operators[index], inputs);
  llvm::FailureOr<std::vector<Tensor>> outputs;
  if (Error error = captureFailure(*context, [&] {
        models.at(index)->maxLoopTurns = maxLoopTurns;
        outputs = models.at(index)->run(inputs);
        return succeeded(outputs);
      }))
    return error;
  return std::move(*outputs);
}

Runnable::State CpuOperators::getState() const {
  Runnable::State pieces;
  for (const auto &[name, bytes] : variables.getValues())
    pieces.emplace_back(name.second, bytes);
  for (const auto &[index, model] : models)
    if (model)
      llvm::append_range(pieces, model->getState().value_or(Runnable::State()));
  return pieces;
}
