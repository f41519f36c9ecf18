//===- ZeroPoints.cpp - Zero points that the hardware lacks ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "ZeroPoints.h"

#include "carina/Dialect/NPU/IR/Builders.h"

using namespace mlir;
using namespace carina::ethosu;
using namespace carina::npu;

static Value addConstant(OpBuilder &builder, Location loc, Value map,
                         int64_t term) {
  Value constant = arith::ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(getMapType({}, builder.getI32Type()),
                             int32_t(term)));
  return ElementwiseOp::create(builder, loc, map.getType(), KernelKind::Add,
                               ValueRange{map, constant}, 0, Rounding::Double);
}

static void expand(RewriterBase &rewriter, RescaleOp op) {
  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  Value input = op.getInput();
  int64_t inputZp = op.getInputZp(), outputZp = op.getOutputZp();
  if (inputZp && getElementBits(input) == 16)
    input =
        addConstant(rewriter, loc, createUnitRescale(rewriter, loc, input, 32),
                    -std::exchange(inputZp, 0));
  bool addsAfter = outputZp && getElementBits(op) == 16;
  if (input == op.getInput() && !addsAfter)
    return;
  Type type =
      addsAfter ? op.getType().clone(rewriter.getI32Type()) : op.getType();
  Value result = input;
  if (type != input.getType() || op.getWholeFactor() != 1 ||
      (outputZp && !addsAfter))
    result = RescaleOp::create(rewriter, loc, type, input, op.getMultipliers(),
                               op.getShifts(), op.getRounding(), inputZp,
                               addsAfter ? 0 : outputZp);
  if (addsAfter)
    result = createUnitRescale(
        rewriter, loc, addConstant(rewriter, loc, result, outputZp), 16);
  rewriter.replaceOp(op, result);
}

void carina::npu::expandZeroPoints16(RewriterBase &rewriter, Block &body) {
  for (RescaleOp op : llvm::to_vector(body.getOps<RescaleOp>()))
    expand(rewriter, op);
}
