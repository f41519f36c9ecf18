//===- TosaToNPU.cpp - Converts TOSA to the npu dialect -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Operations are converted last to first, so that a pattern still sees TOSA
// where it looks at its operands. The dialect conversion driver is not used:
// it drops the reasons for which patterns decline, and users need those.
//
//===----------------------------------------------------------------------===//

#include "carina/Conversion/Passes.h"

#include "Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace carina {
#define GEN_PASS_DEF_CONVERTTOSATONPUPASS
#include "carina/Conversion/Passes.h.inc"
} // namespace carina

using namespace mlir;
using namespace carina;
using namespace carina::npu;

namespace {
struct ReasonListener : RewriterBase::Listener {
  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> explain) override {
    Diagnostic diagnostic(loc, DiagnosticSeverity::Remark);
    explain(diagnostic);
    reason = diagnostic.str();
  }

  std::string reason;
};

struct ConvertTosaToNPUPass
    : carina::impl::ConvertTosaToNPUPassBase<ConvertTosaToNPUPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    populateArithmeticPatterns(set);
    populateConvolutionPatterns(set);
    populateDataMovementPatterns(set);
    populateLogicPatterns(set);
    populatePoolPatterns(set);
    populateReductionPatterns(set);
    populateResizePatterns(set);
    populateScalingPatterns(set);
    patterns = std::move(set);

    RewritePatternSet simplifying(context);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      if (isa<NPUDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(simplifying, context);
    simplifications = std::move(simplifying);
    return success();
  }

  void runOnOperation() override;

  FrozenRewritePatternSet patterns, simplifications;
};
} // namespace

/// Checks what every pattern relies on. Each checks the widths itself.
static LogicalResult checkTypes(PatternRewriter &rewriter, Operation *op) {
  auto refuse = [&](Type type, StringRef requirement) {
    return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
      reason << "it has " << type << ", but " << requirement;
    });
  };
  bool runsOnCpu = isa<tosa::CustomOp>(op);
  bool onlyMoves =
      isa<tosa::ConstOp, tosa::RescaleOp, tosa::ReshapeOp, tosa::IdentityOp,
          tosa::TransposeOp, tosa::SliceOp, tosa::ConcatOp>(op);
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    auto type = dyn_cast<TensorType>(value.getType());
    if (!type)
      continue;
    Type element = type.getElementType();
    if (!runsOnCpu && !element.isSignlessInteger() &&
        !(onlyMoves && element.isUnsignedInteger()))
      return refuse(type, "only signless integers are supported");
    if (runsOnCpu ? !getTensorBytes(type) : !isAddressable(type))
      return refuse(type, "tensors must be static, not empty and below 2 GiB");
  }
  return success();
}

void ConvertTosaToNPUPass::runOnOperation() {
  func::FuncOp function = getOperation();
  ReasonListener listener;
  PatternRewriter rewriter(&getContext());
  rewriter.setListener(&listener);
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();

  SmallVector<std::pair<Operation *, std::string>> refusals;
  auto ops = llvm::to_vector(llvm::make_pointer_range(function.getOps()));
  for (Operation *op : llvm::reverse(ops)) {
    if (!isa_and_present<tosa::TosaDialect>(op->getDialect()))
      continue;
    if (isOpTriviallyDead(op)) {
      rewriter.eraseOp(op);
      continue;
    }
    listener.reason = "it is not supported";
    rewriter.setInsertionPoint(op);
    bool converted = succeeded(checkTypes(rewriter, op)) &&
                     succeeded(applicator.matchAndRewrite(op, rewriter));
    // The parameters of a refused operation are no news.
    if (!converted && (refusals.empty() || op->getNumOperands()))
      refusals.push_back({op, listener.reason});
  }

  for (auto &[op, reason] : llvm::reverse(refusals))
    emitError(op->getLoc())
        << "the NPU cannot run '" << op->getName() << "': " << reason;
  if (!refusals.empty())
    return signalPassFailure();
  if (function.getBody().hasOneBlock())
    storeBoundaryTypes(function);
  if (failed(applyPatternsGreedily(
          function, simplifications,
          GreedyRewriteConfig().setUseTopDownTraversal().enableConstantCSE(
              false))))
    signalPassFailure();
}
