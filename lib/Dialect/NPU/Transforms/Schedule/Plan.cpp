//===- Plan.cpp - Writes the planner's choices on the IR ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "Problem.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/NPU/Planning/Planner.h"
#include "carina/Dialect/NPU/Utils/Idle.h"

#include "mlir/IR/Remarks.h"

namespace carina::npu {
#define GEN_PASS_DEF_PLANPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
struct PlanPass : npu::impl::PlanPassBase<PlanPass> {
  using Base::Base;

  void runOnOperation() override;
};
} // namespace

static void annotate(PassOp pass, const LayerPlan &plan) {
  MLIRContext *context = pass.getContext();
  auto block = DenseI64ArrayAttr::get(
      context, {plan.block.height, plan.block.width, plan.block.depth});
  auto getOperand = [&](std::optional<int> input) -> std::optional<unsigned> {
    if (!input)
      return std::nullopt;
    return getFusion(pass).getMapOrder()[*input];
  };
  pass.setScheduleAttr(ScheduleAttr::get(
      context, BlockingAttr::get(context, block, plan.traversal), plan.stripe,
      plan.slice, plan.buffering, plan.prefetch, getOperand(plan.inPlace),
      getOperand(plan.overwrites), plan.overlap, plan.upward));
  pass.setStorageAttr(StorageAttr::get(context, getSpace(plan.region),
                                       plan.layout, plan.rollingRows));
  pass->removeAttr(kRecomputedAttrName);
  if (plan.isRecomputed)
    pass->setAttr(kRecomputedAttrName, UnitAttr::get(context));
  // Encodings belong to the schedule that they were made for.
  pass.removeWeightsAttr();
  pass.removeScalesAttr();
}

/// An empty list says that a convolution's constants are to stay in place.
static void annotateFetches(const Problem &problem, const Plan &plan,
                            bool arePlanned) {
  std::vector<SmallVector<Attribute, 2>> lists(problem.ops.size());
  for (const Fetch &fetch : plan.fetches)
    lists[fetch.layer].push_back(
        FetchAttr::get(problem.ops.front()->getContext(), fetch.what,
                       fetch.slice, fetch.lead, fetch.isKept));
  for (auto [op, layer, list] :
       llvm::zip_equal(problem.ops, problem.network.layers, lists)) {
    op->removeAttr(kFetchesAttrName);
    if (!list.empty() || (layer.weights && arePlanned))
      op->setAttr(kFetchesAttrName, ArrayAttr::get(op->getContext(), list));
  }
}

static remark::RemarkOpts getRemark(StringRef name) {
  return remark::RemarkOpts::name(name).category("npu-plan");
}

/// Says what the plan does beyond running the pass whole.
static void explain(PassOp pass, const LayerPlan &plan) {
  Location loc = pass.getLoc();
  if (plan.rollingRows)
    remark::passed(loc, getRemark("Cascade"))
        << remark::metric("stripe", plan.stripe)
        << remark::metric("rolling_rows", plan.rollingRows);
  else if (plan.stripe)
    remark::passed(loc, getRemark("Stripes"))
        << remark::metric("stripe", plan.stripe);
  if (plan.overwrites)
    remark::passed(loc, getRemark("Overlap"))
        << remark::metric("bytes", plan.overlap);
  if (plan.inPlace)
    remark::passed(loc, getRemark("InPlace"));
  if (plan.buffering != Buffering::None)
    remark::passed(loc, getRemark("StagedWeights"))
        << remark::metric("buffers",
                          plan.buffering == Buffering::Double ? 2 : 1)
        << remark::metric("slice", plan.slice);
}

static void report(Location loc, const Problem &problem,
                   const Shortfall &shortfall, int64_t limit) {
  InFlightDiagnostic error =
      emitError(loc) << "the model does not fit in " << limit
                     << " bytes of SRAM; the smallest limit that it fits is "
                     << shortfall.smallestLimit << " bytes";
  for (const Shortfall::LiveTensor &live : shortfall.peak) {
    Value value = problem.values[live.tensor];
    Diagnostic &note = error.attachNote(value.getLoc());
    note << live.bytes << " bytes are alive at the peak for ";
    if (live.rollingRows)
      note << live.rollingRows << " row(s) of ";
    if (auto argument = dyn_cast<BlockArgument>(value))
      note << "input " << argument.getArgNumber() << ", " << value.getType();
    else
      note << "this result, " << value.getType();
  }
}

void PlanPass::runOnOperation() {
  func::FuncOp function = getOperation();
  if (failed(verifyLevel(function, Level::Packed)))
    return signalPassFailure();
  FailureOr<TargetAttr> target = lookUpTarget(function);
  if (failed(target))
    return signalPassFailure();

  PlannerOptions options{objective,    std::nullopt,  cascade,
                         doubleBuffer, promoteScales, overlap};
  if (sramLimit >= 0)
    options.sramLimit = sramLimit;
  auto &encodings = getAnalysis<WeightEncodings>();
  Problem problem(function, encodings);
  if (problem.ops.empty()) {
    // A branch or an entry may well be idle, if others are not.
    if (!llvm::hasSingleElement(function->getBlock()->getOps<func::FuncOp>()))
      return;
    emitError(function.getLoc()) << idle::kNoOperators
                                 << ": the model returns only its inputs, "
                                    "which are of a type that it cannot copy";
    return signalPassFailure();
  }
  if (auto *streamed = llvm::find_if(
          problem.ops,
          [](Operation *op) { return op->hasAttr(kStreamedAttrName); });
      streamed != problem.ops.end() &&
      !(cascade && canStream(problem.network))) {
    emitError(function.getLoc())
        << "the model cannot be streamed: "
        << (cascade ? "the layers next to that input or output do not go "
                      "through it row by row, or lie too far apart"
                    : "that takes cascades");
    return signalPassFailure();
  }
  System system = target->getSystem();
  std::variant<Plan, Shortfall> outcome =
      makePlan(problem.network, target->getHardware(), system, options,
               encodings.getCache());
  if (auto *shortfall = std::get_if<Shortfall>(&outcome)) {
    report(function.getLoc(), problem, *shortfall, sramLimit);
    return signalPassFailure();
  }

  const Plan &plan = std::get<Plan>(outcome);
  if (system.arenaCacheBytes && plan.sramBudget > *system.arenaCacheBytes)
    emitWarning(function.getLoc())
        << "the model needs " << plan.sramBudget
        << " bytes of SRAM, more than the arena_cache_size of "
        << *system.arenaCacheBytes;
  for (auto [op, layer] : llvm::zip_equal(problem.ops, plan.layers))
    if (auto pass = dyn_cast<PassOp>(op)) {
      annotate(pass, layer);
      explain(pass, layer);
    }
  annotateFetches(problem, plan, doubleBuffer && isSramFaster(system));
  remark::analysis(function.getLoc(), getRemark("Time"))
      << remark::metric("cycles", std::llround(plan.cycles));
  remark::analysis(function.getLoc(), getRemark("Budget"))
      << remark::metric("sram_bytes", plan.sramBudget)
      << remark::metric("least_sram_bytes", plan.leastSram);
  function->setAttr(kSramBudgetAttrName,
                    Builder(function).getI64IntegerAttr(plan.sramBudget));
  function->setAttr(kLeastSramAttrName,
                    Builder(function).getI64IntegerAttr(plan.leastSram));
  markAnalysesPreserved<WeightEncodings>();
}
