//===- Shapes.cpp - Infers the shapes of a model's tensors ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Shapes.h"

#include "Operators.h"
#include "ShapeRules.h"
#include "carina/Support/InputLimits.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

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

namespace {
class ShapeInference {
public:
  ShapeInference(const Model &model, Graph &graph, Location loc);

  LogicalResult setInputs(ArrayRef<InputShape> shapes);
  LogicalResult visit(int64_t index);

  InferredShapes result;

private:
  /// Null if the index is out of range, which the importer reports.
  const tflite::Tensor *findEntry(int64_t index) const;
  bool isUnranked(const tflite::Tensor &entry) const;
  bool isOpen(const tflite::Tensor &entry) const;
  /// Nothing if it is unknown, or is none that a tensor could have.
  std::optional<Shape> getShape(int32_t index) const;
  void setShape(int32_t index, const Shape &shape);
  void setUnknown(int32_t index);
  LogicalResult checkIsFixed(int32_t input);
  /// Returns whether `shape` can be that of the tensor.
  bool adopt(int32_t index, const Shape &shape, bool isResized);
  void resizeState(const Operator &op);
  LogicalResult inferResults(int64_t index, BuiltinOperator code);

  const Model &model;
  const SubGraph &subgraph;
  Graph &graph;
  Location loc;
  /// Old converters do not, so there an empty shape is that of a scalar.
  bool marksRanks;
  bool hasGivenNotice = false;
  /// The tensors that depend on an input that the user has resized. Nothing
  /// that the file says about their shapes holds.
  DenseSet<int64_t> resized;
};
} // namespace

ShapeInference::ShapeInference(const Model &model, Graph &graph, Location loc)
    : model(model), subgraph(*model.subgraphs()->Get(0)), graph(graph),
      loc(loc),
      marksRanks(llvm::any_of(
          toVector<const tflite::Tensor *>(subgraph.tensors()),
          [](const tflite::Tensor *entry) { return entry->has_rank(); })) {
  result.isFolded.resize(getSize(subgraph.operators()));
  result.isMisfit.resize(getSize(subgraph.operators()));
}

const tflite::Tensor *ShapeInference::findEntry(int64_t index) const {
  return index >= 0 && index < getSize(subgraph.tensors())
             ? subgraph.tensors()->Get(index)
             : nullptr;
}

/// The shape of a tensor, with -1 for each size that is a placeholder.
static Shape getSignature(const tflite::Tensor &entry) {
  return toVector<int64_t>(getSize(entry.shape_signature())
                               ? entry.shape_signature()
                               : entry.shape());
}

bool ShapeInference::isUnranked(const tflite::Tensor &entry) const {
  return marksRanks && !entry.has_rank() && getSize(entry.shape()) == 0;
}

bool ShapeInference::isOpen(const tflite::Tensor &entry) const {
  return isUnranked(entry) || llvm::is_contained(getSignature(entry), -1);
}

/// Whether rules can multiply its sizes without overflow.
static bool isBounded(ArrayRef<int64_t> shape) {
  Shape filled = shape;
  llvm::replace(filled, int64_t{0}, int64_t{1});
  return std::ssize(shape) <= kMaxTensorRank &&
         isValidShape(ElementType::Int8, filled);
}

std::optional<Shape> ShapeInference::getShape(int32_t index) const {
  if (auto known = result.changed.find(index); known != result.changed.end())
    return known->second;
  const tflite::Tensor *entry = findEntry(index);
  Shape shape = entry ? toVector<int64_t>(entry->shape()) : Shape();
  if (result.unknown.contains(index) || !isBounded(shape))
    return std::nullopt;
  return shape;
}

void ShapeInference::setShape(int32_t index, const Shape &shape) {
  if (shape == toVector<int64_t>(findEntry(index)->shape()))
    return;
  result.changed[index] = shape;
  if (GraphTensor *tensor = graph.findTensor(index))
    tensor->shape = shape;
}

void ShapeInference::setUnknown(int32_t index) {
  result.unknown.insert(index);
  if (GraphTensor *tensor = graph.findTensor(index))
    tensor->hasUnknownShape = true;
}

LogicalResult ShapeInference::checkIsFixed(int32_t input) {
  const tflite::Tensor *entry = findEntry(input);
  Shape signature = entry ? getSignature(*entry) : Shape();
  if (!llvm::is_contained(signature, -1))
    return success();
  std::string fact =
      llvm::formatv("input '{0}' has the dynamic shape {1}",
                    toStringRef(entry->name()), formatShape(signature));
  if (llvm::is_contained(llvm::drop_begin(signature), -1))
    return emitError(loc) << fact << "; fix it with --input-shape";
  if (!std::exchange(hasGivenNotice, true))
    emitRemark(loc) << fact << "; using "
                    << formatShape(toVector<int64_t>(entry->shape()));
  return success();
}

LogicalResult ShapeInference::setInputs(ArrayRef<InputShape> shapes) {
  DenseSet<int64_t> given;
  for (auto [position, shape] : llvm::enumerate(shapes)) {
    FailureOr<int64_t> index = findInput(model, graph, shape, position, loc);
    if (failed(index))
      return failure();
    GraphTensor &input = *graph.findTensor(*index);
    if (!given.insert(*index).second)
      return emitError(loc)
             << "input " << input.label << " is given two shapes";
    if (failed(checkShape(input, shape.shape, loc)))
      return failure();
    if (input.shape != shape.shape)
      resized.insert(*index);
    setShape(int32_t(*index), shape.shape);
  }
  for (int32_t input : toVector<int32_t>(subgraph.inputs()))
    if (!given.contains(input) && failed(checkIsFixed(input)))
      return failure();
  return success();
}

bool ShapeInference::adopt(int32_t index, const Shape &shape, bool isResized) {
  const tflite::Tensor &entry = *findEntry(index);
  const GraphTensor *tensor = graph.findTensor(index);
  bool fits = llvm::equal(
      shape, getSignature(entry), [&](int64_t size, int64_t declared) {
        return isResized || declared == -1 || declared == size;
      });
  // A tensor with data or a scale for each channel is tied to its shape.
  bool isTied = tensor && shape != tensor->shape &&
                (tensor->isConstant() || tensor->scales.size() > 1);
  if (!(fits || isUnranked(entry)) || isTied || !isBounded(shape))
    return false;
  if (llvm::is_contained(shape, 0))
    setUnknown(index);
  else if (!tensor || isValidShape(tensor->type, shape))
    setShape(index, shape);
  else
    return false;
  return true;
}

/// An LSTM's variables have a row for each sequence of its input.
void ShapeInference::resizeState(const Operator &op) {
  const auto *options =
      op.builtin_options_as_UnidirectionalSequenceLSTMOptions();
  std::vector<int32_t> inputs = toVector<int32_t>(op.inputs());
  if (!options || inputs.empty() || !result.changed.contains(inputs.front()))
    return;
  const Shape &sequences = result.changed.at(inputs.front());
  for (int32_t input : inputs)
    if (const GraphTensor *state = graph.findTensor(input);
        state && state->isVariable && state->getRank() == 2 &&
        sequences.size() == 3)
      adopt(input, {sequences[options->time_major()], state->shape.back()},
            /*isResized=*/true);
}

LogicalResult ShapeInference::inferResults(int64_t index,
                                           BuiltinOperator code) {
  const Operator &op = *subgraph.operators()->Get(index);
  ShapeQuery query{op, graph};
  bool areKnown = true, haveChanged = false, isResized = false;
  for (int32_t input : toVector<int32_t>(op.inputs())) {
    std::optional<Shape> shape = getShape(input);
    areKnown &= shape.has_value();
    haveChanged |= result.changed.contains(input);
    isResized |= resized.contains(input);
    query.inputs.push_back(shape.value_or(Shape()));
  }
  ShapeRule rule = findShapeRule(code);
  if (!rule && isResized && haveChanged && getSize(op.outputs()))
    return emitError(loc) << "with the given input shapes, "
                          << describeOperator(model, index)
                          << ": the shapes of its results cannot be inferred";

  for (auto [position, output] :
       llvm::enumerate(toVector<int32_t>(op.outputs()))) {
    const tflite::Tensor *entry = findEntry(output);
    if (!entry)
      continue;
    if (isResized)
      resized.insert(output);
    // Converters leave the shape out if they do not know the operator.
    bool isGuess =
        isOpen(*entry) || (isResized && (rule || !areKnown)) ||
        (code == BuiltinOperator::CUSTOM && !getSize(entry->shape()));
    if (!isGuess && !haveChanged)
      continue;
    query.position = position;
    query.declared = getSignature(*entry);
    query.outcome =
        rule && areKnown ? ShapeQuery::Inferred : ShapeQuery::Dynamic;
    Shape shape = rule && areKnown ? rule(query) : Shape();
    if (query.outcome == ShapeQuery::Dynamic) {
      if (isGuess)
        setUnknown(output);
    } else if (query.outcome == ShapeQuery::Misfit ||
               !adopt(output, shape, isResized)) {
      result.isMisfit.set(index);
    }
  }
  return success();
}

LogicalResult ShapeInference::visit(int64_t index) {
  const Operator &op = *subgraph.operators()->Get(index);
  std::optional<BuiltinOperator> code = findBuiltinOperator(model, op);
  if (!code)
    return success();
  resizeState(op);
  if (failed(inferResults(index, *code)))
    return failure();
  result.isFolded[index] =
      !result.isMisfit[index] && foldShapeArithmetic(op, *code, graph);
  return success();
}

FailureOr<InferredShapes> tflite::inferShapes(const Model &model, Graph &graph,
                                              ArrayRef<InputShape> given,
                                              Location loc) {
  ShapeInference inference(model, graph, loc);
  if (failed(inference.setInputs(given)))
    return failure();
  for (int64_t index = 0, count = inference.result.isFolded.size();
       index < count; ++index)
    if (failed(inference.visit(index)))
      return failure();
  return std::move(inference.result);
}

FailureOr<TFLiteShapes> carina::inferTFLiteShapes(ArrayRef<uint8_t> file,
                                                  StringRef fileName,
                                                  MLIRContext *context,
                                                  ArrayRef<InputShape> given) {
  Location loc = FileLineColLoc::get(context, fileName, 0, 0);
  llvm::Expected<const Model *> model = readModel(file);
  if (!model)
    return emitError(loc) << toString(model.takeError());
  TosaBuilder unused(loc, context);
  Graph graph(file, **model, unused);
  FailureOr<InferredShapes> shapes = inferShapes(**model, graph, given, loc);
  if (failed(shapes))
    return failure();
  return static_cast<TFLiteShapes &&>(*shapes);
}
