//===- Carriers.cpp - Cores for operations that have none -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Carriers.h"

#include "WidePools.h"
#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// A pad that needs a kernel with more taps is faster as a few copies.
constexpr int64_t kMaxPaddingTaps = 16;
/// So few channels are faster to rescale one by one than in four steps.
constexpr int64_t kMaxSplitChannels = 4;

/// A depthwise convolution that passes one tap of its window through.
static Value createSelection(OpBuilder &builder, Location loc, Value input,
                             int64_t zeroPoint, Shape output, WindowAttr window,
                             int64_t tap) {
  ArrayRef<int64_t> kernel = window.getKernel();
  std::vector<uint8_t> weights(kernel[0] * kernel[1] * output.depth);
  std::fill_n(&weights[tap * output.depth], output.depth, 1);
  return createConv(
      builder, loc, input, window, output,
      reshapeElements(getBlobAttr(builder.getContext(), "selection", weights),
                      {kernel[0], kernel[1], output.depth}),
      /*bias=*/{}, zeroPoint);
}

FailureOr<Value> npu::createCopy(OpBuilder &builder, Location loc,
                                 Value tensor) {
  Shape shape = getFittingShape(tensor);
  if (!hasNativeElements(tensor.getType()))
    return emitError(loc) << "the NPU cannot copy " << tensor.getType();
  if (shape.height > kMaxMapExtent) {
    Assembler pieces(builder, loc, cast<RankedTensorType>(tensor.getType()));
    for (const Access &part :
         splitIntoMaps(Access::getDense({1, 1, shape.getNumElements()})))
      pieces.place(
          *createCopy(builder, loc,
                      ExtractOp::createOrReshape(builder, loc, tensor, part)),
          part.offset, 0, 0);
    if (Value copy = pieces.finish())
      return copy;
    return emitError(loc) << "the NPU cannot copy " << tensor.getType() << ": "
                          << *pieces.getFault();
  }
  Value copy = createUnitRescale(
      builder, loc, toMap(builder, loc, tensor, shape), getElementBits(tensor));
  return builder.createOrFold<ReshapeOp>(loc, tensor.getType(), copy);
}

static Value createChannelConstant(OpBuilder &builder, Location loc,
                                   ArrayRef<int32_t> values) {
  return arith::ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(
          getMapType({1, 1, std::ssize(values)}, builder.getI32Type()),
          values));
}

/// An elementwise operation has one shift, so each run of channels with an
/// equal one is rescaled by itself.
static LogicalResult splitChannels(RewriterBase &rewriter, RescaleOp op) {
  Location loc = op.getLoc();
  Assembler assembler(rewriter, loc, op.getType());
  Access access = Access::getDense(getMapShape(op));
  for (ArrayRef<int8_t> rest = op.getShifts(); !rest.empty();) {
    ArrayRef<int8_t> run =
        rest.take_while([&](int8_t shift) { return shift == rest.front(); });
    access.shape.depth = std::ssize(run);
    assembler.place(
        RescaleOp::create(
            rewriter, loc, getMapType(access.shape, getElementTypeOrSelf(op)),
            ExtractOp::createOrReshape(rewriter, loc, op.getInput(), access),
            op.getMultipliers().slice(access.offset, run.size()), run,
            op.getRounding(), 0, op.getOutputZp()),
        access.offset, access.rowStride, access.columnStride);
    access.offset += std::ssize(run);
    rest = rest.drop_front(run.size());
  }
  Value result = assembler.finish();
  if (!result)
    return emitError(loc) << "the NPU cannot rescale these 32-bit values: "
                          << *assembler.getFault();
  rewriter.replaceOp(op, result);
  return success();
}

/// Double rounding is a product rounded at bit 31, and then a shift that rounds
/// away from zero. That shift can differ between channels.
static Value roundInTwoSteps(OpBuilder &builder, RescaleOp op) {
  auto apply = [&](KernelKind kind, Value lhs, Value rhs, int64_t shift = 0) {
    return ElementwiseOp::create(builder, op.getLoc(), lhs.getType(), kind,
                                 ValueRange{lhs, rhs}, shift,
                                 Rounding::Natural);
  };
  auto constant = [&](ArrayRef<int32_t> values) {
    return createChannelConstant(builder, op.getLoc(), values);
  };
  auto rest = llvm::map_to_vector(op.getShifts(),
                                  [](int8_t shift) { return shift - 31; });
  Value product =
      apply(KernelKind::Mul, op.getInput(), constant(op.getMultipliers()), 31);
  Value sign = apply(KernelKind::Sub, product, constant(1 << 30), 31);
  Value lowered = apply(KernelKind::Add, product, sign);
  return createUnitRescale(builder, op.getLoc(),
                           apply(KernelKind::Shr, lowered, constant(rest)),
                           getElementBits(op), 0, op.getOutputZp());
}

/// A maximum has the faster output stage, but cannot work in place.
static bool isBestCopiedAsMaximum(RescaleOp op) {
  if (!getAcceleratorOrDefault(op).copiesFastestAsMaximum ||
      getElementBits(op.getInput()) != 8 || getElementBits(op) != 8 ||
      op.getWholeFactor() != 1 || op.getInputZp() != op.getOutputZp())
    return false;
  return op.getInput().getDefiningOp<ExtractOp>() ||
         (op->hasOneUse() && isa<AssembleOp>(*op->user_begin()));
}

static LogicalResult carryRescale(RewriterBase &rewriter, RescaleOp op) {
  Location loc = op.getLoc();
  Value input = op.getInput();
  Shape shape = getMapShape(input);
  if (getElementBits(input) > 32)
    return emitError(loc) << "the NPU cannot store 48-bit values: they must go "
                             "straight into one rescale";
  if (isBestCopiedAsMaximum(op)) {
    rewriter.replaceOpWithNewOp<PoolOp>(op, op.getType(), PoolKind::Max, input,
                                        WindowAttr::get(op.getContext()), 0);
    return success();
  }
  if (getElementBits(input) < 32) {
    // Only convolutions have a scale for each channel.
    auto window = WindowAttr::get(op.getContext());
    Value wide =
        op.isPerChannel()
            ? createSelection(rewriter, loc, input, op.getInputZp(), shape,
                              window, 0)
            : PoolOp::create(rewriter, loc,
                             getMapType(shape, rewriter.getI32Type()),
                             PoolKind::Sum, input, window, op.getInputZp());
    rewriter.modifyOpInPlace(op, [&] {
      op.getInputMutable().assign(wide);
      op.setInputZp(0);
    });
    return success();
  }

  // The output stage does not multiply 32-bit operands, but it shifts them.
  auto [least, most] = std::ranges::minmax(op.getShifts());
  if (least != most && least > 31 && most < 63 &&
      op.getRounding() == Rounding::Double && shape.depth > kMaxSplitChannels) {
    rewriter.replaceOp(op, roundInTwoSteps(rewriter, op));
    return success();
  }
  if (least != most)
    return splitChannels(rewriter, op);
  Value multipliers = createChannelConstant(rewriter, loc, op.getMultipliers());
  Value product = ElementwiseOp::create(
      rewriter, loc, input.getType(), KernelKind::Mul,
      ValueRange{input, multipliers}, op.getShifts().front(), op.getRounding());
  rewriter.replaceOp(op, createUnitRescale(rewriter, loc, product,
                                           getElementBits(op), 0,
                                           op.getOutputZp()));
  return success();
}

/// Copies whole rows as pixels, which fills the lanes that one or two channels
/// leave idle. The sides cost a burst for each row, so rows must be long.
static bool padRowByRow(RewriterBase &rewriter, PadOp op) {
  Shape in = getMapShape(op.getInput()), out = getMapShape(op);
  ArrayRef<int64_t> pad = op.getAmounts();
  bool canCascade = op->hasOneUse() && isa<PassOp>(*op->user_begin());
  if (canCascade || out.depth > 2 || in.depth != out.depth || in.width < 128 ||
      out.width * out.depth > kMaxMapExtent)
    return false;
  Location loc = op.getLoc();
  Assembler assembler(rewriter, loc,
                      getMapType({out.height, 1, out.width * out.depth},
                                 getElementTypeOrSelf(op)));
  assembler.insertPadded(
      toMap(rewriter, loc, op.getInput(), {in.height, 1, in.width * in.depth}),
      {pad[0], pad[1], 0, 0, pad[2] * in.depth, pad[3] * in.depth},
      op.getValue());
  auto rows = assembler.finish().getDefiningOp<AssembleOp>();
  if (!rows)
    return false;
  rows.getResult().setType(op.getType());
  rewriter.replaceOp(op, rows);
  return true;
}

/// The hardware pads only the input of a window. So the input is passed through
/// one tap of a kernel that reaches the padding, which can join a cascade.
static void carryPad(RewriterBase &rewriter, PadOp op) {
  Location loc = op.getLoc();
  ArrayRef<int64_t> pad = op.getAmounts();
  int64_t rows = pad[0] + pad[1], columns = pad[2] + pad[3];
  bool isZeroPoint = getElementBits(op) == 8 || !op.getValue() ||
                     getAcceleratorOrDefault(op).fusion.takesZeroPoints16;
  if (pad[4] || pad[5] || getMapShape(op).height == 1 || !isZeroPoint ||
      (rows + 1) * (columns + 1) > kMaxPaddingTaps) {
    Assembler assembler(rewriter, loc, op.getType());
    assembler.insertPadded(op.getInput(), pad, op.getValue());
    return rewriter.replaceOp(op, assembler.finish());
  }
  auto window = WindowAttr::get(op.getContext(), {rows + 1}, {columns + 1},
                                {rows, rows, columns, columns});
  Value wide =
      createSelection(rewriter, loc, op.getInput(), op.getValue(),
                      getMapShape(op), window, pad[1] * (columns + 1) + pad[3]);
  rewriter.replaceOp(op,
                     createUnitRescale(rewriter, loc, wide, getElementBits(op),
                                       0, op.getValue()));
}

LogicalResult npu::addCarrier(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto rescale = dyn_cast<RescaleOp>(op))
    return carryRescale(rewriter, rescale);
  if (auto pad = dyn_cast<PadOp>(op)) {
    if (!padRowByRow(rewriter, pad))
      carryPad(rewriter, pad);
    return success();
  }
  if (auto table = dyn_cast<TableOp>(op);
      table && getElementBits(table) == 32 &&
      !getAcceleratorOrDefault(op).fusion.poolsWriteWideElements) {
    carryWideTable(rewriter, table);
    return success();
  }
  // A copy can read through an extract. It ends in a rescale, which any other
  // operation may follow.
  if (isa<ExtractOp>(op)) {
    rewriter.replaceOp(op, *createCopy(rewriter, op->getLoc(),
                                       rewriter.clone(*op)->getResult(0)));
    return success();
  }
  FailureOr<Value> copy = createCopy(rewriter, op->getLoc(), op->getOperand(0));
  if (failed(copy))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op->setOperand(0, *copy); });
  return success();
}
