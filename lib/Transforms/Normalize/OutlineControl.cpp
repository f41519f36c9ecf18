//===- OutlineControl.cpp - Regions of loops and branches as functions ----===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/CpuOperator.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace carina {
#define GEN_PASS_DEF_OUTLINETOSACONTROLPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : module(module), symbols(module) {}

  LogicalResult run(func::FuncOp function, int depth);

private:
  /// What regions read from outside. They compute again what is constant.
  struct Captures {
    llvm::SetVector<Value> values;
    llvm::SetVector<Operation *> constants;
  };

  bool isConstant(Value value);
  Captures findCaptures(Operation *op);
  func::FuncOp outline(Region &region, const Twine &name, TypeRange own,
                       const Captures &captures, bool returnsCaptures);
  LogicalResult replace(Operation *op, int depth);

  ModuleOp module;
  SymbolTable symbols;
  DenseSet<Operation *> constants;
};
} // namespace

bool Outliner::isConstant(Value value) {
  return constants.contains(value.getDefiningOp());
}

auto Outliner::findCaptures(Operation *op) -> Captures {
  Captures captures;
  llvm::SetVector<Value> used;
  getUsedValuesDefinedAbove(op->getRegions(), used);
  for (size_t next = 0; next < used.size(); ++next) {
    Value value = used[next];
    if (!isConstant(value))
      captures.values.insert(value);
    else if (captures.constants.insert(value.getDefiningOp()))
      used.insert_range(value.getDefiningOp()->getOperands());
  }
  auto sorted = captures.constants.takeVector();
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  captures.constants.insert_range(sorted);
  return captures;
}

func::FuncOp Outliner::outline(Region &region, const Twine &name, TypeRange own,
                               const Captures &captures, bool returnsCaptures) {
  Location loc = region.getLoc();
  OpBuilder builder(loc.getContext());
  SmallVector<Type> types(own);
  llvm::append_range(types,
                     ValueRange(captures.values.getArrayRef()).getTypes());
  auto function =
      func::FuncOp::create(loc, name.str(), builder.getFunctionType(types, {}));
  function.setPrivate();
  symbols.insert(function);
  builder.setInsertionPointToStart(function.addEntryBlock());
  ValueRange passed = function.getArguments().drop_front(own.size());
  IRMapping copies;
  copies.map(region.getArguments(), function.getArguments());
  copies.map(captures.values, passed);
  for (Operation *constant : captures.constants)
    builder.clone(*constant, copies);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, copies);
  auto results =
      llvm::map_to_vector(region.front().back().getOperands(),
                          [&](Value value) { return copies.lookup(value); });
  if (returnsCaptures)
    llvm::append_range(results, passed);
  func::ReturnOp::create(builder, loc, results);
  eraseUnused(function.front());
  updateSignature(function);
  return function;
}

LogicalResult Outliner::replace(Operation *op, int depth) {
  if (depth == kMaxControlDepth)
    return op->emitOpError() << "is nested more than " << depth << " deep";
  ControlOperator control{isa<tosa::WhileOp>(op)};
  Captures captures = findCaptures(op);
  StringRef parent = op->getParentOfType<func::FuncOp>().getName();
  TypeRange own(op->getOperands().drop_front(!control.isLoop));
  std::array<std::array<StringRef, 2>, 2> roles = {
      {{"then", "else"}, {"condition", "body"}}};
  for (auto [role, region, callee] : llvm::zip_equal(
           roles[control.isLoop], op->getRegions(), control.callees)) {
    func::FuncOp function =
        outline(region, parent + "_" + role, own, captures, role == "body");
    callee = FlatSymbolRefAttr::get(function.getSymNameAttr());
    if (failed(run(function, depth + 1)))
      return failure();
  }

  OpBuilder builder(op);
  llvm::SetVector<Value> operands;
  SmallVector<Value> arguments(op->getOperands());
  llvm::append_range(arguments, captures.values);
  for (Value argument : arguments) {
    if (ElementsAttr elements; matchPattern(argument, m_Constant(&elements))) {
      control.arguments.push_back(elements);
      continue;
    }
    operands.insert(argument);
    control.arguments.push_back(builder.getI64IntegerAttr(
        llvm::find(operands, argument) - operands.begin()));
  }
  auto custom = tosa::CustomOp::create(
      builder, op->getLoc(),
      control.isLoop ? TypeRange(ValueRange(arguments))
                     : TypeRange(op->getResults()),
      control.getName(), kTFLiteDomain, /*implementation_attrs=*/"",
      operands.getArrayRef());
  control.attachTo(custom);
  op->replaceAllUsesWith(custom.getResults().take_front(op->getNumResults()));
  op->erase();
  return success();
}

LogicalResult Outliner::run(func::FuncOp function, int depth) {
  if (llvm::none_of(function.getOps(),
                    llvm::IsaPred<tosa::IfOp, tosa::WhileOp>))
    return success();
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (!isa<tosa::IfOp, tosa::WhileOp>(op)) {
      if (isPure(&op) && llvm::all_of(op.getOperands(), [&](Value operand) {
            return isConstant(operand);
          }))
        constants.insert(&op);
    } else if (op.use_empty()) {
      op.erase();
    } else if (failed(replace(&op, depth))) {
      return failure();
    }
  }
  for (Operation &op : function.getOps())
    constants.erase(&op);
  eraseUnused(function.front());
  return success();
}

static LogicalResult outlineControl(ModuleOp module) {
  Outliner outliner(module);
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (needsNormalizing(function) && failed(outliner.run(function, 0)))
      return failure();
  return success();
}

namespace {
struct OutlineTosaControlPass
    : ModuleStep<
          carina::impl::OutlineTosaControlPassBase<OutlineTosaControlPass>,
          outlineControl> {};
} // namespace
