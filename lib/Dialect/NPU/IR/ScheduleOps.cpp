//===- ScheduleOps.cpp - Passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"
#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/NPU/IR/Rows.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

LogicalResult YieldOp::verify() {
  TypeRange types = (*this)->getParentOp()->getResultTypes();
  if (getOperandTypes() != types)
    return emitOpError() << "must yield a value of type " << types;
  return success();
}

static LogicalResult verifyBody(PassOp pass, const Fusion &fusion) {
  Block *body = pass.getBody();
  SmallPtrSet<Operation *, 8> fused;
  for (const Fusion *member : fusion.getMembers()) {
    fused.insert(member->core);
    fused.insert_range(member->outputOps);
    for (const Fusion::Input &input : member->inputs)
      fused.insert_range(input.ops);
    Value result = member->getOwnResult();
    if (auto chain =
            dyn_cast_if_present<ChainOp>(result.getDefiningOp()->getNextNode());
        chain && chain.getInput() == result && result.hasOneUse() &&
        result != fusion.getResult())
      fused.insert(chain);
  }
  for (Operation &op : body->without_terminator()) {
    if (fused.contains(&op))
      continue;
    InFlightDiagnostic error =
        pass.emitOpError("is more than one hardware operation");
    error.attachNote(op.getLoc())
        << "'" << op.getName() << "' cannot be fused with '"
        << fusion.core->getName() << "'";
    return error;
  }

  auto sources = llvm::map_range(
      fusion.inputs, [](auto &input) -> Value { return input.source; });
  if (!llvm::equal(sources, body->getArguments()))
    return pass.emitOpError("must have one argument for each operand of '")
           << fusion.core->getName() << "', in order";
  if (!yields(body, fusion.getResult()))
    return pass.emitOpError("must yield the result of its last operation");
  return success();
}

static LogicalResult verifyChain(PassOp pass, const Fusion &fusion) {
  std::optional<StringRef> fault =
      findChainFault(fusion.getMembers(), std::ssize(fusion.getMapOrder()));
  for (const Fusion &link : fusion.links) {
    auto chained =
        llvm::make_filter_range(link.inputs, [](const Fusion::Input &input) {
          return input.source.getDefiningOp<ChainOp>();
        });
    if (chained.empty() ||
        !llvm::all_of(chained, [&](const Fusion::Input &input) {
          return input.access.isAllOf(fusion.getOutputShape());
        }))
      fault = "each later member must read all of an earlier one's result, in "
              "order";
  }
  return fault ? pass.emitOpError() << "is no legal chain: " << *fault
               : success();
}

static LogicalResult verifySchedule(PassOp pass, const Fusion &fusion) {
  ScheduleAttr schedule = pass.getScheduleAttr();
  if (!hasWeights(fusion.kind) &&
      (schedule.getSlice() || schedule.getBuffering() != Buffering::None))
    return pass.emitOpError("has no weights to slice or buffer");
  if (fusion.kind != KernelKind::Conv &&
      schedule.getBlocking().getTraversal() != Traversal::DepthFirst)
    return pass.emitOpError("is no convolution, so cannot go part-kernel");
  Shape output = fusion.getOutputShape();
  if (!fusion.canBeStriped() && (schedule.getStripe() || pass.getRollingRows()))
    return refuseStripes(pass, fusion);
  // The rows of a piece are those of its assembly, which the cascade checks.
  if (pass.getRollingRows() > output.height &&
      llvm::none_of(pass->getUsers(), llvm::IsaPred<AssembleOp>))
    return pass.emitOpError() << "cannot roll " << output.height
                              << " rows through " << pass.getRollingRows();

  std::optional<unsigned> inPlace = schedule.getInPlace();
  if (std::optional<unsigned> operand = schedule.getOverwrites();
      operand && (inPlace || *operand >= pass.getNumOperands()))
    return pass.emitOpError() << "cannot overlap operand " << *operand;
  if (!inPlace)
    return success();
  for (auto [index, operand] : llvm::enumerate(pass.getOperands()))
    if (!fusion.isPointwise(index) && (*inPlace >= pass.getNumOperands() ||
                                       operand == pass.getOperand(*inPlace)))
      return pass.emitOpError("has a window, so cannot work in place");
  if (*inPlace >= fusion.inputs.size() ||
      !isInStep(fusion.inputs[*inPlace].access,
                getMapShape(pass.getOperand(*inPlace)), output) ||
      getElementBits(pass.getOperand(*inPlace)) != getElementBits(pass))
    return pass.emitOpError() << "has no operand " << *inPlace
                              << " of its result's shape and type to overwrite";
  return success();
}

LogicalResult PassOp::verifyRegions() {
  if (getBody()->getArgumentTypes() != getOperandTypes())
    return emitOpError("must have arguments of its operands' types");
  if (llvm::none_of(*getBody(), [](Operation &op) { return isCore(&op); }))
    return emitOpError("needs a convolution, pool, sum or elementwise op");
  if (failed(verifyOrder(getBody())))
    return failure();
  Fusion fusion = getFusion(*this);
  if (failed(verifyBody(*this, fusion)) ||
      (!fusion.links.empty() && failed(verifyChain(*this, fusion))))
    return failure();

  if (getSchedule().has_value() != getStorage().has_value())
    return emitOpError("must have both a schedule and a storage, or neither");
  if (getWeights().has_value() != getScales().has_value())
    return emitOpError("must have both weights and scales encoded, or neither");
  if (getWeights()) {
    if (!getSchedule() || !hasWeights(fusion.kind))
      return emitOpError("has encoded weights but is no scheduled convolution");
    if (!hasData(getWeights()->getData()) || !hasData(getScales()->getData()))
      return emitOpError("has no data for its streams");
  }
  if (getSchedule() && failed(verifySchedule(*this, fusion)))
    return failure();
  return verifyEncoding(*this, fusion);
}
