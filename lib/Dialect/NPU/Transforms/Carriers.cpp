//===- Carriers.cpp - Cores for operations that have none -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Carriers.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The most that one convolution adds to an axis, given its largest kernel.
constexpr int64_t kMaxPadStep = 63;

static RankedTensorType getWideType(Value map) {
  return getMapType(getMapShape(map), IntegerType::get(map.getContext(), 32));
}

static Value createUnitRescale(OpBuilder &builder, Location loc, Type type,
                               Value input, int64_t outputZp = 0) {
  return RescaleOp::create(builder, loc, type, input, ArrayRef<int32_t>(1),
                           ArrayRef<int8_t>(int8_t(0)), Rounding::Double, 0,
                           outputZp);
}

/// Subtracts a zero point with a pool of one tap.
static Value createWidening(OpBuilder &builder, Location loc, Value input,
                            int64_t zeroPoint) {
  return PoolOp::create(builder, loc, getWideType(input), PoolKind::Sum, input,
                        WindowAttr::get(builder.getContext()), zeroPoint);
}

/// A convolution without bias whose weights are 1 where `isOne` says so.
static Value createSelection(OpBuilder &builder, Location loc, Value input,
                             int64_t zeroPoint, Shape output, WindowAttr window,
                             ArrayRef<int64_t> weightShape,
                             function_ref<bool(int64_t)> isOne) {
  std::vector<uint8_t> weights(llvm::product_of(weightShape));
  for (auto [index, weight] : llvm::enumerate(weights))
    weight = isOne(index);
  Type i32 = builder.getI32Type();
  return ConvOp::create(
      builder, loc, getMapType(output, i32), input, window,
      reshapeElements(getBlobAttr(builder.getContext(), "selection", weights),
                      weightShape),
      DenseElementsAttr::get(RankedTensorType::get(output.depth, i32), 0),
      zeroPoint, 0);
}

FailureOr<Value> npu::createCopy(OpBuilder &builder, Location loc,
                                 Value tensor) {
  Type type = getMapType(getMapShape(tensor), getElementTypeOrSelf(tensor));
  if (!isFeatureMapShape(type))
    return emitError(loc) << "the NPU cannot copy " << tensor.getType()
                          << ": it allows dimensions of at most "
                          << kMaxMapExtent;
  Value copy = createUnitRescale(
      builder, loc, type, builder.createOrFold<ReshapeOp>(loc, type, tensor));
  return builder.createOrFold<ReshapeOp>(loc, tensor.getType(), copy);
}

static LogicalResult carryRescale(RewriterBase &rewriter, RescaleOp op) {
  Location loc = op.getLoc();
  Value input = op.getInput();
  Shape shape = getMapShape(input);
  if (getElementBits(input) == 8) {
    // Only convolutions have a scale for each channel.
    Value wide =
        op.isPerChannel()
            ? createSelection(rewriter, loc, input, op.getInputZp(), shape,
                              WindowAttr::get(op.getContext()),
                              {1, 1, shape.depth}, [](int64_t) { return true; })
            : createWidening(rewriter, loc, input, op.getInputZp());
    rewriter.modifyOpInPlace(op, [&] {
      op.getInputMutable().assign(wide);
      op.setInputZp(0);
    });
    return success();
  }

  // The output stage does not multiply 32-bit operands, but it shifts them.
  if (!llvm::all_equal(op.getShifts()))
    return emitError(loc) << "the NPU can shift 32-bit values by a different "
                             "amount in each channel only after a convolution";
  Value multipliers = arith::ConstantOp::create(
      rewriter, loc,
      DenseElementsAttr::get(
          getMapType({1, 1, int64_t(op.getMultipliers().size())},
                     rewriter.getI32Type()),
          op.getMultipliers()));
  Value product = ElementwiseOp::create(
      rewriter, loc, input.getType(), KernelKind::Mul,
      ValueRange{input, multipliers}, op.getShifts().front(), op.getRounding());
  rewriter.replaceOp(op, createUnitRescale(rewriter, loc, op.getType(), product,
                                           op.getOutputZp()));
  return success();
}

/// The hardware pads only the input of a window. So the input is passed through
/// the one tap of a kernel that is large enough to reach the padding.
static Value padRowsAndColumns(OpBuilder &builder, Location loc, Value input,
                               int64_t value, std::array<int64_t, 4> pad) {
  int64_t rows = pad[0] + pad[1], columns = pad[2] + pad[3];
  Shape shape = getMapShape(input);
  shape.height += rows;
  shape.width += columns;
  auto window = WindowAttr::get(builder.getContext(), {rows + 1}, {columns + 1},
                                {rows, rows, columns, columns});
  int64_t tap = pad[1] * (columns + 1) + pad[3];
  return createSelection(
      builder, loc, input, value, shape, window,
      {rows + 1, columns + 1, shape.depth},
      [&](int64_t index) { return index / shape.depth == tap; });
}

static Value padChannels(OpBuilder &builder, Location loc, Value input,
                         int64_t value, int64_t before, int64_t after) {
  Shape shape = getMapShape(input);
  int64_t inputs = std::exchange(shape.depth, before + shape.depth + after);
  return createSelection(
      builder, loc, input, value, shape, WindowAttr::get(builder.getContext()),
      {shape.depth, 1, 1, inputs},
      [&](int64_t index) { return index / inputs == before + index % inputs; });
}

static void carryPad(RewriterBase &rewriter, PadOp op) {
  Location loc = op.getLoc();
  Value result = op.getInput();
  auto narrow = [&](Value wide) {
    result = createUnitRescale(
        rewriter, loc, getMapType(getMapShape(wide), rewriter.getI8Type()),
        wide, op.getValue());
  };

  auto left = llvm::to_vector(op.getAmounts());
  bool padsChannels = left[4] || left[5];
  while (left[0] || left[1] || left[2] || left[3] ||
         (!padsChannels && result == op.getInput())) {
    std::array<int64_t, 4> step;
    for (int side = 0; side < 4; ++side) {
      step[side] =
          std::min(left[side], kMaxPadStep - (side % 2 ? step[side - 1] : 0));
      left[side] -= step[side];
    }
    narrow(padRowsAndColumns(rewriter, loc, result, op.getValue(), step));
  }
  if (padsChannels)
    narrow(padChannels(rewriter, loc, result, op.getValue(), left[4], left[5]));
  rewriter.replaceOp(op, result);
}

LogicalResult npu::addCarrier(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto rescale = dyn_cast<RescaleOp>(op))
    return carryRescale(rewriter, rescale);
  if (auto pad = dyn_cast<PadOp>(op)) {
    carryPad(rewriter, pad);
    return success();
  }
  // A copy ends in a rescale, which a clamp, table or reshape may follow.
  FailureOr<Value> copy = createCopy(rewriter, op->getLoc(), op->getOperand(0));
  if (failed(copy))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op->setOperand(0, *copy); });
  return success();
}
