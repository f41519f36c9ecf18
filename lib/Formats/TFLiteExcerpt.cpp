//===- TFLiteExcerpt.cpp - Part of a model as a model ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteExcerpt.h"

#include "TFLiteWriter.h"

using namespace carina;
using llvm::ArrayRef;

llvm::Expected<std::vector<uint8_t>>
tflite::extractModel(ArrayRef<uint8_t> file, const Excerpt &excerpt) {
  llvm::Expected<const Model *> model = readModel(file);
  if (!model)
    return model.takeError();
  ModelWriter writer(file, *model);
  writer.replaceShapes(excerpt.shapes);
  TensorNumbers numbers;
  for (auto [index, data] : excerpt.constants) {
    std::unique_ptr<TensorT> tensor = writer.unpackTensor(index);
    tensor->buffer = writer.addBuffer(data);
    numbers[index] = writer.addTensor(*tensor);
  }
  std::vector<int32_t> inputs = writer.copyTensors(excerpt.inputs, numbers);
  std::vector<int32_t> outputs = writer.copyTensors(excerpt.outputs, numbers);
  for (int64_t index : excerpt.operators)
    writer.copyOperator(index, numbers);
  writer.finishGraph(inputs, outputs);
  for (auto [tensor, replaced] : excerpt.standIns)
    numbers.insert({replaced, numbers.at(tensor)});
  writer.copySurroundings(numbers);
  return writer.finish();
}
