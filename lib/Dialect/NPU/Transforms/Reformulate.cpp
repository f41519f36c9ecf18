//===- Reformulate.cpp - Faster forms of graph operations -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Reformulate.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

namespace carina::npu {
#define GEN_PASS_DEF_REFORMULATEPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina::npu;

namespace {
struct ReformulatePass
    : carina::npu::impl::ReformulatePassBase<ReformulatePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    FailureOr<TargetAttr> target = lookUpTarget(function);
    if (failed(target) || failed(verifyLevel(function, Level::Graph)))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
      if (auto rescale = dyn_cast<RescaleOp>(op))
        simplifySum(rewriter, rescale);
      else if (auto conv = dyn_cast<ConvOp>(op))
        deepenInput(rewriter, conv, *target);
    }
    (void)runRegionDCE(rewriter, function.getBody());
  }
};
} // namespace
