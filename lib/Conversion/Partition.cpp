//===- Partition.cpp - What stays with the CPU ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Only a back end's conversion knows all that its target can run, and a second
// list of rules would drift from it. So conversion is asked, on a copy.
//
//===----------------------------------------------------------------------===//

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/Model/ControlOperator.h"
#include "carina/Dialect/Model/ModelDialect.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/Model/CpuOperator.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Utils/Idle.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Import/SourceOperators.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"

#include <map>

namespace carina {
#define GEN_PASS_DEF_PARTITIONFORCLGPUPASS
#define GEN_PASS_DEF_PARTITIONFORNPUPASS
#include "carina/Conversion/Passes.h.inc"
} // namespace carina

using namespace mlir;
using namespace carina;

namespace {

struct Target {
  LogicalResult (*convert)(func::FuncOp, SmallVectorImpl<Refusal> &);
  /// The reason to give for a refusal.
  std::string (*explain)(const Refusal &);
  bool keepsOnlyIntegers = false;
};

/// What a target has made of a copy of a function.
struct Trial {
  /// The operation of the original that `op` of the copy stems from, or null.
  static Operation *findOriginal(Operation *op) {
    return OpaqueLoc::getUnderlyingLocationOrNull<Operation *>(op->getLoc());
  }

  OwningOpRef<ModuleOp> module;
  func::FuncOp copy;
  SmallVector<Refusal> refusals;
  bool isConverted = false;
};

} // namespace

/// Invalid TOSA gives no refusal. The passes that follow report it.
static Trial convertCopy(func::FuncOp function, const Target &target) {
  Trial trial{function->getParentOfType<ModuleOp>().cloneWithoutRegions(),
              function.clone()};
  trial.module->getBodyRegion().emplaceBlock().push_back(trial.copy);
  for (auto [original, op] :
       llvm::zip_equal(function.getOps(), trial.copy.getOps()))
    op.setLoc(OpaqueLoc::get(&original, original.getLoc()));

  ErrorCatcher silence(function.getContext());
  auto passes = PassManager::on<func::FuncOp>(function.getContext());
  passes.enableVerifier(false);
  buildSimplifyTosaPipeline(passes);
  trial.isConverted = succeeded(passes.run(trial.copy)) &&
                      succeeded(target.convert(trial.copy, trial.refusals));
  return trial;
}

/// The source's operators that `trial` refuses, with the first reason of each.
static std::map<int64_t, std::string>
findRefused(const Trial &trial, const SourceOperators &operators,
            const Target &target) {
  std::map<int64_t, std::string> refused;
  for (const Refusal &refusal : trial.refusals) {
    // A constant is no news while what reads it is refused.
    if (refusal.op->hasTrait<OpTrait::ConstantLike>() &&
        trial.refusals.size() > 1)
      continue;
    if (auto index = operators.findOperator(Trial::findOriginal(refusal.op)))
      refused.try_emplace(*index, target.explain(refusal));
  }
  return refused;
}

static bool hasWideState(func::FuncOp function) {
  return llvm::any_of(function.getArguments(), [&](BlockArgument argument) {
    Type type = getElementTypeOrSelf(argument);
    return function.getArgAttr(argument.getArgNumber(), kStateAttrName) &&
           !type.isInteger(8) && !type.isInteger(16) && !type.isInteger(32);
  });
}

/// Returns the trial of the function as it is left.
static FailureOr<Trial> partition(func::FuncOp function, const Target &target) {
  Trial trial = convertCopy(function, target);
  bool losesState = target.keepsOnlyIntegers && hasWideState(function);
  if (!function->hasAttr(kFallbackAttrName) ||
      (trial.refusals.empty() && !losesState)) {
    function->removeAttr(kFallbackAttrName);
    return trial;
  }

  std::unique_ptr<SourceOperators> operators = SourceOperators::open(function);
  function->removeAttr(kFallbackAttrName);
  if (!operators && trial.refusals.empty())
    return trial;
  if (!operators)
    return emitError(function.getLoc())
           << "the target cannot run '" << trial.refusals.back().op->getName()
           << "' (" << target.explain(trial.refusals.back())
           << "), and its operator cannot be left to the CPU, since the "
              "function or its constants have changed after the import; run "
              "the partitioning pass before any other";
  if (losesState) {
    if (failed(operators->leaveVariablesToCpu(
            "the NPU keeps only variables of 8-, 16- and 32-bit integers")))
      return failure();
    trial = convertCopy(function, target);
  }
  // The operators around one that leaves are fused otherwise, and may follow.
  for (std::map<int64_t, std::string> refused;
       !(refused = findRefused(trial, *operators, target)).empty();
       trial = convertCopy(function, target))
    for (const auto &[index, reason] : refused)
      if (failed(operators->leaveToCpu(index, reason)))
        return failure();
  if (failed(operators->finish()))
    return failure();
  return trial;
}

static LogicalResult
forEachFunction(ModuleOp module,
                function_ref<LogicalResult(func::FuncOp)> action) {
  if (failed(refuseDialects(module, {"clgpu", "npu"}, "TOSA")))
    return failure();
  return success(
      llvm::all_of(module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
        return succeeded(action(function));
      }));
}

//===----------------------------------------------------------------------===//
// The NPU
//===----------------------------------------------------------------------===//

static bool isFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

static bool computesWithFloats(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isFloat) ||
         llvm::any_of(op->getResultTypes(), isFloat);
}

static std::string explainForNPU(const Refusal &refusal) {
  return computesWithFloats(refusal.op)
             ? "it computes with floats, which the NPU lacks"
             : refusal.reason;
}

/// This says more than refusing each operation would.
static LogicalResult refuseFloatModel(Location loc) {
  return emitError(loc)
         << npu::idle::kOnlyFloats
         << "; quantise the model to int8, its inputs and outputs included, or "
            "compile it with --target opencl";
}

static bool hasNpuWork(func::FuncOp converted) {
  return !llvm::all_of(converted.getOps(),
                       llvm::IsaPred<npu::HostOp, func::ReturnOp>);
}

/// Says why each CPU operator is one. Fails unless the model `usesNpu`.
static LogicalResult reportCpuOperators(func::FuncOp converted, bool usesNpu) {
  auto hosts = converted.getOps<npu::HostOp>();
  if (!usesNpu && llvm::any_of(hosts, computesWithFloats))
    return refuseFloatModel(converted.getLoc());

  std::optional<InFlightDiagnostic> error;
  if (!usesNpu)
    error.emplace(emitError(converted.getLoc())
                  << npu::idle::kOnlyCpuOperators);
  for (npu::HostOp host : hosts) {
    std::optional<CpuOperator> cpu = CpuOperator::read(host.getPayload());
    if (cpu && error)
      error->attachNote(converted.getLoc()) << cpu->reason;
    else if (cpu)
      emitWarning(converted.getLoc()) << "left to the CPU: " << cpu->reason;
  }
  return success(usesNpu);
}

namespace {
class NPUPartitioner {
public:
  LogicalResult run(ModuleOp module);

private:
  LogicalResult tryOut(func::FuncOp function);
  bool keepCallees(func::FuncOp function, int depth);
  LogicalResult report(const Trial &trial, bool usesNpu) const;

  /// A function without one has nothing that could go to the CPU.
  std::map<func::FuncOp, Trial> trials;
  /// The functions that a WHILE or an IF has named.
  DenseSet<func::FuncOp> reached;
};
} // namespace

LogicalResult NPUPartitioner::tryOut(func::FuncOp function) {
  if (!function->hasAttr(kFallbackAttrName) &&
      llvm::none_of(function.getOps(), [](Operation &op) {
        return isa<tosa::CustomOp>(op) || computesWithFloats(&op);
      }))
    return success();
  FailureOr<Trial> trial =
      partition(function, {npu::convertFromTosa, explainForNPU,
                           /*keepsOnlyIntegers=*/true});
  if (succeeded(trial))
    trials.emplace(function, std::move(*trial));
  return trial;
}

/// A WHILE or IF of TFLite's still has its own subgraphs. It goes back to those
/// if the NPU gets nothing of its callees, or cannot take one at all. Returns
/// whether the NPU has work in `function` or in what that runs.
bool NPUPartitioner::keepCallees(func::FuncOp function, int depth) {
  auto trial = trials.find(function);
  bool hasWork = trial == trials.end() || hasNpuWork(trial->second.copy);
  for (tosa::CustomOp op : function.getOps<tosa::CustomOp>()) {
    std::optional<ControlOperator> control = ControlOperator::read(op);
    if (!control || depth == kMaxControlDepth)
      continue;
    bool isWorthwhile = false, isPossible = true;
    for (FlatSymbolRefAttr name : control->callees) {
      auto callee =
          SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, name);
      if (!callee || !reached.insert(callee).second)
        continue;
      // The NPU would only copy the arguments of one that does nothing.
      isWorthwhile |= keepCallees(callee, depth + 1) &&
                      llvm::hasNItemsOrMore(callee.getOps(), 2);
      isPossible &= !trials.contains(callee) || trials.at(callee).isConverted;
    }
    if ((isWorthwhile && isPossible) || !op->hasAttr(kOperatorAttrName)) {
      hasWork |= isWorthwhile;
      continue;
    }
    op->removeAttr(kCalleesAttrName);
    op->removeAttr(kArgumentsAttrName);
  }
  return hasWork;
}

LogicalResult NPUPartitioner::report(const Trial &trial, bool usesNpu) const {
  for (const Refusal &refusal : trial.refusals)
    if (auto origin = dyn_cast<OpaqueLoc>(refusal.op->getLoc());
        origin && !isa<tosa::CustomOp>(refusal.op) &&
        llvm::any_of(refusal.op->getOperandTypes(), isFloat))
      return refuseFloatModel(origin.getFallbackLocation());
  return trial.isConverted ? reportCpuOperators(trial.copy, usesNpu)
                           : success();
}

LogicalResult NPUPartitioner::run(ModuleOp module) {
  if (failed(forEachFunction(
          module, [&](func::FuncOp function) { return tryOut(function); })))
    return failure();
  bool usesNpu = false;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() ||
        SymbolTable::symbolKnownUseEmpty(function, module))
      usesNpu |= keepCallees(function, 0) ||
                 trials.at(function).copy.getOps<npu::HostOp>().empty();
  // A callee comes after its caller.
  for (auto function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    if (reached.contains(function) &&
        SymbolTable::symbolKnownUseEmpty(function, module))
      function.erase();
    else if (trials.contains(function) &&
             failed(report(trials.at(function), usesNpu)))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// OpenCL
//===----------------------------------------------------------------------===//

static LogicalResult partitionForCLGPU(func::FuncOp function) {
  if (!function->hasAttr(kFallbackAttrName))
    return success();
  return partition(function,
                   {clgpu::convertFromTosa,
                    [](const Refusal &refusal) { return refusal.reason; }});
}

namespace {

struct PartitionForNPUPass
    : carina::impl::PartitionForNPUPassBase<PartitionForNPUPass> {
  void runOnOperation() override {
    if (failed(NPUPartitioner().run(getOperation())))
      signalPassFailure();
  }
};

struct PartitionForCLGPUPass
    : carina::impl::PartitionForCLGPUPassBase<PartitionForCLGPUPass> {
  void runOnOperation() override {
    if (failed(forEachFunction(getOperation(), partitionForCLGPU)))
      signalPassFailure();
  }
};

} // namespace
