//===- SourceOperators.cpp - Putting TFLite operators back ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Import/SourceOperators.h"

#include "CpuOperators.h"
#include "Operators.h"
#include "Variables.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Model/Fallback.h"
#include "carina/Dialect/Utils/Constants.h"

#include <set>

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

namespace {

class Editor : public SourceOperators {
public:
  Editor(func::FuncOp function, ArrayRef<uint8_t> file, const Model &model)
      : function(function), file(file), model(model),
        operators(getOperators(*model.subgraphs()->Get(0))),
        builder(function.getLoc(), function.getContext()),
        graph(file, model, builder),
        cpu(file, model, graph, builder, function.getLoc()) {}

  LogicalResult assignOperations(ArrayRef<int32_t> counts);
  LogicalResult assignValues(ArrayRef<int32_t> numbers);

  std::optional<int64_t> findOperator(Operation *op) const override;
  LogicalResult leaveToCpu(int64_t index, StringRef reason) override;
  LogicalResult leaveVariablesToCpu(StringRef reason) override;
  LogicalResult finish() override;

private:
  bool owns(int64_t index, Value value) const {
    return owners.lookup_or(value.getDefiningOp(), -1) == index;
  }
  /// Such a tensor has no value. What reads it stands for what writes it.
  bool isComplex(int32_t number) const {
    return size_t(number) < values.size() &&
           model.subgraphs()->Get(0)->tensors()->Get(number)->type() ==
               tflite::TensorType::COMPLEX64;
  }
  /// The operator's operands, whose producers go to the CPU if they must.
  FailureOr<SmallVector<Value>> prepareInputs(int64_t index, StringRef reason);
  void setInsertionPoint(int64_t index, ArrayRef<Value> operands);
  void replaceResult(int64_t index, int32_t tensor, Value result);
  void replaceSignedForm(Value signedForm, Value result);
  void eraseTranslation(int64_t index);
  /// In order, with their VAR_HANDLEs and the CALL_ONCEs that set them up.
  std::vector<int64_t> findWideAccesses();

  func::FuncOp function;
  ArrayRef<uint8_t> file;
  const Model &model;
  std::vector<const Operator *> operators;
  TosaBuilder builder;
  Graph graph;
  CpuOperators cpu;

  /// The operations of each operator in order, and the operator of each.
  std::vector<SmallVector<Operation *>> translations;
  DenseMap<Operation *, int64_t> owners;
  /// By tensor. The value of a variable is the argument that holds its state.
  std::vector<Value> values;
  DenseMap<int32_t, int64_t> producers;
  DenseSet<int64_t> onCpu;
  /// While variables are put back: the operator that the next must follow.
  Operation *lastAccess = nullptr;
  /// By tensor: the CPU operator that has been put back to write it.
  DenseMap<int32_t, Operation *> complexWriters;
};

} // namespace

/// A builder reuses its constants, so each place needs a new one.
static TosaBuilder buildAfter(Value value) {
  TosaBuilder builder(value.getLoc(), value.getContext());
  builder.setInsertionPointAfterValue(value);
  return builder;
}

LogicalResult Editor::assignOperations(ArrayRef<int32_t> counts) {
  if (counts.size() != operators.size())
    return failure();
  Operation *op = &function.front().front();
  for (auto [index, count] : llvm::enumerate(counts)) {
    SmallVector<Operation *> &translation = translations.emplace_back();
    for (; std::ssize(translation) < count; op = op->getNextNode()) {
      if (!op->getNextNode())
        return failure();
      translation.push_back(op);
      owners[op] = int64_t(index);
      if (isa<tosa::CustomOp>(op))
        onCpu.insert(int64_t(index));
    }
  }
  return success();
}

LogicalResult Editor::assignValues(ArrayRef<int32_t> numbers) {
  SmallVector<Value> all(function.getArguments());
  for (Operation &op : function.front())
    llvm::append_range(all, op.getResults());

  values.resize(getSize(model.subgraphs()->Get(0)->tensors()));
  for (auto [index, op] : llvm::enumerate(operators)) {
    for (int32_t tensor : toVector<int32_t>(op->outputs()))
      producers[tensor] = int64_t(index);
    for (int32_t tensor : getInputsAndOutputs(*op)) {
      if (numbers.empty())
        return failure();
      int32_t number = numbers.consume_front();
      bool isSigned = number < Fallback::kNone;
      if (number == Fallback::kNone)
        continue;
      if (isSigned)
        number = Fallback::onlySigned(number);
      if (number >= std::ssize(all) || size_t(tensor) >= values.size())
        return failure();
      if (values[tensor])
        continue;
      values[tensor] = all[number];
      if (!isSigned)
        continue;
      values[tensor] = buildAfter(all[number]).toUnsigned(all[number]);
      if (Operation *flip = values[tensor].getDefiningOp();
          flip && !owners.contains(flip) && owns(int64_t(index), all[number])) {
        owners[flip] = int64_t(index);
        translations[index].push_back(flip);
      }
    }
  }
  return success();
}

std::optional<int64_t> Editor::findOperator(Operation *op) const {
  auto owner = owners.find(op);
  // Variables are translated all together or not at all.
  if (owner == owners.end() || onCpu.contains(owner->second) ||
      isVariableOperator(model, *operators[owner->second]))
    return std::nullopt;
  return owner->second;
}

FailureOr<SmallVector<Value>> Editor::prepareInputs(int64_t index,
                                                    StringRef reason) {
  SmallVector<Value> operands;
  for (int32_t number : toVector<int32_t>(operators[index]->inputs())) {
    GraphTensor *tensor = graph.findTensor(number);
    if (tensor ? tensor->isConstant() || tensor->isVariable
               : !isComplex(number))
      continue;
    if (int64_t producer = producers.lookup_or(number, index);
        !values[number] && producer < index &&
        failed(leaveToCpu(producer, reason)))
      return failure();
    if (tensor)
      tensor->value = values[number];
    if (tensor && tensor->value)
      operands.push_back(tensor->value);
  }
  return operands;
}

/// As late as the operator was, so that those with effects keep their order.
void Editor::setInsertionPoint(int64_t index, ArrayRef<Value> operands) {
  SmallVector<Operation *> earlier = translations[index];
  for (int32_t number : toVector<int32_t>(operators[index]->inputs()))
    if (isComplex(number) && complexWriters.contains(number))
      earlier.push_back(complexWriters.at(number));
  for (Value operand : operands)
    if (Operation *op = operand.getDefiningOp())
      earlier.push_back(op);
  if (lastAccess)
    earlier.push_back(lastAccess);
  if (earlier.empty())
    builder.setInsertionPointToStart(&function.front());
  else
    builder.setInsertionPointAfter(
        *llvm::max_element(earlier, std::mem_fn(&Operation::isBeforeInBlock)));
}

/// Readers of a uint8 tensor skip the flip that makes it. Each now gets its own
/// flip back, which it can fuse, and which goes to the CPU with it.
void Editor::replaceSignedForm(Value signedForm, Value result) {
  for (OpOperand &use : llvm::make_early_inc_range(signedForm.getUses())) {
    Operation *user = use.getOwner();
    if (findSignedForm(user)) {
      llvm::replace(values, Value(user->getResult(0)), result);
      user->replaceAllUsesWith(ValueRange(result));
      continue;
    }
    if (user->isBeforeInBlock(result.getDefiningOp()))
      continue;
    use.set(TosaBuilder(user->getLoc(), user).toSigned(result));
    if (int64_t owner = owners.lookup_or(user, -1); owner >= 0) {
      owners[use.get().getDefiningOp()] = owner;
      translations[owner].push_back(use.get().getDefiningOp());
    }
  }
  llvm::replace(values, signedForm, buildAfter(result).toSigned(result));
}

void Editor::replaceResult(int64_t index, int32_t tensor, Value result) {
  // An operator that changes nothing has its input's value, which stays.
  Value old = std::exchange(values[tensor], result);
  if (!old || !owns(index, old))
    return;
  old.replaceAllUsesWith(result);
  llvm::replace(values, old, result);
  if (Value signedForm = findSignedForm(old.getDefiningOp());
      signedForm && owns(index, signedForm))
    replaceSignedForm(signedForm, result);
}

void Editor::eraseTranslation(int64_t index) {
  // The runtime now keeps the operator's variables.
  SmallVector<BlockArgument> states;
  Operation *terminator = function.front().getTerminator();
  for (int32_t number : toVector<int32_t>(operators[index]->inputs()))
    if (GraphTensor *tensor = graph.findTensor(number);
        tensor && tensor->isVariable)
      if (auto state = dyn_cast_if_present<BlockArgument>(
              std::exchange(values[number], nullptr)))
        states.push_back(state);
  llvm::BitVector arguments(function.getNumArguments()),
      results(function.getNumResults());
  for (BlockArgument state : states) {
    arguments.set(state.getArgNumber());
    results.set(state.getArgNumber() + results.size() - arguments.size());
  }
  terminator->eraseOperands(results);

  SmallVector<Operation *> translation = std::move(translations[index]);
  llvm::sort(translation, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : llvm::reverse(translation)) {
    owners.erase(op);
    if (op->use_empty() && !isa<tosa::CustomOp>(op))
      op->erase();
  }
  if (states.empty())
    return;
  (void)function.eraseResults(results);
  (void)function.eraseArguments(arguments);
}

LogicalResult Editor::leaveToCpu(int64_t index, StringRef reason) {
  if (!onCpu.insert(index).second)
    return success();
  FailureOr<SmallVector<Value>> operands = prepareInputs(index, reason);
  if (failed(operands))
    return failure();
  setInsertionPoint(index, *operands);
  builder.setLoc(getOperatorLoc(builder.getContext(), model, index));
  std::vector<int32_t> outputs = toVector<int32_t>(operators[index]->outputs());
  for (int32_t number : outputs)
    if (GraphTensor *tensor = graph.findTensor(number))
      tensor->value = nullptr;
  FailureOr<tosa::CustomOp> custom =
      cpu.keep(index, describeOperator(model, index) + ": " + reason.str());
  if (failed(custom))
    return failure();

  for (int32_t number : outputs)
    if (GraphTensor *tensor = graph.findTensor(number); tensor && tensor->value)
      replaceResult(index, number, tensor->value);
    else if (isComplex(number))
      complexWriters[number] = *custom;
  eraseTranslation(index);
  owners[*custom] = index;
  if (isVariableOperator(model, *operators[index]))
    lastAccess = *custom;
  return success();
}

std::vector<int64_t> Editor::findWideAccesses() {
  using enum BuiltinOperator;
  std::set<int64_t> found;
  for (auto [index, op] : llvm::enumerate(operators)) {
    std::optional<BuiltinOperator> code = findBuiltinOperator(model, *op);
    std::vector<int32_t> tensors = getInputsAndOutputs(*op);
    if ((code != READ_VARIABLE && code != ASSIGN_VARIABLE) ||
        tensors.size() != 2 || onCpu.contains(int64_t(index)))
      continue;
    if (const GraphTensor *value = graph.findTensor(tensors.back());
        value && !isIntegerState(*value))
      found.insert({int64_t(index), producers.lookup_or(tensors[0], index)});
  }
  for (auto [index, op] : llvm::enumerate(operators))
    if (!found.empty() && findBuiltinOperator(model, *op) == CALL_ONCE)
      found.insert(int64_t(index));
  return {found.begin(), found.end()};
}

LogicalResult Editor::leaveVariablesToCpu(StringRef reason) {
  std::vector<int64_t> accesses = findWideAccesses();
  // States are the last arguments, and in the same order the last results.
  int64_t shift =
      int64_t(function.getNumResults()) - int64_t(function.getNumArguments());
  llvm::BitVector arguments(function.getNumArguments()),
      results(function.getNumResults());
  Operation *terminator = function.front().getTerminator();
  auto isAccess = [&](Operation *op) {
    return llvm::binary_search(accesses, owners.lookup_or(op, -1));
  };
  for (BlockArgument state : function.getArguments()) {
    int64_t result = state.getArgNumber() + shift;
    if (result < 0 ||
        !function.getArgAttr(state.getArgNumber(), kStateAttrName) ||
        !(llvm::any_of(state.getUsers(), isAccess) ||
          isAccess(terminator->getOperand(result).getDefiningOp())))
      continue;
    arguments.set(state.getArgNumber());
    results.set(result);
  }
  terminator->eraseOperands(results);
  (void)function.eraseResults(results);

  for (int64_t index : accesses)
    if (failed(leaveToCpu(index, reason)))
      return failure();
  lastAccess = nullptr;
  // What a later access still used when its own operator left.
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (!owners.contains(&op) && isOpTriviallyDead(&op) &&
        !llvm::is_contained(values, op.getResult(0)))
      op.erase();
  if (llvm::any_of(arguments.set_bits(), [&](unsigned number) {
        return !function.getArgument(number).use_empty();
      }))
    return function.emitError() << kFallbackAttrName << " is damaged";
  return function.eraseArguments(arguments);
}

LogicalResult Editor::finish() {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();

  Excerpt excerpt;
  for (auto custom : function.getOps<tosa::CustomOp>()) {
    custom->setAttr(kOperatorAttrName,
                    builder.getI64IntegerAttr(std::ssize(excerpt.operators)));
    excerpt.operators.push_back(owners.lookup(custom));
  }
  return attachSource(function, file, model, std::move(excerpt));
}

std::unique_ptr<SourceOperators> SourceOperators::open(func::FuncOp function) {
  std::optional<Fallback> fallback =
      Fallback::read(function->getAttr(kFallbackAttrName));
  if (!fallback || !function.getBody().hasOneBlock() ||
      !isa<DenseResourceElementsAttr>(fallback->model) ||
      !llvm::all_of(
          ArrayRef{fallback->model, fallback->counts, fallback->values},
          hasData) ||
      fallback->digest != fallback->computeDigest(function.front()))
    return nullptr;

  std::vector<uint8_t> unused;
  ArrayRef<uint8_t> file = getBytes(fallback->model, unused);
  std::optional<const Model *> model =
      llvm::expectedToOptional(readModel(file));
  if (!model)
    return nullptr;
  auto editor = std::make_unique<Editor>(function, file, **model);
  if (failed(
          editor->assignOperations(getElements<int32_t>(fallback->counts))) ||
      failed(editor->assignValues(getElements<int32_t>(fallback->values))))
    return nullptr;
  return editor;
}
