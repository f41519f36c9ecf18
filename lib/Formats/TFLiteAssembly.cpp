//===- TFLiteAssembly.cpp - A model from parts of subgraphs ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteAssembly.h"

#include "TFLiteWriter.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;

static int32_t addTensor(ModelWriter &writer, const Assembly::Tensor &part) {
  auto tensor = std::make_unique<TensorT>();
  tensor->type = TensorType::INT32;
  if (part.original) {
    writer.copyFrom(part.original->subgraph);
    // Its quantisation may refer to further tensors.
    if (TensorNumbers numbers; part.isVerbatim && !part.shape)
      return writer.copyTensors(part.original->index, numbers).front();
    tensor = writer.unpackTensor(part.original->index);
  }
  if (!part.isVerbatim) {
    tensor->name = part.name;
    tensor->buffer = writer.addBuffer(part.data);
    tensor->sparsity = nullptr;
  }
  if (part.shape) {
    tensor->shape.assign(part.shape->begin(), part.shape->end());
    tensor->shape_signature.clear();
    tensor->has_rank = true;
  }
  return writer.addTensor(*tensor);
}

/// Enters `copies` as the numbers of `originals`.
static void match(const flatbuffers::Vector<int32_t> *originals,
                  ArrayRef<int32_t> copies, TensorNumbers &numbers) {
  for (auto [original, copy] : llvm::zip(toVector<int32_t>(originals), copies))
    numbers[original] = copy;
}

llvm::Expected<std::vector<uint8_t>>
tflite::assembleModel(ArrayRef<uint8_t> file, const Model &model,
                      const Assembly &assembly) {
  ModelWriter writer(file, &model);
  std::vector<int32_t> written;
  written.reserve(assembly.tensors.size());
  for (const Assembly::Tensor &tensor : assembly.tensors)
    written.push_back(addTensor(writer, tensor));
  auto renumber = [&](std::vector<int32_t> positions) {
    for (int32_t &position : positions)
      position = position == kLeftOut ? kLeftOut : written[position];
    return positions;
  };

  for (const Assembly::Operator &op : assembly.operators) {
    if (!op.original) {
      writer.addOperator(op.code, renumber(op.inputs), renumber(op.outputs),
                         op.options);
      continue;
    }
    auto [subgraph, index] = *op.original;
    const Operator &original =
        *model.subgraphs()->Get(subgraph)->operators()->Get(index);
    TensorNumbers numbers;
    match(original.inputs(), renumber(op.inputs), numbers);
    match(original.outputs(), renumber(op.outputs), numbers);
    writer.copyFrom(subgraph);
    writer.copyOperator(index, numbers);
  }

  std::vector<int32_t> inputs = renumber(assembly.inputs),
                       outputs = renumber(assembly.outputs);
  writer.copyFrom(0);
  writer.finishGraph(inputs, outputs);
  if (assembly.keepsInterface) {
    TensorNumbers numbers;
    match(model.subgraphs()->Get(0)->inputs(), inputs, numbers);
    match(model.subgraphs()->Get(0)->outputs(), outputs, numbers);
    writer.copySurroundings(numbers);
  } else {
    writer.copyOtherGraphs();
  }
  return writer.finish();
}
