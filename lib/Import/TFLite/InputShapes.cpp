//===- InputShapes.cpp - Other shapes for a model's inputs ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The operators' importers know the shapes of their results. They are run once
// on a body that is thrown away, and what they find is written into the file.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Variables.h"
#include "carina/Import/TFLite.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

/// The index of the tensor that the `position`th given shape is meant for.
static FailureOr<int64_t> findInput(const Model &model, Graph &graph,
                                    const InputShape &given, size_t position,
                                    Location loc) {
  std::vector<int64_t> inputs =
      toVector<int64_t>(model.subgraphs()->Get(0)->inputs());
  SmallVector<std::string> labels;
  for (auto [place, index] : llvm::enumerate(inputs)) {
    llvm::Expected<GraphTensor &> tensor = graph.getTensor(index);
    if (!tensor)
      return emitError(loc)
             << "input " << place << ": " << toString(tensor.takeError());
    if (given.name.empty()
            ? place == position
            : given.name == tensor->name || given.name == tensor->signatureName)
      return index;
    labels.push_back(tensor->label);
  }
  return emitError(loc) << "the model has no input "
                        << (given.name.empty() ? std::to_string(position)
                                               : "'" + given.name + "'")
                        << "; it has " << llvm::join(labels, ", ");
}

static LogicalResult checkShape(const GraphTensor &input,
                                ArrayRef<int64_t> shape, Location loc) {
  if (shape.size() != input.shape.size())
    return emitError(loc) << "input " << input.label << " has "
                          << input.getRank()
                          << " dimensions, so it cannot take the shape "
                          << formatShape(shape);
  if (!isValidShape(input.type, shape))
    return emitError(loc) << "input " << input.label
                          << " cannot take the shape " << formatShape(shape)
                          << ", which is empty or takes 2 GiB or more";
  return success();
}

static void overwrite(MutableArrayRef<uint8_t> file,
                      const flatbuffers::Vector<int32_t> *sizes,
                      ArrayRef<int64_t> shape) {
  if (!sizes || sizes->size() != shape.size())
    return;
  uint8_t *bytes = &file[sizes->Data() - file.data()];
  for (auto [axis, size] : llvm::enumerate(shape))
    llvm::support::endian::write32le(bytes + axis * sizeof(int32_t),
                                     static_cast<uint32_t>(size));
}

namespace {
class ShapeInference {
public:
  ShapeInference(ArrayRef<uint8_t> file, const Model &model, Location loc)
      : model(model), subgraph(*model.subgraphs()->Get(0)), loc(loc),
        builder(loc, loc.getContext()), graph(file, model, builder),
        variables(file, model, graph, builder) {
    builder.setInsertionPointToEnd(&body);
    graph.infersShapes = true;
  }

  LogicalResult setInputs(ArrayRef<InputShape> shapes);
  LogicalResult propagate();
  LogicalResult write(MutableArrayRef<uint8_t> file);

private:
  void define(const flatbuffers::Vector<int32_t> *indices);
  bool hasChanged(int64_t index);

  const Model &model;
  const SubGraph &subgraph;
  Location loc;
  Block body;
  TosaBuilder builder;
  Graph graph;
  Variables variables;
  /// The inputs that were given a shape.
  SmallVector<int64_t> given;
};
} // namespace

/// Gives tensors values of the shapes that they have now.
void ShapeInference::define(const flatbuffers::Vector<int32_t> *indices) {
  for (int64_t index : toVector<int64_t>(indices))
    if (GraphTensor *tensor = graph.findTensor(index))
      tensor->value = body.addArgument(graph.getType(*tensor), loc);
}

bool ShapeInference::hasChanged(int64_t index) {
  const GraphTensor *tensor = graph.findTensor(index);
  return tensor &&
         tensor->shape !=
             toVector<int64_t>(subgraph.tensors()->Get(index)->shape());
}

LogicalResult ShapeInference::setInputs(ArrayRef<InputShape> shapes) {
  for (auto [position, shape] : llvm::enumerate(shapes)) {
    FailureOr<int64_t> index = findInput(model, graph, shape, position, loc);
    if (failed(index))
      return failure();
    GraphTensor &input = *graph.findTensor(*index);
    if (llvm::is_contained(given, *index))
      return emitError(loc)
             << "input " << input.label << " is given two shapes";
    if (failed(checkShape(input, shape.shape, loc)))
      return failure();
    input.shape = shape.shape;
    given.push_back(*index);
  }
  define(subgraph.inputs());
  return success();
}

LogicalResult ShapeInference::propagate() {
  for (int64_t index = 0; index < getSize(subgraph.operators()); ++index) {
    const Operator &op = *subgraph.operators()->Get(index);
    std::string problem;
    {
      ScopedDiagnosticHandler handler(
          loc.getContext(),
          [&](Diagnostic &diagnostic) { problem = diagnostic.str(); });
      if (variables.import(index) ||
          succeeded(importOperator(model, index, graph, builder, loc)))
        continue;
    }
    // An operator that is left as it is keeps its shapes.
    if (llvm::any_of(toVector<int64_t>(op.inputs()),
                     [&](int64_t input) { return hasChanged(input); }))
      return emitError(loc) << "with the given input shapes, " << problem;
    define(op.outputs());
  }
  return success();
}

LogicalResult ShapeInference::write(MutableArrayRef<uint8_t> file) {
  SmallVector<int64_t> changed = given;
  for (int64_t index = 0; index < getSize(subgraph.tensors()); ++index)
    if (hasChanged(index))
      changed.push_back(index);
  for (int64_t index : changed) {
    const tflite::Tensor &entry = *subgraph.tensors()->Get(index);
    overwrite(file, entry.shape(), graph.findTensor(index)->shape);
    overwrite(file, entry.shape_signature(), graph.findTensor(index)->shape);
  }
  for (int64_t index = 0; index < getSize(subgraph.tensors()); ++index)
    if (hasChanged(index))
      return emitError(loc) << "tensor " << graph.findTensor(index)->label
                            << " shares its shape with another, so the model "
                               "cannot be resized";
  return success();
}

LogicalResult carina::setInputShapes(MutableArrayRef<uint8_t> file,
                                     StringRef fileName,
                                     ArrayRef<InputShape> shapes,
                                     MLIRContext *context) {
  if (shapes.empty())
    return success();
  context->loadDialect<tosa::TosaDialect>();
  Location loc = FileLineColLoc::get(context, fileName, 0, 0);
  if (!hasIdentifier(file))
    return emitError(loc)
           << "input shapes can only be given for a TFLite model";
  llvm::Expected<const Model *> model = readModel(file);
  if (!model)
    return emitError(loc) << toString(model.takeError());
  ShapeInference inference(file, **model, loc);
  return success(succeeded(inference.setInputs(shapes)) &&
                 succeeded(inference.propagate()) &&
                 succeeded(inference.write(file)));
}
