//===- CpuOperators.cpp - Runs a compiled file's CPU operators ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CpuOperators.h"

#include "carina/Formats/TFLiteExcerpt.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

#include <set>

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// Returns as an error what `action` would print if it fails.
static Error captureFailure(mlir::MLIRContext &context,
                            llvm::function_ref<bool()> action) {
  std::string message;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &found) {
    if (found.getSeverity() == mlir::DiagnosticSeverity::Error)
      message = found.str();
  });
  if (action())
    return Error::success();
  // The importer counts the operator as the first of its model.
  StringRef reason = message;
  if (reason.starts_with("operator 0 ("))
    reason = reason.split("): ").second;
  return llvm::createStringError(reason);
}

Error CpuOperators::prepare(size_t index) {
  const FileOperator &op = file.operators[index];
  tflite::Excerpt excerpt = {{op.sourceIndex}};
  for (size_t position : op.inputs)
    excerpt.inputs.push_back(file.tensors[position].sourceIndex.value_or(-1));
  for (size_t position : op.outputs)
    excerpt.outputs.push_back(file.tensors[position].sourceIndex.value_or(-1));
  Expected<std::vector<uint8_t>> model = extractModel(file.source, excerpt);
  if (!model)
    return model.takeError();
  if (!context)
    context = createContext([](const Message &) {});
  return captureFailure(*context, [&] {
    models[index] = SourceModel::create(op.name, *model, context);
    return models[index] != nullptr;
  });
}

Expected<std::vector<Tensor>> CpuOperators::run(size_t index,
                                                ArrayRef<Tensor> inputs) {
  llvm::FailureOr<std::vector<Tensor>> outputs;
  if (Error error = captureFailure(*context, [&] {
        outputs = models.at(index)->run(inputs);
        return succeeded(outputs);
      }))
    return error;
  return std::move(*outputs);
}

/// The inputs of `op` that match `operands`, as far as there are any.
static std::vector<int32_t> matchOperands(const tflite::Model &model,
                                          const tflite::Operator &op,
                                          ArrayRef<TensorInfo> operands) {
  std::vector<int32_t> found;
  for (int32_t index : tflite::toVector<int32_t>(op.inputs())) {
    auto info = llvm::expectedToOptional(tflite::getTensorInfo(model, index));
    if (info && found.size() < operands.size() &&
        !llvm::is_contained(found, index) &&
        info->name == operands[found.size()].name)
      found.push_back(index);
  }
  return found;
}

/// The operators that `outputs` depend on, in this inference or through state.
static std::vector<int64_t>
findAncestors(ArrayRef<const tflite::Operator *> operators,
              ArrayRef<int32_t> outputs) {
  std::set<int32_t> needed(outputs.begin(), outputs.end());
  std::vector<int64_t> ancestors;
  for (int64_t index : llvm::reverse(llvm::seq(std::ssize(operators)))) {
    auto written = tflite::toVector<int32_t>(operators[index]->outputs());
    if (!written.empty() && llvm::none_of(written, [&](int32_t tensor) {
          return needed.contains(tensor);
        }))
      continue;
    ancestors.push_back(index);
    for (int32_t tensor : tflite::toVector<int32_t>(operators[index]->inputs()))
      needed.insert(tensor);
  }
  std::ranges::reverse(ancestors);
  return ancestors;
}

Expected<std::vector<uint8_t>>
carina::cutBefore(ArrayRef<uint8_t> file, StringRef name,
                  ArrayRef<TensorInfo> operands) {
  Expected<const tflite::Model *> model = tflite::readModel(file);
  if (!model)
    return model.takeError();
  const tflite::SubGraph &graph = *(*model)->subgraphs()->Get(0);
  auto operators =
      tflite::toVector<const tflite::Operator *>(graph.operators());
  for (const tflite::Operator *op : operators) {
    Expected<const tflite::OperatorCode *> code = getOperatorCode(**model, *op);
    if (!code)
      return code.takeError();
    if (getOperatorName(**code) != name)
      continue;
    std::vector<int32_t> outputs = matchOperands(**model, *op, operands);
    if (outputs.size() == operands.size())
      return tflite::extractModel(
          file, {findAncestors(operators, outputs),
                 tflite::toVector<int32_t>(graph.inputs()), outputs});
  }
  return makeError("the model has no operator {0} with the same inputs", name);
}
