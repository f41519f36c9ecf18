//===- Rewrites.cpp - What the passes on TOSA share -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Interpreter/Interpreter.h"
#include "carina/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace carina;

constexpr StringLiteral kPipelineName = "simplify-tosa";

void carina::buildSimplifyTosaPipeline(OpPassManager &function) {
  function.addPass(createSinkTosaTransposesPass());
  function.addPass(createFoldTosaConstantsPass());
  function.addPass(createTabulateTosaFunctionsPass());
  function.addPass(createPruneTosaChannelsPass());
}

void carina::registerSimplifyTosaPipeline() {
  PassPipelineRegistration<>(
      kPipelineName, "Rewrites TOSA into cheaper TOSA that gives the same bits",
      buildSimplifyTosaPipeline);
}

bool Decline::operator()(Operation *op, const Twine &reason) const {
  if (auto missed = remark::missed(
          op->getLoc(), remark::RemarkOpts::name(pass).category(kPipelineName)))
    missed << remark::metric("Reason", reason.str());
  return false;
}

ElementsAttr carina::findConstant(Value tensor) {
  Value source = tensor;
  while (auto reshape = source.getDefiningOp<tosa::ReshapeOp>())
    source = reshape.getInput1();
  ElementsAttr attr;
  if (!matchPattern(source, m_Constant(&attr)) || !hasData(attr) ||
      attr.getElementType() != getElementTypeOrSelf(tensor))
    return nullptr;
  return reshapeElements(attr, getShape(tensor));
}

OperandRange carina::getElementwiseOperands(Operation *op) {
  size_t count = 0;
  if (auto rescale = dyn_cast<tosa::RescaleOp>(op))
    count = !rescale.getPerChannel();
  else if (isa<tosa::CastOp, tosa::ClampOp, tosa::NegateOp, tosa::TableOp>(op))
    count = 1;
  else if (isa<tosa::MulOp>(op))
    count = 2;
  else if (op->hasTrait<OpTrait::tosa::TosaElementwiseOperator>())
    count = op->getNumOperands();
  return op->getOperands().take_front(count);
}

std::optional<Tensor>
carina::evaluate(Operation *op, const Decline &decline,
                 function_ref<Value(TosaBuilder &)> build) {
  Location loc = op->getLoc();
  TosaBuilder builder(loc, loc.getContext());
  OwningOpRef function =
      func::FuncOp::create(loc, "trial", builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function->addEntryBlock());
  Value result = build(builder);
  func::ReturnOp::create(builder, result);
  function->setType(builder.getFunctionType({}, result.getType()));

  std::string reason;
  {
    ErrorCatcher catcher(loc.getContext());
    if (auto results = interpret(*function, {}); succeeded(results))
      return std::move(results->front());
    reason = catcher.getMessage();
  }
  decline(op, "it cannot be computed in advance: " + Twine(reason));
  return std::nullopt;
}

static void eraseDeadOperations(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isa_and_present<tosa::TosaDialect>(op.getDialect()) &&
        isOpTriviallyDead(&op))
      op.erase();
}

static bool hasPlainTensors(Operation &op) {
  auto isPlain = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return !tensor || (tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
                       tensor.getElementType().isSignlessIntOrFloat());
  };
  return isa<tosa::CustomOp, func::ReturnOp>(op) ||
         (llvm::all_of(op.getOperandTypes(), isPlain) &&
          llvm::all_of(op.getResultTypes(), isPlain));
}

LogicalResult carina::rewriteBody(func::FuncOp function, const Decline &decline,
                                  function_ref<void(Block &)> rewrite) {
  if (failed(verifyUnconverted(function)))
    return failure();
  if (function.isExternal())
    return success();
  Block &body = function.front();
  if (!function.getBody().hasOneBlock()) {
    decline(function, "the function has several blocks");
  } else if (auto odd = llvm::find_if_not(body, hasPlainTensors);
             odd != body.end()) {
    decline(&*odd, "the whole function stays, for a tensor that is dynamic, "
                   "empty, or not of floats or signless integers");
  } else {
    rewrite(body);
    eraseDeadOperations(body);
  }
  return success();
}
