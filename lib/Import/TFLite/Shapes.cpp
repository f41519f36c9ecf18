//===- Shapes.cpp - Infers the shapes of a model's tensors ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Shapes.h"

#include "Folding.h"
#include "Operators.h"
#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Support/InputLimits.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

FailureOr<int32_t> ShapeInference::findInput(ArrayRef<int32_t> inputs,
                                             const InputShape &given,
                                             size_t position) {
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

ShapeInference::ShapeInference(const Model &model, Graph &graph, Location loc)
    : model(model), subgraph(graph.getSubgraph()), graph(graph), loc(loc),
      marksRanks(llvm::any_of(
          toVector<const tflite::Tensor *>(subgraph.tensors()),
          [](const tflite::Tensor *entry) { return entry->has_rank(); })) {
  workLeft = std::make_shared<int64_t>(kMaxTFLiteOperators);
  result.isFolded.resize(getSize(subgraph.operators()));
  result.isMisfit.resize(getSize(subgraph.operators()));
  isObscure.resize(getSize(subgraph.operators()));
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
  for (const auto *shapes : {&empty, &result.changed})
    if (auto known = shapes->find(index); known != shapes->end())
      return known->second;
  const tflite::Tensor *entry = graph.findEntry(index);
  Shape shape = entry ? toVector<int64_t>(entry->shape()) : Shape();
  if (result.unknown.contains(index) || !isBounded(shape))
    return std::nullopt;
  return shape;
}

void ShapeInference::setShape(int32_t index, const Shape &shape) {
  if (shape == toVector<int64_t>(graph.findEntry(index)->shape()))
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

bool ShapeInference::isFixed(int32_t input) const {
  Shape signature = getSignature(*graph.findEntry(input));
  return signature.empty() ||
         !llvm::is_contained(llvm::drop_begin(signature), -1);
}

LogicalResult ShapeInference::checkIsFixed(int32_t input) {
  const tflite::Tensor *entry = graph.findEntry(input);
  Shape signature = entry ? getSignature(*entry) : Shape();
  if (!llvm::is_contained(signature, -1))
    return success();
  std::string fact =
      llvm::formatv("input '{0}' has the dynamic shape {1}",
                    toStringRef(entry->name()), formatShape(signature));
  if (!isFixed(input))
    return emitError(loc) << fact << "; fix it with --input-shape";
  if (!std::exchange(hasGivenNotice, true))
    emitRemark(loc) << fact << "; using "
                    << formatShape(toVector<int64_t>(entry->shape()));
  return success();
}

LogicalResult ShapeInference::giveShape(int32_t input, const Shape &shape) {
  GraphTensor &tensor = *graph.findTensor(input);
  if (failed(checkShape(tensor, shape, loc)))
    return failure();
  if (tensor.shape != shape)
    resized.insert(input);
  tensor.shape = shape;
  tensor.hasUnknownShape = false;
  result.unknown.erase(input);
  result.changed.erase(input);
  empty.erase(input);
  setShape(input, shape);
  return success();
}

LogicalResult ShapeInference::setInputs(ArrayRef<InputShape> shapes) {
  DenseSet<int64_t> given;
  for (auto [position, shape] : llvm::enumerate(shapes)) {
    FailureOr<int32_t> index =
        findInput(toVector<int32_t>(subgraph.inputs()), shape, position);
    if (failed(index))
      return failure();
    if (!given.insert(*index).second)
      return emitError(loc) << "input " << graph.findTensor(*index)->label
                            << " is given two shapes";
    if (failed(giveShape(*index, shape.shape)))
      return failure();
  }
  for (int32_t input : toVector<int32_t>(subgraph.inputs()))
    if (!given.contains(input) && failed(checkIsFixed(input)))
      return failure();
  return success();
}

bool ShapeInference::canAdopt(int32_t index, const Shape &shape,
                              bool isResized) {
  const tflite::Tensor &entry = *graph.findEntry(index);
  const GraphTensor *tensor = graph.findTensor(index);
  bool fits = llvm::equal(
      shape, getSignature(entry), [&](int64_t size, int64_t declared) {
        return isResized || declared == -1 || declared == size;
      });
  // A tensor with data or a scale for each channel is tied to its shape.
  bool isTied = tensor && shape != tensor->shape &&
                (tensor->isConstant() || tensor->scales.size() > 1);
  return (fits || isUnranked(entry)) && !isTied && isBounded(shape) &&
         (!tensor || llvm::is_contained(shape, 0) ||
          isValidShape(tensor->type, shape));
}

bool ShapeInference::adopt(int32_t index, const Shape &shape, bool isResized) {
  if (!canAdopt(index, shape, isResized))
    return false;
  if (llvm::is_contained(shape, 0)) {
    setUnknown(index);
    empty[index] = shape;
  } else {
    setShape(index, shape);
  }
  return true;
}

bool ShapeInference::fits(int32_t index, const std::optional<Shape> &shape) {
  return !shape || canAdopt(index, *shape, /*isResized=*/true);
}

bool ShapeInference::bind(int32_t index, const std::optional<Shape> &shape) {
  if (!shape) {
    setUnknown(index);
    return true;
  }
  if (!canAdopt(index, *shape, /*isResized=*/false))
    resized.insert(index);
  return adopt(index, *shape, /*isResized=*/true);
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

std::optional<std::vector<Shape>>
ShapeInference::inferCallee(int32_t callee, ArrayRef<Shape> inputs) {
  if (callee < 1 || callee >= getSize(model.subgraphs()) ||
      depth == kMaxControlDepth)
    return std::nullopt;
  const SubGraph &body = *model.subgraphs()->Get(callee);
  *workLeft -= 1 + getSize(body.operators()) + getSize(body.tensors());
  if (*workLeft < 0 || getSize(body.inputs()) != std::ssize(inputs))
    return std::nullopt;
  Graph own = graph.enter(body);
  ShapeInference inner(model, own, loc);
  inner.depth = depth + 1;
  inner.workLeft = workLeft;
  for (auto [input, shape] :
       llvm::zip_equal(toVector<int32_t>(body.inputs()), inputs))
    if (!own.findEntry(input) || !inner.bind(input, shape))
      return std::nullopt;
  for (int64_t index = 0; index < getSize(body.operators()); ++index)
    if (inner.visit(index); !inner.describeFault(index).empty())
      return std::nullopt;
  std::vector<Shape> outputs;
  for (int32_t output : toVector<int32_t>(body.outputs())) {
    std::optional<Shape> shape = inner.getShape(output);
    if (!shape)
      return std::nullopt;
    outputs.push_back(*shape);
  }
  return outputs;
}

bool ShapeInference::inferControl(const Operator &op, ArrayRef<Shape> inputs) {
  std::optional<std::vector<Shape>> shapes, others;
  if (const auto *loop = op.builtin_options_as_WhileOptions()) {
    shapes = inferCallee(loop->body_subgraph_index(), inputs);
    others = inputs.vec();
  } else if (const auto *branch = op.builtin_options_as_IfOptions();
             branch && !inputs.empty()) {
    shapes = inferCallee(branch->then_subgraph_index(), inputs.drop_front());
    others = inferCallee(branch->else_subgraph_index(), inputs.drop_front());
  }
  std::vector<int32_t> outputs = toVector<int32_t>(op.outputs());
  if (!shapes || shapes != others ||
      !llvm::equal(outputs, *shapes, [&](int32_t output, const Shape &shape) {
        return graph.findEntry(output) && fits(output, shape);
      }))
    return false;
  for (auto [output, shape] : llvm::zip_equal(outputs, *shapes))
    bind(output, shape);
  return true;
}

void ShapeInference::inferResults(int64_t index, BuiltinOperator code) {
  const Operator &op = *subgraph.operators()->Get(index);
  ShapeQuery query{op, graph};
  bool areKnown = true, haveChanged = false, isResized = false;
  for (int32_t input : toVector<int32_t>(op.inputs())) {
    std::optional<Shape> shape = getShape(input);
    areKnown &= shape.has_value();
    haveChanged |= result.changed.contains(input) || empty.contains(input);
    isResized |= resized.contains(input);
    query.inputs.push_back(shape.value_or(Shape()));
  }
  if (areKnown && inferControl(op, query.inputs)) {
    if (isResized)
      resized.insert_range(toVector<int64_t>(op.outputs()));
    return;
  }
  const CustomRule *custom = findCustomRule(model, op);
  ShapeRule rule = custom ? custom->inferShape : findShapeRule(code);
  isObscure[index] = !rule && isResized && haveChanged && getSize(op.outputs());

  for (auto [position, output] :
       llvm::enumerate(toVector<int32_t>(op.outputs()))) {
    const tflite::Tensor *entry = graph.findEntry(output);
    if (!entry)
      continue;
    if (isResized)
      resized.insert(output);
    // Converters leave the shape out if they do not know the operator.
    bool isGuess =
        isOpen(*entry) || (isResized && (rule || !areKnown)) ||
        isObscure[index] ||
        (code == BuiltinOperator::CUSTOM && !getSize(entry->shape()));
    if (!isGuess && !haveChanged && !custom)
      continue;
    query.position = position;
    query.declared = getSignature(*entry);
    query.outcome =
        rule && areKnown ? ShapeQuery::Inferred : ShapeQuery::Dynamic;
    Shape shape = rule && areKnown ? rule(query) : Shape();
    if (query.outcome == ShapeQuery::Dynamic) {
      if (isGuess)
        setUnknown(output);
    } else if (const GraphTensor *tensor = graph.findTensor(output);
               custom && query.outcome == ShapeQuery::Inferred &&
               query.declared.empty() && tensor && !tensor->isConstant() &&
               isValidShape(tensor->type, shape)) {
      setShape(output, shape);
    } else if (query.outcome == ShapeQuery::Misfit ||
               !adopt(output, shape, isResized || custom)) {
      result.isMisfit.set(index);
    }
  }
  query.outcome = ShapeQuery::Inferred;
  // An NPU cannot give a float output, so an operator must be left to write it.
  auto isFloatOutput = [&](int64_t number) {
    const GraphTensor *tensor = graph.findTensor(number);
    return tensor && isFloat(tensor->type) &&
           llvm::is_contained(toVector<int64_t>(subgraph.outputs()), number);
  };
  bool stays = code == BuiltinOperator::ZEROS_LIKE &&
               llvm::any_of(toVector<int64_t>(
                                subgraph.operators()->Get(index)->outputs()),
                            isFloatOutput);
  result.isFolded[index] = areKnown && !result.isMisfit[index] && !stays &&
                           fold(std::move(query), code);
}

void ShapeInference::visit(int64_t index) {
  const Operator &op = *subgraph.operators()->Get(index);
  if (std::optional<BuiltinOperator> code = findBuiltinOperator(model, op)) {
    resizeState(op);
    inferResults(index, *code);
  }
}

StringRef ShapeInference::describeFault(int64_t index) const {
  if (isObscure[index])
    return "the shapes of its results cannot be inferred";
  return result.isMisfit[index] ? StringRef(kMisfitReason) : "";
}

void ShapeInference::foldEmptyResults() {
  DenseSet<int64_t> read;
  read.insert_range(toVector<int64_t>(subgraph.outputs()));
  for (int64_t index :
       llvm::reverse(llvm::seq(getSize(subgraph.operators())))) {
    const Operator &op = *subgraph.operators()->Get(index);
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, op);
    if (code && findShapeRule(*code) && getSize(op.outputs()) == 1) {
      int32_t output = op.outputs()->Get(0);
      if (!read.contains(output) &&
          llvm::is_contained(getShape(output).value_or(Shape()), 0))
        result.isFolded.set(index);
    }
    if (!result.isFolded[index])
      read.insert_range(toVector<int64_t>(op.inputs()));
  }
}

FailureOr<InferredShapes> tflite::inferShapes(const Model &model, Graph &graph,
                                              ArrayRef<InputShape> given,
                                              Location loc) {
  ShapeInference inference(model, graph, loc);
  if (failed(inference.setInputs(given)))
    return failure();
  for (int64_t index = 0, count = inference.result.isFolded.size();
       index < count; ++index) {
    inference.visit(index);
    if (inference.isObscure[index])
      return emitError(loc) << "with the given input shapes, "
                            << describeOperator(model, index) << ": "
                            << inference.describeFault(index);
  }
  inference.foldEmptyResults();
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
