//===- DataMovement.cpp - Converts constants and layout -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static LogicalResult convertConstant(tosa::ConstOp op,
                                     PatternRewriter &rewriter) {
  ElementsAttr values = getConstant(op);
  if (!values)
    return rewriter.notifyMatchFailure(op, "it has no data");
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, cast<TypedAttr>(values));
  return success();
}

template <typename OpT>
static LogicalResult convertView(OpT op, PatternRewriter &rewriter) {
  replaceWithMap(rewriter, op, op.getInput1());
  return success();
}

static LogicalResult convertPad(tosa::PadOp op, PatternRewriter &rewriter) {
  if (failed(checkBits(rewriter, op, op.getInput1(), 8)))
    return failure();
  std::optional<SmallVector<int64_t>> amounts = getShapeValues(op.getPadding());
  std::optional<int64_t> value = getInteger(op.getPadConst());
  if (!amounts || !value || *llvm::min_element(*amounts) < 0)
    return rewriter.notifyMatchFailure(
        op,
        "its amounts must be non-negative constants, and its value constant");

  // A feature map's height stands for all leading dimensions.
  ArrayRef<int64_t> shape = getShape(op.getInput1());
  size_t leading = std::max<int64_t>(shape.size() - 3, 0);
  Shape input = getMapShape(shape), output = getMapShape(op.getResult());
  if (shape.take_front(leading) != getShape(op).take_front(leading) ||
      (llvm::product_of(shape.take_front(leading)) != 1 &&
       input.height != output.height))
    return rewriter.notifyMatchFailure(op, "it pads a batch");
  if (failed(checkMaps(rewriter, op, output)))
    return failure();

  amounts->insert(amounts->begin(), 6, 0);
  replaceWithMap(
      rewriter, op,
      PadOp::create(rewriter, op.getLoc(),
                    getMapType(output, rewriter.getI8Type()),
                    toMap(rewriter, op.getLoc(), op.getInput1(), input),
                    ArrayRef(*amounts).take_back(6), *value));
  return success();
}

void npu::populateDataMovementPatterns(RewritePatternSet &patterns) {
  patterns.add(convertConstant);
  patterns.add(convertView<tosa::ReshapeOp>);
  patterns.add(convertView<tosa::IdentityOp>);
  patterns.add(convertPad);
}
