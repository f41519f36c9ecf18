//===- HostFunctions.cpp - Control flow for a device that has none --------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Conversion/Passes.h"

#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Tosa/Dialects.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/IRMapping.h"

namespace carina {
#define GEN_PASS_DEF_OUTLINEHOSTFUNCTIONSPASS
#include "carina/Conversion/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

static bool isControl(Operation &op) { return op.hasAttr(kCalleesAttrName); }

static bool hasControl(func::FuncOp function) {
  return llvm::any_of(function.getOps(), isControl);
}

namespace {
/// Each stage computes what the next control operator needs, and no more.
class Stager {
public:
  Stager(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols) {}

  void run();

private:
  /// The operations that `consumer` waits for, in order.
  SmallVector<Operation *> findSlice(Operation *consumer) const;
  void outline(Operation *consumer);

  func::FuncOp function;
  SymbolTable &symbols;
  /// What is to leave the function, and which of that depends on no input. Any
  /// stage computes the latter again, so that it stays constant there.
  DenseSet<Operation *> work, constants;
  int numStages = 0;
};
} // namespace

SmallVector<Operation *> Stager::findSlice(Operation *consumer) const {
  llvm::SetVector<Operation *> found;
  found.insert(consumer);
  // The conversion must see an operator of the CPU's, even an unused one.
  if (isa<func::ReturnOp>(consumer))
    for (Operation &op : *consumer->getBlock())
      if (isa<tosa::CustomOp>(op) && work.contains(&op))
        found.insert(&op);
  for (size_t next = 0; next < found.size(); ++next)
    for (Value operand : found[next]->getOperands())
      if (work.contains(operand.getDefiningOp()))
        found.insert(operand.getDefiningOp());
  SmallVector<Operation *> slice(llvm::drop_begin(found));
  llvm::sort(slice, std::mem_fn(&Operation::isBeforeInBlock));
  return slice;
}

void Stager::outline(Operation *consumer) {
  SmallVector<Operation *> slice = findSlice(consumer);
  if (slice.empty())
    return;
  DenseSet<Operation *> inside(slice.begin(), slice.end());
  llvm::SetVector<Value> inputs;
  SmallVector<Value> outputs;
  for (Operation *op : slice) {
    for (Value operand : op->getOperands())
      if (!inside.contains(operand.getDefiningOp()))
        inputs.insert(operand);
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return user == consumer ||
                   (!constants.contains(op) && !inside.contains(user));
          }))
        outputs.push_back(result);
  }

  OpBuilder builder(function);
  auto stage = func::FuncOp::create(
      builder, function.getLoc(),
      (function.getName() + "_stage" + Twine(numStages++)).str(),
      builder.getFunctionType(ValueRange(inputs.getArrayRef()).getTypes(),
                              ValueRange(outputs).getTypes()));
  stage.setPrivate();
  symbols.insert(stage);
  builder.setInsertionPointToStart(stage.addEntryBlock());
  IRMapping copies;
  copies.map(inputs, stage.getArguments());
  for (Operation *op : slice)
    builder.clone(*op, copies);
  func::ReturnOp::create(builder, function.getLoc(),
                         llvm::map_to_vector(outputs, [&](Value value) {
                           return copies.lookup(value);
                         }));

  builder.setInsertionPoint(consumer);
  auto call = func::CallOp::create(builder, consumer->getLoc(), stage,
                                   inputs.getArrayRef());
  for (auto [value, result] : llvm::zip_equal(outputs, call.getResults()))
    value.replaceUsesWithIf(
        result, [&, isConstant = constants.contains(value.getDefiningOp())](
                    OpOperand &use) {
          return isConstant ? use.getOwner() == consumer
                            : !inside.contains(use.getOwner());
        });
  for (Operation *op : llvm::reverse(slice)) {
    if (!constants.contains(op)) {
      work.erase(op);
      op->erase();
    }
  }
}

void Stager::run() {
  SmallVector<Operation *> consumers;
  for (Operation &op : function.getOps()) {
    if (isControl(op) || isa<func::ReturnOp>(op)) {
      consumers.push_back(&op);
      continue;
    }
    work.insert(&op);
    if (llvm::all_of(op.getOperands(), [&](Value operand) {
          return constants.contains(operand.getDefiningOp());
        }))
      constants.insert(&op);
  }
  for (Operation *consumer : consumers)
    outline(consumer);
  // An unused operation may come before the call that now gives its operand.
  for (Operation *op : work)
    op->dropAllReferences();
  for (Operation *op : work)
    op->erase();
}

static void outlineHostFunctions(ModuleOp module) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (llvm::none_of(functions, hasControl))
    return;
  SmallVector<func::FuncOp> moved = getEntries(module);
  for (func::FuncOp function : functions)
    if (function.isPrivate() && hasControl(function))
      moved.push_back(function);
  SymbolTable symbols(module);
  for (func::FuncOp function : moved)
    Stager(function, symbols).run();

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto host = ModuleOp::create(builder, module.getLoc());
  host->setAttr(kHostModuleAttrName, builder.getUnitAttr());
  for (func::FuncOp function : moved)
    function->moveBefore(host.getBody(), host.getBody()->end());
  builder.setInsertionPointToEnd(host.getBody());
  for (auto function : module.getOps<func::FuncOp>())
    func::FuncOp::create(builder, function.getLoc(), function.getName(),
                         function.getFunctionType())
        .setPrivate();
}

namespace {
struct OutlineHostFunctionsPass
    : carina::impl::OutlineHostFunctionsPassBase<OutlineHostFunctionsPass> {
  void runOnOperation() override {
    if (failed(refuseDialects(getOperation(), {"clgpu", "npu"}, "TOSA")))
      return signalPassFailure();
    outlineHostFunctions(getOperation());
  }
};
} // namespace
