//===- Simplify.cpp - Exact rewrites of TOSA ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Transforms/Passes.h"

#include "Rewrites.h"
#include "carina/Dialect/Tosa/Dialects.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Interpreter/Interpreter.h"

#include "mlir/IR/Matchers.h"

namespace carina {
#define GEN_PASS_DEF_SIMPLIFYTOSAPASS
#include "carina/Transforms/Passes.h.inc"
} // namespace carina

using namespace mlir;
using namespace carina;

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
carina::evaluate(Location loc, function_ref<Value(TosaBuilder &)> build) {
  TosaBuilder builder(loc, loc.getContext());
  OwningOpRef function =
      func::FuncOp::create(loc, "trial", builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function->addEntryBlock());
  Value result = build(builder);
  func::ReturnOp::create(builder, result);
  function->setType(builder.getFunctionType({}, result.getType()));

  ScopedDiagnosticHandler silence(loc.getContext(), [](Diagnostic &) {});
  FailureOr<std::vector<Tensor>> results = interpret(*function, {});
  if (failed(results))
    return std::nullopt;
  return std::move(results->front());
}

static void eraseDeadOperations(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isa_and_present<tosa::TosaDialect>(op.getDialect()) &&
        isOpTriviallyDead(&op))
      op.erase();
}

void carina::simplifyTosa(func::FuncOp function) {
  auto isPlain = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return !tensor || (tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
                       tensor.getElementType().isSignlessIntOrFloat());
  };
  if (!function.getBody().hasOneBlock())
    return;
  Block &body = function.front();
  for (Operation &op : body)
    if (!isa<tosa::CustomOp, func::ReturnOp>(op) &&
        !(llvm::all_of(op.getOperandTypes(), isPlain) &&
          llvm::all_of(op.getResultTypes(), isPlain)))
      return;
  for (auto *rewrite :
       {sinkTransposes, foldConstants, tabulateFunctions, pruneChannels}) {
    rewrite(body);
    eraseDeadOperations(body);
  }
}

namespace {
struct SimplifyTosaPass : carina::impl::SimplifyTosaPassBase<SimplifyTosaPass> {
  void runOnOperation() override {
    if (failed(verifyUnconverted(getOperation())))
      return signalPassFailure();
    simplifyTosa(getOperation());
  }
};
} // namespace
