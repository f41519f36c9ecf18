//===- FallbackRecorder.cpp - Writing carina.fallback ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FallbackRecorder.h"

#include "CpuOperators.h"
#include "carina/Dialect/Model/Fallback.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

void FallbackRecorder::endOperator(Block &body) {
  for (Operation &op : llvm::reverse(body))
    if (!owners.try_emplace(&op, operators).second)
      break;
  ++operators;
}

void FallbackRecorder::endOperators() {
  for (const Operator *op : getOperators(*model.subgraphs()->Get(0))) {
    for (int32_t index : getInputsAndOutputs(*op)) {
      Value value;
      if (const GraphTensor *tensor = graph.findTensor(index))
        value = tensor->isVariable ? graph.findStateArgument(*tensor)
                                   : tensor->value;
      values.emplace_back(value, value ? findSignedForm(value.getDefiningOp())
                                       : nullptr);
    }
  }
}

static ElementsAttr getResource(MLIRContext *context, StringRef name,
                                ArrayRef<int32_t> numbers) {
  return createResource(
      RankedTensorType::get(std::ssize(numbers), IntegerType::get(context, 32)),
      name,
      {reinterpret_cast<const char *>(numbers.data()), numbers.size() * 4});
}

void FallbackRecorder::attachTo(func::FuncOp function,
                                const InferredShapes &shapes) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  Excerpt excerpt{.shapes = shapes.changed};
  for (auto [index, op] : llvm::enumerate(getOperators(subgraph))) {
    excerpt.operators.push_back(int64_t(index));
    for (int32_t input : toVector<int32_t>(op->inputs()))
      if (graph.isConstant(input) && !graph.findTensor(input)->isDecoded)
        excerpt.constants[input] = graph.findTensor(input)->data;
  }
  // Damage that the translation never met only rules the CPU out.
  auto source =
      llvm::expectedToOptional(extractWithInterface(file, model, excerpt));
  if (!source || values.empty())
    return;

  DenseMap<Value, int32_t> numbers;
  SmallVector<int32_t> counts(operators), places;
  for (Value argument : function.getArguments())
    numbers.try_emplace(argument, numbers.size());
  for (Operation &op : function.front()) {
    for (Value result : op.getResults())
      numbers.try_emplace(result, numbers.size());
    if (auto owner = owners.find(&op); owner != owners.end())
      ++counts[owner->second];
  }
  for (auto [value, signedForm] : values)
    places.push_back(numbers.lookup_or(
        value, numbers.contains(signedForm)
                   ? Fallback::onlySigned(numbers.at(signedForm))
                   : Fallback::kNone));

  MLIRContext *context = function.getContext();
  Fallback fallback{getBlobAttr(context, "fallback_model", *source),
                    getResource(context, "fallback_counts", counts),
                    getResource(context, "fallback_values", places)};
  fallback.digest = fallback.computeDigest(function.front());
  function->setAttr(kFallbackAttrName, fallback.getAttr());
}
