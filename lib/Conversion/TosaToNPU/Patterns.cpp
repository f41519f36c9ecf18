//===- Patterns.cpp - What the patterns have in common --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

ArrayRef<int64_t> npu::getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

ElementsAttr npu::getConstant(Value tensor) {
  Value source = tensor;
  while (isa_and_present<tosa::ReshapeOp, tosa::IdentityOp>(
      source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  ElementsAttr attr;
  if (!matchPattern(source, m_Constant(&attr)) || !hasData(attr) ||
      attr.getElementType() != getElementTypeOrSelf(tensor))
    return nullptr;
  return reshapeElements(attr, getShape(tensor));
}

std::optional<SmallVector<int64_t>> npu::getIntegers(Value tensor) {
  ElementsAttr attr = getConstant(tensor);
  if (!attr)
    return std::nullopt;
  if (attr.getElementType().isInteger(8))
    return llvm::to_vector_of<int64_t>(getElements<int8_t>(attr));
  if (attr.getElementType().isInteger(16))
    return llvm::to_vector_of<int64_t>(getElements<int16_t>(attr));
  if (attr.getElementType().isInteger(32))
    return llvm::to_vector_of<int64_t>(getElements<int32_t>(attr));
  return std::nullopt;
}

std::optional<int64_t> npu::getInteger(Value tensor) {
  std::optional<SmallVector<int64_t>> values = getIntegers(tensor);
  if (!values || values->size() != 1)
    return std::nullopt;
  return values->front();
}

std::optional<SmallVector<int64_t>> npu::getShapeValues(Value shape) {
  SmallVector<int64_t> values;
  if (!tosa::getConstShapeValues(shape.getDefiningOp(), values))
    return std::nullopt;
  return values;
}

LogicalResult npu::checkBits(PatternRewriter &rewriter, Operation *op,
                             Value tensor, int64_t bits) {
  Type type = getElementTypeOrSelf(tensor);
  if (type.isSignlessInteger(bits))
    return success();
  return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
    reason << "it works on " << type << " where only 'i" << bits
           << "' is supported";
  });
}

LogicalResult npu::checkMaps(PatternRewriter &rewriter, Operation *op,
                             ArrayRef<Shape> shapes) {
  for (Shape shape : shapes)
    if (int64_t size = std::max({shape.height, shape.width, shape.depth});
        size > kMaxMapExtent)
      return rewriter.notifyMatchFailure(
          op, "it has a dimension of " + Twine(size) +
                  ", but the NPU allows at most " + Twine(kMaxMapExtent));
  return success();
}

Value npu::toMap(OpBuilder &builder, Location loc, Value tensor, Shape shape) {
  return builder.createOrFold<ReshapeOp>(
      loc, getMapType(shape, getElementTypeOrSelf(tensor)), tensor);
}

void npu::replaceWithMap(PatternRewriter &rewriter, Operation *op, Value map) {
  rewriter.replaceOp(op, rewriter.createOrFold<ReshapeOp>(
                             op->getLoc(), op->getResult(0).getType(), map));
}

/// Without the slice, padding after the kept part would be real data.
static Value skipTrimmingSlice(Value input, ArrayRef<int64_t> pad) {
  auto slice = input.getDefiningOp<tosa::SliceOp>();
  if (!slice || !isa<RankedTensorType>(slice.getInput1().getType()) ||
      getShapeValues(slice.getStart()) != SmallVector<int64_t>(4, 0))
    return input;
  ArrayRef<int64_t> whole = getShape(slice.getInput1()), kept = getShape(input);
  bool onlyTrims = whole[0] == kept[0] && whole[3] == kept[3] &&
                   (whole[1] == kept[1] || (whole[1] > kept[1] && !pad[1])) &&
                   (whole[2] == kept[2] || (whole[2] > kept[2] && !pad[3]));
  return onlyTrims ? slice.getInput1() : input;
}

FailureOr<Windowed> npu::matchWindowed(PatternRewriter &rewriter, Operation *op,
                                       KernelKind kind,
                                       std::array<Axis, 2> axes,
                                       ArrayRef<int64_t> pad) {
  Value input = skipTrimmingSlice(op->getOperand(0), pad);
  Windowed windowed{input, getMapShape(input), getMapShape(op->getResult(0))};
  if (failed(checkBits(rewriter, op, input, 8)) ||
      failed(
          checkMaps(rewriter, op, {windowed.inputShape, windowed.outputShape})))
    return failure();

  ArrayRef<int64_t> output = getShape(op->getResult(0));
  for (auto [index, axis] : llvm::enumerate(axes)) {
    if (output[index + 1] == 1)
      axis.stride = 1;
    if (axis.taps == 1)
      axis.dilation = 1;
  }
  // Images can be stacked if no window spans two of them.
  if (output[0] != 1 && (axes[0] != Axis{} || pad[0] || pad[1] ||
                         getShape(input)[1] != output[1]))
    return rewriter.notifyMatchFailure(op, "its batch size is " +
                                               Twine(output[0]) + ", not 1");
  if (std::max({*llvm::max_element(pad), axes[0].taps, axes[1].taps,
                axes[0].stride, axes[1].stride, axes[0].dilation,
                axes[1].dilation}) > kMaxMapExtent)
    return rewriter.notifyMatchFailure(op, "its window is far too large");

  windowed.window = WindowAttr::get(op->getContext(), axes[0], axes[1],
                                    {pad[0], pad[1], pad[2], pad[3]});
  if (std::optional<std::string> fault = findWindowFault(kind, windowed.window))
    return rewriter.notifyMatchFailure(op, *fault);
  return windowed;
}
