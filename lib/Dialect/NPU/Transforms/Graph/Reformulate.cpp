//===- Reformulate.cpp - Faster forms of graph operations -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Reformulate.h"

#include "Layers.h"
#include "Normalizations.h"
#include "SimplifySums.h"
#include "Steps.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

namespace carina::npu {
#define GEN_PASS_DEF_REFORMULATEPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina::npu;

/// The map that `value` holds unchanged in another width, or null.
static Value skipUnitRescale(Value value) {
  auto op = value.getDefiningOp<RescaleOp>();
  return op && op.getWholeFactor() == 1 && !op.getInputZp() && !op.getOutputZp()
             ? op.getInput()
             : nullptr;
}

/// The maximum of a 16-bit map and a fraction of it is one hardware operation.
static bool formLeakyRelu(RewriterBase &rewriter, RescaleOp narrowing) {
  Value wide = skipUnitRescale(narrowing);
  auto max = wide ? wide.getDefiningOp<ElementwiseOp>() : nullptr;
  if (!max || max.getKind() != carina::ethosu::KernelKind::Max ||
      getElementBits(narrowing) != 16)
    return false;
  for (unsigned first : {0, 1}) {
    Value scaled = skipUnitRescale(max.getOperand(first));
    Value plain = skipUnitRescale(max.getOperand(1 - first));
    auto slope = scaled ? scaled.getDefiningOp<RescaleOp>() : nullptr;
    if (!slope || !plain || plain.getType() != narrowing.getType() ||
        slope.getType() != plain.getType() || slope.isPerChannel() ||
        slope.getInputZp() || slope.getOutputZp() ||
        skipReshapes(slope.getInput()) != skipReshapes(plain) ||
        int64_t(slope.getMultipliers().front()) >> slope.getShifts().front())
      continue;
    rewriter.setInsertionPoint(narrowing);
    rewriter.replaceOpWithNewOp<LeakyReluOp>(
        narrowing, plain.getType(), plain, slope.getMultipliers().front(),
        slope.getShifts().front(), slope.getRounding());
    return true;
  }
  return false;
}

namespace {
/// Offers the forms of operations, while others are erased.
class Reformulator : RewriterBase::Listener {
public:
  Reformulator(func::FuncOp function, TargetAttr target)
      : function(function), rewriter(function.getContext(), this),
        chooser(rewriter, function.front(), target) {}

  template <typename OpT, typename ArgumentT>
  void offer(void (&forms)(FormChooser &, ArgumentT)) {
    erased.clear();
    for (OpT op : SmallVector<OpT>(function.getOps<OpT>()))
      if (!erased.contains(op))
        forms(chooser, op);
  }

private:
  void notifyOperationErased(Operation *op) override { erased.insert(op); }

  func::FuncOp function;
  IRRewriter rewriter;
  FormChooser chooser;
  DenseSet<Operation *> erased;
};
} // namespace

namespace {
struct ReformulatePass
    : carina::npu::impl::ReformulatePassBase<ReformulatePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    FailureOr<TargetAttr> target = lookUpTarget(function);
    if (failed(target) || failed(verifyLevel(function, Level::Graph)))
      return signalPassFailure();
    bool hasLeakyRelu = target->getHardware().findOperation(
        carina::ethosu::KernelKind::LeakyRelu);
    IRRewriter rewriter(&getContext());
    SumSimplifier sums;
    for (RescaleOp op :
         llvm::make_early_inc_range(function.getOps<RescaleOp>()))
      if ((!hasLeakyRelu || !formLeakyRelu(rewriter, op)) &&
          !target->getHardware().fusion.scalesBothOperands)
        sums.simplify(rewriter, op);
    (void)runRegionDCE(rewriter, function.getBody());
    for (auto simplify : {foldOffsets, readPieces, fuseGates, padPhases}) {
      simplify(rewriter, function.front());
      (void)runRegionDCE(rewriter, function.getBody());
    }
    for (ElementwiseOp op : function.getOps<ElementwiseOp>())
      narrowSquare(rewriter, op);
    stackRows(rewriter, function.front());
    (void)runRegionDCE(rewriter, function.getBody());

    Reformulator forms(function, *target);
    forms.offer<RescaleOp>(scaleChannels);
    forms.offer<PadOp>(gatherChannels);
    forms.offer<AssembleOp>(gatherChannels);
    forms.offer<AssembleOp>(mergePhases);
    forms.offer<PoolOp>(sinkTable);
    forms.offer<PoolOp>(splitPool);
    forms.offer<PoolOp>(sumRows);
    forms.offer<ConvOp>(regroupPixels);
    forms.offer<ConvOp>(joinRows);
    forms.offer<ElementwiseOp>(followShape);
    forms.offer<HostOp>(writeRows);
    forms.offer<func::ReturnOp>(writeRows);
    forms.offer<RescaleOp>(joinPixels);
    forms.offer<ClampOp>(joinPixels);
    forms.offer<TableOp>(joinPixels);
  }
};
} // namespace
