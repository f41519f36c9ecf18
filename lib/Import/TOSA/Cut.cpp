//===- Cut.cpp - A part of a TOSA model -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Cut.h"

#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/Fallback.h"

using namespace carina;
using namespace mlir;

namespace {
/// An argument or a result of the part.
struct Port {
  Value value;
  DictionaryAttr attrs;
};

class Cutter {
public:
  explicit Cutter(func::FuncOp function);

  LogicalResult cut(const ModelCut &names);

private:
  LogicalResult findPorts(ArrayRef<std::string> names, StringRef option,
                          SmallVectorImpl<Port> &ports);
  void markNeeded(Value value);
  void rebuild(ArrayRef<Port> arguments, ArrayRef<Port> results);

  func::FuncOp function;
  SmallVector<Port> inputs, outputs;
  /// By its argument, the result of each piece of state.
  DenseMap<Value, Port> nextStates;
  DenseSet<Value> needed;
};
} // namespace

Cutter::Cutter(func::FuncOp function) : function(function) {
  auto orEmpty = [&](DictionaryAttr attrs) {
    return attrs ? attrs : DictionaryAttr::get(function.getContext());
  };
  for (auto [index, value] : llvm::enumerate(function.getArguments()))
    inputs.push_back({value, orEmpty(function.getArgAttrDict(index))});
  for (auto [index, value] :
       llvm::enumerate(function.front().getTerminator()->getOperands()))
    outputs.push_back({value, orEmpty(function.getResultAttrDict(index))});
  for (const Port &input : llvm::reverse(inputs))
    if (input.attrs.contains(kStateAttrName) && !outputs.empty())
      nextStates[input.value] = outputs.pop_back_val();
}

static bool hasName(Location loc, StringRef name) {
  return loc
      ->walk([&](Location part) {
        auto named = dyn_cast<NameLoc>(part);
        return named && named.getName() == name ? WalkResult::interrupt()
                                                : WalkResult::advance();
      })
      .wasInterrupted();
}

LogicalResult Cutter::findPorts(ArrayRef<std::string> names, StringRef option,
                                SmallVectorImpl<Port> &ports) {
  Builder builder(function.getContext());
  for (const std::string &name : names) {
    StringAttr wanted = builder.getStringAttr(name);
    Port port{nullptr, builder.getDictionaryAttr(
                           builder.getNamedAttr(kNameAttrName, wanted))};
    for (Operation &op : function.getOps())
      if (op.getNumOperands() && op.getNumResults() &&
          isa<RankedTensorType>(op.getResult(0).getType()) &&
          hasName(op.getLoc(), name))
        port.value = op.getResult(0);
    for (const Port &own : llvm::concat<Port>(inputs, outputs))
      if (own.attrs.get(kNameAttrName) == wanted &&
          !own.attrs.contains(kStateAttrName))
        port = own;
    if (!port.value)
      return emitError(function.getLoc())
             << option << " names '" << name
             << "', but the model has no such tensor";
    if (llvm::any_of(ports,
                     [&](Port other) { return other.value == port.value; }))
      return emitError(function.getLoc())
             << option << " names '" << name << "' twice";
    ports.push_back(port);
  }
  return success();
}

/// With all that it depends on, in this inference or through state.
void Cutter::markNeeded(Value value) {
  for (SmallVector<Value> open = {value}; !open.empty();) {
    Value next = open.pop_back_val();
    if (!needed.insert(next).second)
      continue;
    if (Operation *op = next.getDefiningOp())
      op->walk([&](Operation *inner) {
        llvm::append_range(open, inner->getOperands());
      });
    else if (nextStates.contains(next))
      open.push_back(nextStates.at(next).value);
  }
}

void Cutter::rebuild(ArrayRef<Port> arguments, ArrayRef<Port> results) {
  Block &body = function.front();
  body.getTerminator()->setOperands(
      llvm::map_to_vector(results, std::mem_fn(&Port::value)));
  unsigned oldCount = body.getNumArguments();
  for (Port port : arguments)
    port.value.replaceAllUsesWith(
        body.addArgument(port.value.getType(), port.value.getLoc()));
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (op.use_empty() && !isa<func::ReturnOp>(op))
      op.erase();
  body.eraseArguments(0, oldCount);
  function.setFunctionType(
      FunctionType::get(function.getContext(), body.getArgumentTypes(),
                        body.getTerminator()->getOperandTypes()));
  function.setAllArgAttrs(
      llvm::map_to_vector(arguments, std::mem_fn(&Port::attrs)));
  function.setAllResultAttrs(
      llvm::map_to_vector(results, std::mem_fn(&Port::attrs)));
}

LogicalResult Cutter::cut(const ModelCut &names) {
  SmallVector<Port> arguments, results;
  if (failed(findPorts(names.inputs, "--inputs", arguments)) ||
      failed(findPorts(names.outputs, "--outputs", results)))
    return failure();
  if (results.empty())
    results = outputs;

  // The search stops at the new inputs.
  for (const Port &input : arguments)
    needed.insert(input.value);
  DenseSet<Value> given = needed;
  for (const Port &output : results)
    markNeeded(output.value);
  for (const Port &input : inputs) {
    if (!needed.contains(input.value) || given.contains(input.value))
      continue;
    arguments.push_back(input);
    if (nextStates.contains(input.value))
      results.push_back(nextStates.at(input.value));
  }
  rebuild(arguments, results);
  return success();
}

LogicalResult carina::cutTosa(ModuleOp module, const ModelCut &cut) {
  if (cut.empty())
    return success();
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function))
    return failure();
  if (llvm::any_of(function->getOps(),
                   [](Operation &op) { return op.hasAttr(kOperatorAttrName); }))
    return emitError(module.getLoc())
           << "IR with CPU operators cannot be cut; cut the TFLite model";
  if (failed(Cutter(*function).cut(cut)))
    return failure();
  (*function)->removeAttr(kFallbackAttrName);
  (*function)->removeAttr(kSourceAttrName);
  // A callee comes after its caller.
  for (auto other : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (other != *function && SymbolTable::symbolKnownUseEmpty(other, module))
      other.erase();
  return success();
}
