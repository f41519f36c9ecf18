//===- InlineCalls.cpp - Leaves functions that call nothing ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Upstream's inliner leaves recursion and unknown operations without a word,
// has no limit on growth, and canonicalises, which need not keep every bit.
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Normalize.h"
#include "carina/Support/InputLimits.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/SymbolTable.h"

namespace carina {
#define GEN_PASS_DEF_INLINETOSACALLSPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace carina;
using namespace mlir;

namespace {
class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  LogicalResult inlineInto(func::FuncOp function);

private:
  LogicalResult replace(func::CallOp call);

  SymbolTable symbols;
  /// The functions that wait for the one that is being worked on, and itself.
  SmallVector<func::FuncOp> callers;
  int64_t copied = 0;
};
} // namespace

LogicalResult Inliner::replace(func::CallOp call) {
  auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
  auto refuse = [&] {
    return emitError(call.getLoc())
           << "cannot inline @" << call.getCallee() << ": ";
  };
  if (!callee || !callee.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(callee.front().back()))
    return refuse() << "it must have a body of one block that returns";
  if (llvm::is_contained(callers, callee))
    return refuse() << "it calls itself";
  if (std::ssize(callers) > kMaxNesting)
    return refuse() << "calls nest more than " << kMaxNesting << " deep";
  if (failed(inlineInto(callee)))
    return failure();

  OpBuilder builder(call);
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  for (Operation &op : callee.front().without_terminator()) {
    builder.clone(op, mapping)->walk([&](Operation *) { ++copied; });
    if (copied > kMaxTosaOperations)
      return refuse() << "the model needs more than " << kMaxTosaOperations
                      << " TOSA operations";
  }
  for (auto [result, returned] :
       llvm::zip_equal(call.getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(mapping.lookup(returned));
  call.erase();
  return success();
}

LogicalResult Inliner::inlineInto(func::FuncOp function) {
  callers.push_back(function);
  WalkResult walk = function.walk(
      [&](func::CallOp call) -> WalkResult { return replace(call); });
  callers.pop_back();
  return failure(walk.wasInterrupted());
}

static LogicalResult inlineCalls(ModuleOp module) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  auto isEntry = [](func::FuncOp function) { return function.isPublic(); };
  if (auto main = module.lookupSymbol<func::FuncOp>("main");
      main && !main.isExternal() && llvm::none_of(functions, isEntry))
    main.setPublic();

  Inliner inliner(module);
  for (func::FuncOp function : llvm::make_filter_range(functions, isEntry))
    if (failed(inliner.inlineInto(function)))
      return failure();
  // What the host runs stays, and so do the functions that its module declares.
  DenseSet<StringAttr> referenced;
  for (auto host : module.getOps<ModuleOp>())
    for (auto declaration : host.getOps<func::FuncOp>())
      referenced.insert(declaration.getSymNameAttr());
  llvm::SetVector<func::FuncOp> kept;
  for (func::FuncOp function : functions)
    if (isEntry(function) || referenced.contains(function.getSymNameAttr()))
      kept.insert(function);
  SymbolTable symbols(module);
  for (size_t next = 0; next < kept.size(); ++next)
    for (const SymbolTable::SymbolUse &use :
         SymbolTable::getSymbolUses(kept[next])
             .value_or(SymbolTable::UseRange({})))
      if (auto callee = symbols.lookup<func::FuncOp>(
              use.getSymbolRef().getRootReference()))
        kept.insert(callee);
  for (func::FuncOp function : functions)
    if (!kept.contains(function))
      function.erase();
  return success();
}

namespace {
struct InlineTosaCallsPass
    : ModuleStep<carina::impl::InlineTosaCallsPassBase<InlineTosaCallsPass>,
                 inlineCalls> {};
} // namespace
