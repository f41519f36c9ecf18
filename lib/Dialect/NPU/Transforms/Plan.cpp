//===- Plan.cpp - Writes the planner's choices on the IR ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/NPU/Planning/Planner.h"

namespace carina::npu {
#define GEN_PASS_DEF_PLANPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// A function as the planner sees it.
struct Problem {
  Problem(func::FuncOp function, WeightEncodings &encodings);

  int addTensor(Value value, Shape shape, Network::Role role);

  Network network;
  /// What each tensor and layer stands for.
  SmallVector<Value> values;
  SmallVector<PassOp> passes;
  DenseMap<Value, int> indices;
};

struct PlanPass : npu::impl::PlanPassBase<PlanPass> {
  using Base::Base;

  void runOnOperation() override;
};
} // namespace

int Problem::addTensor(Value value, Shape shape, Network::Role role) {
  auto [entry, isNew] = indices.try_emplace(value, values.size());
  if (isNew) {
    values.push_back(value);
    network.tensors.push_back({shape, getElementBits(value), role});
  }
  return entry->second;
}

Problem::Problem(func::FuncOp function, WeightEncodings &encodings)
    : passes(function.getOps<PassOp>()) {
  for (Value argument : function.getArguments())
    addTensor(argument, getMapShape(argument), Network::Role::Input);

  for (auto [index, pass] : llvm::enumerate(passes)) {
    Fusion fusion = getFusion(pass);
    Network::Layer &layer = network.layers.emplace_back();
    layer.kernel = fusion.getKernel();
    layer.canBeStriped = fusion.canBeStriped();
    if (auto conv = dyn_cast<ConvOp>(fusion.core))
      layer.weights = encodings.getWeights(conv);

    for (unsigned operand : fusion.getHardwareOrder()) {
      // Whatever is not known by now is a constant.
      Shape shape = fusion.inputs[operand].shape;
      int tensor =
          addTensor(pass.getOperand(operand), shape, Network::Role::Constant);
      network.tensors[tensor].isReshaped |=
          network.tensors[tensor].shape != shape;
      layer.inputs.push_back({tensor, fusion.getReach(operand, 0)});
    }
    bool isOutput =
        llvm::any_of(pass->getUsers(), llvm::IsaPred<func::ReturnOp>);
    layer.output = addTensor(pass, fusion.getOutputShape(),
                             isOutput ? Network::Role::Output
                                      : Network::Role::Intermediate);
    network.tensors[layer.output].producer = index;
  }
}

static void annotate(PassOp pass, const LayerPlan &plan) {
  MLIRContext *context = pass.getContext();
  auto block = DenseI64ArrayAttr::get(
      context, {plan.block.height, plan.block.width, plan.block.depth});
  std::optional<unsigned> inPlace;
  if (plan.inPlace)
    inPlace = getFusion(pass).getHardwareOrder()[*plan.inPlace];
  pass.setScheduleAttr(ScheduleAttr::get(
      context, BlockingAttr::get(context, block, plan.traversal), plan.stripe,
      plan.slice, plan.buffering, plan.prefetch, inPlace));
  pass.setStorageAttr(StorageAttr::get(context, getSpace(plan.region),
                                       plan.layout, plan.rollingRows));
  // Encodings belong to the schedule that they were made for.
  pass.removeWeightsAttr();
  pass.removeScalesAttr();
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

  PlannerOptions options{objective, std::nullopt, cascade, doubleBuffer,
                         promoteScales};
  if (sramLimit >= 0)
    options.sramLimit = sramLimit;
  auto &encodings = getAnalysis<WeightEncodings>();
  Problem problem(function, encodings);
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
  for (auto [pass, layer] : llvm::zip_equal(problem.passes, plan.layers))
    annotate(pass, layer);
  function->setAttr(kSramBudgetAttrName,
                    Builder(function).getI64IntegerAttr(plan.sramBudget));
  markAnalysesPreserved<WeightEncodings>();
}
