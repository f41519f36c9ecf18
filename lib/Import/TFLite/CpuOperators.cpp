//===- CpuOperators.cpp - Operators that stay as they are -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CpuOperators.h"

#include "Operators.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Expected;

/// Null if the tensor is left out, or is no array that Carina could place.
static Expected<GraphTensor *> findArray(Graph &graph, int32_t index) {
  if (index == kLeftOut)
    return nullptr;
  Expected<GraphTensor &> tensor = graph.getTensor(index);
  if (tensor)
    return tensor->isVariable ? nullptr : &*tensor;
  if (!tensor.errorIsA<UnsupportedError>())
    return tensor.takeError();
  consumeError(tensor.takeError());
  return nullptr;
}

FailureOr<tosa::CustomOp> CpuOperators::keep(int64_t index, StringRef reason) {
  const Operator &op = *model.subgraphs()->Get(0)->operators()->Get(index);
  const OperatorCode &code = *cantFail(getOperatorCode(model, op));
  auto emitError = [&] {
    return mlir::emitError(fileLoc) << describeOperator(model, index) << ": ";
  };
  bool isOrdered = mayCallSubgraphs(getBuiltinOperator(code));

  SmallVector<Value> operands;
  SmallVector<int32_t> inputs, outputs;
  SmallVector<GraphTensor *> written;
  SmallVector<Type> types;
  SmallPtrSet<GraphTensor *, 4> seen;
  auto numInputs = int32_t(getSize(op.inputs()));
  for (auto [position, number] : llvm::enumerate(getInputsAndOutputs(op))) {
    Expected<GraphTensor *> found = findArray(graph, number);
    if (!found)
      return emitError() << toString(found.takeError());
    GraphTensor *tensor = *found;
    if (!tensor) {
      isOrdered |= number != kLeftOut;
    } else if (int32_t(position) >= numInputs) {
      if (tensor->isConstant() || tensor->value || !seen.insert(tensor).second)
        return emitError() << "it writes tensor " << tensor->label
                           << ", which already has a value";
      outputs.push_back(int32_t(position) - numInputs);
      written.push_back(tensor);
      types.push_back(
          tensor->hasUnknownShape
              ? RankedTensorType::get(ShapedType::kDynamic, builder.getI8Type())
              : graph.getType(*tensor));
    } else if (tensor->isConstant()) {
      if (!tensor->isDecoded)
        excerpt.constants[number] = tensor->data;
    } else if (!tensor->value) {
      return emitError() << describeUnwritten(*tensor);
    } else if (seen.insert(tensor).second) {
      inputs.push_back(int32_t(position));
      operands.push_back(tensor->value);
    }
  }

  auto custom = tosa::CustomOp::create(builder, types, getOperatorName(code),
                                       kTFLiteDomain,
                                       /*implementation_attrs=*/"", operands);
  CpuOperator{std::ssize(excerpt.operators), inputs, outputs,
              isOrdered || written.empty(), reason.str()}
      .attachTo(custom);
  // Only where the uncertainty starts, since all that follows shares it.
  if (llvm::all_of(operands, [](Value operand) {
        return cast<ShapedType>(operand.getType()).hasStaticShape();
      }))
    for (const GraphTensor *tensor : written)
      if (tensor->hasUnknownShape && !tensor->shape.empty())
        emitWarning(fileLoc)
            << describeOperator(model, index) << ": the shape of tensor "
            << tensor->label
            << " is known only at run time; it keeps the source's placeholder "
            << formatShape(tensor->shape)
            << ", which TFLite Micro does not resize";
  excerpt.operators.push_back(index);
  for (auto [tensor, result] : llvm::zip_equal(written, custom.getResults()))
    tensor->value = result;
  return custom;
}

Expected<std::vector<uint8_t>>
tflite::extractWithInterface(ArrayRef<uint8_t> file, const Model &model,
                             Excerpt excerpt) {
  const SubGraph &subgraph = *model.subgraphs()->Get(0);
  excerpt.inputs = toVector<int32_t>(subgraph.inputs());
  excerpt.outputs = toVector<int32_t>(subgraph.outputs());
  return extractModel(file, excerpt);
}

LogicalResult tflite::attachSource(func::FuncOp function,
                                   ArrayRef<uint8_t> file, const Model &model,
                                   Excerpt excerpt) {
  if (excerpt.operators.empty() && getSize(model.metadata()) == 0 &&
      getSize(model.signature_defs()) <= 1)
    return success();
  Expected<std::vector<uint8_t>> source =
      extractWithInterface(file, model, std::move(excerpt));
  if (!source)
    return emitError(function.getLoc()) << toString(source.takeError());
  function->setAttr(kSourceAttrName,
                    getBlobAttr(function.getContext(), "source", *source));
  return success();
}
