//===- SourceModel.cpp - A source model on the interpreter ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "SourceModel.h"

#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Utils/Locations.h"
#include "carina/Import/LoadModel.h"
#include "carina/Import/TFLite.h"
#include "carina/Interpreter/Interpreter.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"

using namespace carina;
using namespace mlir;

LogicalResult SourceModel::describeInterface() {
  FailureOr<ModelInterface> interface = getModelInterface(function);
  if (failed(interface))
    return failure();
  inputs = std::move(interface->inputs);
  outputs = std::move(interface->outputs);
  stateInfos = std::move(interface->state);
  for (const TensorInfo &info : stateInfos)
    state.push_back(makeInitialState(info));
  return success();
}

std::unique_ptr<SourceModel>
SourceModel::create(StringRef path, ArrayRef<uint8_t> file,
                    std::shared_ptr<MLIRContext> context,
                    ArrayRef<InputShape> shapes, const EntryChoice &entry) {
  auto model = std::make_unique<SourceModel>();
  model->context = std::move(context);
  model->variables = entry.variables;
  model->module = loadModel(file, path, model->context.get(),
                            {.inputShapes = shapes, .entry = entry.name});
  if (!model->module)
    return nullptr;
  if (!entry.tiedState.empty()) {
    auto passes = PassManager::on<ModuleOp>(model->context.get());
    passes.addPass(createTieTosaStatePass(
        {SmallVector<std::string>(ArrayRef(entry.tiedState))}));
    if (failed(passes.run(*model->module)))
      return nullptr;
  }
  FailureOr<func::FuncOp> first = getEntryFunction(*model->module);
  if (failed(first))
    return nullptr;
  model->function = *first;
  model->entries = getEntryNames(*model->module);
  model->entry = getEntryName(*first);
  if (failed(model->describeInterface()))
    return nullptr;
  return model;
}

std::vector<Intermediate> SourceModel::trace(ArrayRef<Tensor> values) {
  std::vector<Tensor> arguments = values;
  llvm::append_range(arguments, state);
  // The operations of one operator share a location, and the last is its
  // result.
  std::vector<Intermediate> results;
  DenseMap<Location, size_t> positions;
  DenseMap<Location, Operation *> lastOps;
  for (Operation &op : function.getOps())
    if (op.getNumOperands() && op.getNumResults())
      lastOps[op.getLoc()] = &op;
  auto observe = [&](Operation *op, ArrayRef<int64_t> elements) {
    if (op->getNumOperands() == 0)
      return;
    auto [entry, isNew] = positions.try_emplace(op->getLoc(), results.size());
    if (isNew)
      results.push_back({.name = describeOrigin(op->getLoc())});
    Intermediate &result = results[entry->second];
    result.isWork |=
        !isa<tosa::ReshapeOp, tosa::PadOp, tosa::SliceOp, tosa::TransposeOp,
             tosa::ConcatOp, tosa::IdentityOp>(op);
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && source->getNumOperands())
        result.operands.push_back(positions.at(source->getLoc()));
    auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
    if (lastOps.lookup(op->getLoc()) == op)
      result.add(elements, type && type.getRank() ? type.getShape().back() : 1);
  };
  return succeeded(interpret(function, arguments, observe))
             ? results
             : std::vector<Intermediate>();
}

void SourceModel::takeSnapshots(ArrayRef<Tensor> values,
                                function_ref<bool(Snapshot)> visit) {
  std::vector<Tensor> arguments = values;
  llvm::append_range(arguments, state);
  bool goesOn = true;
  auto observe = [&](Operation *op, ArrayRef<int64_t> elements) {
    if (!goesOn || op->getNumOperands() == 0)
      return;
    Snapshot snapshot{describeOrigin(op->getLoc()),
                      isa<FloatType>(getElementTypeOrSelf(op->getResult(0)))};
    for (int64_t element : elements)
      snapshot.values.push_back(
          snapshot.isFloat ? std::bit_cast<double>(element) : double(element));
    goesOn = visit(std::move(snapshot));
  };
  (void)interpret(function, arguments, observe);
}

FailureOr<std::vector<Tensor>> SourceModel::run(ArrayRef<Tensor> values) {
  SmallVector<StringRef> names = getVariableNames(function);
  for (auto [name, piece] : llvm::zip_equal(names, state))
    if (auto held = variables->find({"", name.str()}); held != variables->end())
      piece.bytes = held->second;
  std::vector<Tensor> arguments = values;
  llvm::append_range(arguments, state);
  FailureOr<std::vector<Tensor>> results =
      interpret(function, arguments, nullptr, maxLoopTurns, &visited);
  if (failed(results))
    return failure();
  state.assign(results->begin() + outputs.size(), results->end());
  for (auto [name, piece] : llvm::zip_equal(names, state))
    if (!name.empty())
      (*variables)[{"", name.str()}] = piece.bytes;
  results->resize(outputs.size());
  return results;
}

auto SourceModel::getState() const -> std::optional<State> {
  State pieces;
  for (auto [info, value] : llvm::zip_equal(stateInfos, state))
    pieces.emplace_back(info.name, value.bytes);
  return pieces;
}

std::vector<std::string> SourceModel::getUnvisited() const {
  std::vector<std::string> names;
  for (auto callee : module.get().getOps<func::FuncOp>())
    if (callee.isPrivate() && !callee.isExternal() &&

        !visited.contains(callee))
      names.push_back(callee.getName().str());
  return names;
}
