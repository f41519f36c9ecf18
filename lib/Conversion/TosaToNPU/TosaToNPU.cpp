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

#include "WideSums.h"
#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/Tosa/Dialects.h"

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
/// Keeps the reason for which a pattern declines. It also declines for any
/// pattern that builds an operation which the hardware lacks.
struct AskingRewriter : PatternRewriter, RewriterBase::Listener {
  explicit AskingRewriter(Operation *function)
      : PatternRewriter(function->getContext()),
        hardware(getAcceleratorOrDefault(function)) {
    setListener(this);
  }

  void notifyOperationInserted(Operation *op, InsertPoint) override {
    std::optional<ethosu::KernelKind> kind = getKernelKind(op);
    if (!kind || hardware.findOperation(*kind))
      return;
    isLacking = true;
    reason = ("it takes the operation '" + stringifyKernelKind(*kind) +
              "', which the NPU lacks")
                 .str();
  }
  using PatternRewriter::replaceOp;
  void replaceOp(Operation *op, ValueRange values) override {
    if (!isLacking)
      PatternRewriter::replaceOp(op, values);
  }
  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> explain) override {
    Diagnostic diagnostic(loc, DiagnosticSeverity::Remark);
    explain(diagnostic);
    reason = diagnostic.str();
  }

  const ethosu::Accelerator &hardware;
  std::string reason;
  bool isLacking = false;
};

struct ConvertTosaToNPUPass
    : carina::impl::ConvertTosaToNPUPassBase<ConvertTosaToNPUPass> {
  void runOnOperation() override {
    if (failed(verifyUnconverted(getOperation())))
      return signalPassFailure();
    SmallVector<Refusal> refusals;
    if (failed(convertFromTosa(getOperation(), refusals)))
      signalPassFailure();
    for (const auto &[op, reason] : refusals)
      emitError(op->getLoc())
          << "the NPU cannot run '" << op->getName() << "': " << reason;
  }
};
} // namespace

static FrozenRewritePatternSet
getConversions(MLIRContext *context, const ethosu::Accelerator &hardware) {
  RewritePatternSet patterns(context);
  populateArithmeticPatterns(patterns);
  populateConvolutionPatterns(patterns);
  populateDataMovementPatterns(patterns);
  populateIndexedPatterns(patterns, hardware);
  populateLogicPatterns(patterns);
  populateNativePatterns(patterns, hardware);
  populatePoolPatterns(patterns);
  populateProductPatterns(patterns);
  populateReductionPatterns(patterns);
  populateResizePatterns(patterns);
  populateScalingPatterns(patterns);
  return std::move(patterns);
}

SmallVector<StringRef>
npu::getConvertedOperations(MLIRContext *context,
                            const ethosu::Accelerator &hardware) {
  FrozenRewritePatternSet patterns = getConversions(context, hardware);
  SmallVector<StringRef> names;
  for (auto &[name, list] : patterns.getOpSpecificNativePatterns())
    if (name.getStringRef() != tosa::CustomOp::getOperationName())
      names.push_back(name.stripDialect());
  llvm::sort(names);
  return names;
}

static LogicalResult simplify(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (isa<NPUDialect>(name.getDialect()))
      name.getCanonicalizationPatterns(patterns, context);
  return applyPatternsGreedily(
      function, std::move(patterns),
      GreedyRewriteConfig().setUseTopDownTraversal().enableConstantCSE(false));
}

/// Checks what every pattern relies on. Each checks the widths itself.
static LogicalResult checkTypes(PatternRewriter &rewriter, Operation *op) {
  auto refuse = [&](Type type, StringRef requirement) {
    return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
      reason << "it has " << type << ", but " << requirement;
    });
  };
  if (isa<tosa::CustomOp>(op))
    return success();
  bool onlyMoves =
      isa<tosa::ConstOp, tosa::RescaleOp, tosa::ReshapeOp, tosa::IdentityOp,
          tosa::TransposeOp, tosa::SliceOp, tosa::ConcatOp>(op);
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    auto type = dyn_cast<TensorType>(value.getType());
    if (!type)
      continue;
    Type element = type.getElementType();
    if (!element.isSignlessInteger() &&
        !(onlyMoves && element.isUnsignedInteger()))
      return refuse(type, "only signless integers are supported");
    if (!isAddressable(type))
      return refuse(type, "tensors must be static, not empty and below 2 GiB");
  }
  return success();
}

LogicalResult npu::convertFromTosa(func::FuncOp function,
                                   SmallVectorImpl<Refusal> &refusals) {
  function->removeAttr(kFallbackAttrName);
  if (failed(gatherState(function)))
    return failure();
  AskingRewriter rewriter(function);
  FrozenRewritePatternSet patterns =
      getConversions(function.getContext(), rewriter.hardware);
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();

  auto ops = llvm::to_vector(llvm::make_pointer_range(function.getOps()));
  for (Operation *op : llvm::reverse(ops)) {
    if (!isa_and_present<tosa::TosaDialect>(op->getDialect()))
      continue;
    if (isOpTriviallyDead(op)) {
      rewriter.eraseOp(op);
      continue;
    }
    rewriter.reason = "it is not supported";
    rewriter.setInsertionPoint(op);
    bool converted = succeeded(checkTypes(rewriter, op)) &&
                     succeeded(applicator.matchAndRewrite(op, rewriter)) &&
                     !rewriter.isLacking;
    rewriter.isLacking = false;
    // The parameters of a refused operation are no news.
    if (!converted && (refusals.empty() || op->getNumOperands()))
      refusals.push_back({op, rewriter.reason});
  }

  std::ranges::reverse(refusals);
  if (!refusals.empty())
    return failure();
  if (function.getBody().hasOneBlock()) {
    expandWideSums(rewriter, function);
    if (rewriter.isLacking)
      return function.emitError("the NPU cannot compute with 48 bits: ")
             << rewriter.reason;
    storeBoundaryTypes(function);
  }
  return simplify(function);
}
