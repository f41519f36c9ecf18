//===- Flatten.cpp - A model without calls, or a part of one --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "SubgraphRun.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/InputLimits.h"

#include "mlir/IR/Diagnostics.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {
class Flattener {
public:
  Flattener(ArrayRef<uint8_t> file, const Model &model, Location loc,
            const ImportOptions &options)
      : subgraph(*model.subgraphs()->Get(0)), options(options), loc(loc),
        unused(loc, loc.getContext()),
        shared{model, options.ignored, loc, FlatGraph(file, model)},
        main(shared, Graph(file, model, unused), /*subgraph=*/0, /*depth=*/0) {}

  FailureOr<std::vector<uint8_t>> flatten();

private:
  FailureOr<int32_t> findTensor(StringRef name, StringRef option);
  LogicalResult findTensors(ArrayRef<std::string> names, StringRef option,
                            std::vector<int32_t> &indices);
  LogicalResult distributeShapes();
  /// These fail without a message if the model is damaged.
  LogicalResult addInput(int32_t index);
  LogicalResult runOperators();

  const SubGraph &subgraph;
  const ImportOptions &options;
  Location loc;
  TosaBuilder unused;
  Flattening shared;
  SubgraphRun main;
  std::vector<int32_t> inputs, outputs;
  /// The shapes that were given, by tensor.
  std::map<int32_t, Shape> given;
  std::map<int32_t, Operand *> arguments;
  bool hasReported = false;
};
} // namespace

FailureOr<int32_t> Flattener::findTensor(StringRef name, StringRef option) {
  SmallVector<int32_t> matches;
  StringRef nearest;
  size_t distance = name.size() / 2 + 1;
  for (int32_t index = 0; index < getSize(subgraph.tensors()); ++index) {
    StringRef own = toStringRef(subgraph.tensors()->Get(index)->name());
    if (own == name)
      matches.push_back(index);
    else if (size_t edits = own.contains(name)
                                ? 1
                                : name.edit_distance(own, true, distance);
             edits < distance)
      std::tie(nearest, distance) = std::pair(own, edits);
  }
  for (const auto *list : {subgraph.inputs(), subgraph.outputs()})
    for (int32_t index : toVector<int32_t>(list))
      if (const GraphTensor *tensor = main.graph.findTensor(index);
          matches.empty() && tensor && tensor->signatureName == name)
        matches.push_back(index);
  if (matches.size() == 1)
    return matches.front();
  InFlightDiagnostic error = emitError(loc)
                             << option << " names '" << name << "', but ";
  if (!matches.empty())
    return error << matches.size() << " tensors have that name";
  error << "the model has no such tensor";
  if (!nearest.empty())
    error << "; the nearest is '" << nearest << "'";
  return error;
}

LogicalResult Flattener::findTensors(ArrayRef<std::string> names,
                                     StringRef option,
                                     std::vector<int32_t> &indices) {
  for (StringRef name : names) {
    FailureOr<int32_t> index = findTensor(name, option);
    if (failed(index))
      return failure();
    if (llvm::is_contained(indices, *index))
      return emitError(loc) << option << " names '" << name << "' twice";
    indices.push_back(*index);
  }
  return success();
}

LogicalResult Flattener::distributeShapes() {
  for (auto [position, shape] : llvm::enumerate(options.inputShapes)) {
    FailureOr<int32_t> index = main.shapes.findInput(inputs, shape, position);
    if (failed(index))
      return failure();
    if (!given.emplace(*index, shape.shape).second)
      return emitError(loc) << "input " << main.graph.findTensor(*index)->label
                            << " is given two shapes";
  }
  return success();
}

/// Whatever else is wrong with an input is reported when the result is
/// imported, and so only if it needs that input.
LogicalResult Flattener::addInput(int32_t index) {
  GraphTensor *tensor = main.graph.findTensor(index);
  if (tensor)
    tensor->data = {};
  bool isGiven = given.contains(index);
  if (isGiven && failed(main.shapes.giveShape(index, given[index]))) {
    hasReported = true;
    return failure();
  }
  bool isOriginal = !main.find(index);
  if (isOriginal && !isGiven && !main.shapes.isFixed(index))
    main.shapes.bind(index, std::nullopt);
  Operand *input = arguments[index] = main.define(index);
  input->isAsDeclared = isOriginal && !isGiven;
  return success();
}

LogicalResult Flattener::runOperators() {
  for (int32_t input : toVector<int32_t>(subgraph.inputs()))
    if (!main.isFree(input) || failed(addInput(input)))
      return failure();
  llvm::DenseSet<int64_t> cut(inputs.begin(), inputs.end());
  for (auto [index, op] : llvm::enumerate(getOperators(subgraph))) {
    if (!main.run(int64_t(index)))
      return failure();
    for (int32_t output : toVector<int32_t>(op->outputs()))
      if (cut.contains(output) && failed(addInput(output)))
        return failure();
  }
  return success();
}

FailureOr<std::vector<uint8_t>> Flattener::flatten() {
  const ModelCut &cut = options.cut;
  if (failed(findTensors(cut.inputs, "--inputs", inputs)) ||
      failed(findTensors(cut.outputs, "--outputs", outputs)))
    return failure();
  for (int32_t input : toVector<int32_t>(subgraph.inputs()))
    if (!llvm::is_contained(ArrayRef(inputs).take_front(cut.inputs.size()),
                            input))
      inputs.push_back(input);
  if (outputs.empty())
    outputs = toVector<int32_t>(subgraph.outputs());
  if (failed(distributeShapes()))
    return failure();

  bool isSound = succeeded(runOperators());
  if (hasReported)
    return failure();
  std::vector<Operand *> sources, results;
  for (int32_t output : outputs)
    isSound = isSound && results.emplace_back(main.claim(output));
  // Importing the model as it is tells what is wrong with it.
  if (cut.empty() && (!isSound || !shared.hasInlined))
    return std::vector<uint8_t>();
  if (!isSound)
    return emitError(loc) << "the model cannot be cut, since it reads a tensor "
                             "that nothing writes, or is otherwise damaged";
  for (auto [position, input] : llvm::enumerate(inputs))
    if (!sources.emplace_back(arguments[input]))
      return emitError(loc) << "--inputs names '" << cut.inputs[position]
                            << "', which no operator computes";

  llvm::Expected<std::vector<uint8_t>> flat =
      shared.flat.write(sources, results, !cut.empty());
  if (!flat)
    return emitError(loc) << toString(flat.takeError());
  // The subgraphs that nothing calls any more would keep variables on the CPU.
  if (const Model &model = *GetModel(flat->data());
      getSize(model.subgraphs()) > 1 && getEntries(model).size() == 1)
    if (auto pruned = llvm::expectedToOptional(
            extractSubgraph(*flat, 0, getEntries(model).front().signature)))
      return std::move(*pruned);
  return std::move(*flat);
}

/// Only one entry can be cut.
static llvm::Expected<std::vector<uint8_t>>
extractEntry(ArrayRef<uint8_t> file, const Model &model, StringRef name) {
  llvm::Expected<size_t> picked = findEntry(getEntryNames(model), name);
  if (!picked)
    return picked.takeError();
  std::vector<Entry> entries = getEntries(model);
  if (entries.size() == 1)
    return std::vector<uint8_t>();
  return extractSubgraph(file, entries[*picked].subgraph,
                         entries[*picked].signature);
}

FailureOr<std::vector<uint8_t>>
carina::flattenTFLite(ArrayRef<uint8_t> file, StringRef fileName,
                      MLIRContext *context, const ImportOptions &options) {
  Location loc = FileLineColLoc::get(context, fileName, 0, 0);
  llvm::Expected<const Model *> model = readModel(file);
  if (!model)
    return emitError(loc) << toString(model.takeError());
  std::vector<uint8_t> entry;
  if (!options.cut.empty()) {
    if (llvm::Error error =
            extractEntry(file, **model, options.entry).moveInto(entry))
      return emitError(loc) << toString(std::move(error));
    if (!entry.empty())
      *model = GetModel((file = entry).data());
  }
  std::vector<const Operator *> operators =
      getOperators(*(*model)->subgraphs()->Get(0));
  auto calls = [&](const Operator *op) {
    return mayBeInlined(
        findBuiltinOperator(**model, *op).value_or(BuiltinOperator::CUSTOM));
  };
  if (std::ssize(operators) > kMaxTFLiteOperators || isCompiled(**model) ||
      (options.cut.empty() && llvm::none_of(operators, calls)))
    return std::vector<uint8_t>();
  if (llvm::Error error = checkSurroundings(file, **model))
    return emitError(loc) << toString(std::move(error));
  return Flattener(file, **model, loc, options).flatten();
}
