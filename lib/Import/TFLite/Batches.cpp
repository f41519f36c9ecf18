//===- Batches.cpp - Blocks of space as batches ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// TensorFlow writes a dilated convolution as SPACE_TO_BATCH_ND, a plain
// convolution and BATCH_TO_SPACE_ND. Its converter joins them only if the batch
// is fixed.
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;

static FailureOr<Blocks> readBlocks(OperatorImporter &op) {
  const GraphTensor &input = op.getInput(0);
  if (input.getRank() != 3 && failed(op.checkRank(0, 4)))
    return failure();
  int64_t count = input.getRank() - 2;
  auto sizes = op.getIndices(1, count);
  if (failed(sizes))
    return failure();
  auto margins = op.getIndices(2, 2 * count);
  if (failed(margins))
    return failure();
  if (*llvm::min_element(*sizes) < 1 || *llvm::min_element(*margins) < 0)
    return op.emitError() << "the block " << formatShape(*sizes)
                          << " must be positive, and the margins "
                          << formatShape(*margins) << " must not be negative";
  // One spatial axis is a column of width 1.
  sizes->resize(2, 1);
  margins->resize(4, 0);
  return Blocks{{(*sizes)[0], (*sizes)[1]},
                {(*margins)[0], (*margins)[1], (*margins)[2], (*margins)[3]}};
}

static SmallVector<int64_t> asFeatureMap(ArrayRef<int64_t> shape) {
  SmallVector<int64_t> map(shape);
  if (map.size() == 3)
    map.insert(map.begin() + 2, 1);
  return map;
}

static SmallVector<int64_t> asOutput(OperatorImporter &op,
                                     SmallVector<int64_t> map) {
  if (op.getInput(0).getRank() == 3)
    map.erase(map.begin() + 2);
  return map;
}

/// Adds rows and columns around a feature map, or cuts them where a margin is
/// negative.
static Value addMargins(TosaBuilder &builder, Value map,
                        ArrayRef<int64_t> margins, int64_t zeroPoint) {
  SmallVector<int64_t> amounts(8), start(4);
  SmallVector<int64_t> padded(getShape(map)), shape = padded;
  for (auto [side, margin] : llvm::enumerate(margins)) {
    size_t axis = 1 + side / 2;
    amounts[2 + side] = std::max<int64_t>(margin, 0);
    padded[axis] += amounts[2 + side];
    shape[axis] += margin;
    if (side % 2 == 0)
      start[axis] = amounts[2 + side] - margin;
  }
  if (padded != getShape(map)) {
    Value padding = builder.shapeConstant(amounts);
    map = tosa::PadOp::create(
        builder, cast<ShapedType>(map.getType()).clone(padded), map, padding,
        builder.zeroPoint(getElementTypeOrSelf(map), zeroPoint));
  }
  return builder.slice(map, start, shape);
}

LogicalResult tflite::importSpaceToBatch(OperatorImporter &op) {
  FailureOr<Blocks> blocks = readBlocks(op);
  if (failed(blocks))
    return failure();
  auto [rows, columns] = blocks->sizes;
  SmallVector<int64_t> map = asFeatureMap(op.getInput(0).shape);
  int64_t height = map[1] + blocks->margins[0] + blocks->margins[1];
  int64_t width = map[2] + blocks->margins[2] + blocks->margins[3];
  int64_t batch = 0;
  if (height % rows || width % columns ||
      llvm::MulOverflow(map[0], rows * columns, batch))
    return op.emitError() << "tensor " << op.getInput(0).label << " of shape "
                          << formatShape(op.getInput(0).shape)
                          << " cannot be padded to whole blocks";
  SmallVector<int64_t> shape =
      asOutput(op, {batch, height / rows, width / columns, map[3]});
  if (failed(op.checkOutputShape(shape)))
    return failure();

  TosaBuilder &builder = op.builder;
  Blocked blocked{op.getValue(0, map), op.output.getPadding(), *blocks};
  Value padded =
      addMargins(builder, blocked.source, blocks->margins, blocked.padding);
  Value split = builder.reshape(
      padded, {map[0], height / rows, rows, width / columns, columns, map[3]});
  Value result =
      builder.reshape(builder.transpose(split, {2, 4, 0, 1, 3, 5}), shape);
  op.graph.blocked[result] = blocked;
  return op.finish(result);
}

//===----------------------------------------------------------------------===//
// Dilated convolutions
//===----------------------------------------------------------------------===//

/// The only operand of `op` that is no constant, if `op` treats every pixel
/// alike.
static Value getPixelwiseOperand(Operation *op) {
  if (isa<tosa::ReshapeOp>(op)) {
    ArrayRef<int64_t> from = getShape(op->getOperand(0)),
                      to = getShape(op->getResult(0));
    auto withoutOnes = [](ArrayRef<int64_t> shape) {
      return llvm::filter_to_vector(shape,
                                    [](int64_t size) { return size != 1; });
    };
    bool onlyOnesMove =
        std::min(from.size(), to.size()) >= 3 && from.front() == to.front() &&
        from.back() == to.back() && withoutOnes(from) == withoutOnes(to);
    return onlyOnesMove ? op->getOperand(0) : nullptr;
  }
  if (isa<tosa::RescaleOp, tosa::TableOp>(op))
    return op->getOperand(0);
  if (!isa<tosa::AddOp, tosa::ClampOp>(op))
    return nullptr;
  for (Value other : op->getOperands().drop_front())
    if (!matchPattern(other, m_Constant()) ||
        llvm::product_of(getShape(other)) != getShape(other).back())
      return nullptr;
  Value operand = op->getOperand(0);
  return getShape(operand) == getShape(op->getResult(0)) ? operand : nullptr;
}

/// Follows `value` up through such operations, which `passed` collects, until
/// it is the result of a SPACE_TO_BATCH_ND or of something else.
static Value skipPixelwise(Graph &graph, Value value,
                           SmallVectorImpl<Operation *> &passed) {
  while (value.getDefiningOp() && !graph.blocked.contains(value)) {
    Value operand = getPixelwiseOperand(value.getDefiningOp());
    if (!operand)
      break;
    passed.push_back(value.getDefiningOp());
    value = operand;
  }
  return value;
}

/// Applies copies of what `skipPixelwise` has passed to another feature map.
static Value repeatPixelwise(TosaBuilder &builder, ArrayRef<Operation *> passed,
                             Value map) {
  for (Operation *op : llvm::reverse(passed)) {
    if (isa<tosa::ReshapeOp>(op))
      continue;
    IRMapping operands;
    operands.map(op->getOperand(0), map);
    if (isa<tosa::AddOp>(op))
      operands.map(
          op->getOperand(1),
          builder.reshape(op->getOperand(1),
                          {1, 1, 1, getShape(op->getOperand(1)).back()}));
    Value result = builder.clone(*op, operands)->getResult(0);
    result.setType(cast<ShapedType>(result.getType()).clone(getShape(map)));
    map = result;
  }
  return map;
}

/// What BATCH_TO_SPACE_ND makes of `value`, if a convolution of `ConvOp` has
/// computed that from a SPACE_TO_BATCH_ND with the same block. Else null.
template <typename ConvOp>
static Value dilate(OperatorImporter &op, Value value, Blocks blocks,
                    SmallVector<int64_t> shape) {
  SmallVector<Operation *> after, before;
  auto conv = skipPixelwise(op.graph, value, after).getDefiningOp<ConvOp>();
  if (!conv || llvm::count(conv.getStride(), 1) != 2 ||
      llvm::count(conv.getDilation(), 1) != 2 ||
      llvm::count(conv.getPad(), 0) != 4)
    return nullptr;
  Value batches = skipPixelwise(op.graph, conv.getInput(), before);
  auto found = op.graph.blocked.find(batches);
  if (found == op.graph.blocked.end() ||
      found->second.blocks.sizes != blocks.sizes)
    return nullptr;
  Blocked blocked = found->second;

  // The convolution may take one spatial axis for a row instead.
  SmallVector<int64_t> read = asFeatureMap(getShape(batches)),
                       written = asFeatureMap(op.getInput(0).shape),
                       source(getShape(blocked.source));
  std::array<int64_t, 4> margins;
  for (auto [margin, padding, crop] :
       llvm::zip_equal(margins, blocked.blocks.margins, blocks.margins))
    margin = padding - crop;
  if (read != getShape(conv.getInput()) && getRank(batches) == 3 &&
      op.getInput(0).getRank() == 3) {
    for (auto *map : {&read, &written, &source, &shape})
      std::swap((*map)[1], (*map)[2]);
    std::swap(blocks.sizes[0], blocks.sizes[1]);
    std::ranges::rotate(margins, margins.begin() + 2);
  }
  if (read != getShape(conv.getInput()) || written != getShape(conv))
    return nullptr;

  TosaBuilder &builder = op.builder;
  Value input = addMargins(builder, builder.reshape(blocked.source, source),
                           margins, blocked.padding);
  IRMapping operands;
  operands.map(conv.getInput(), repeatPixelwise(builder, before, input));
  auto dilated = cast<ConvOp>(builder.clone(*conv, operands));
  dilated.setDilation(blocks.sizes);
  dilated.getResult().setType(conv.getType().clone(shape));
  op.graph.superseded.insert(value.getDefiningOp());
  return repeatPixelwise(builder, after, dilated);
}

LogicalResult tflite::importBatchToSpace(OperatorImporter &op) {
  FailureOr<Blocks> blocks = readBlocks(op);
  if (failed(blocks))
    return failure();
  auto [rows, columns] = blocks->sizes;
  auto [top, bottom, left, right] = blocks->margins;
  SmallVector<int64_t> map = asFeatureMap(op.getInput(0).shape);
  if (map[0] % (rows * columns))
    return op.emitError() << "the batch of tensor " << op.getInput(0).label
                          << " of shape " << formatShape(op.getInput(0).shape)
                          << " is no whole number of blocks";
  int64_t batch = map[0] / (rows * columns);
  SmallVector<int64_t> shape = {batch, map[1] * rows - top - bottom,
                                map[2] * columns - left - right, map[3]};
  if (failed(op.checkOutputShape(asOutput(op, shape))))
    return failure();

  Value value = op.getValue(0);
  for (auto join : {dilate<tosa::Conv2DOp>, dilate<tosa::DepthwiseConv2DOp>})
    if (Value result = join(op, value, *blocks, shape))
      return op.finish(result, op.output.shape);
  TosaBuilder &builder = op.builder;
  Value split =
      builder.reshape(value, {rows, columns, batch, map[1], map[2], map[3]});
  Value whole =
      builder.reshape(builder.transpose(split, {2, 3, 0, 4, 1, 5}),
                      {batch, map[1] * rows, map[2] * columns, map[3]});
  return op.finish(builder.slice(whole, {0, top, left, 0}, shape),
                   op.output.shape);
}
