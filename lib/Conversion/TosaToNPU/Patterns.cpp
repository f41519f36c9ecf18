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

const Accelerator &npu::getAccelerator(OpBuilder &builder) {
  return getAcceleratorOrDefault(builder.getInsertionBlock()->getParentOp());
}

ArrayRef<int64_t> npu::getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

ElementsAttr npu::getConstant(Value tensor) {
  Value source = tensor;
  while (isa_and_present<tosa::ReshapeOp, tosa::IdentityOp>(
      source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  ElementsAttr attr;
  if (!matchPattern(source, m_Constant(&attr)) ||
      attr.getElementType() != getElementTypeOrSelf(tensor))
    return nullptr;
  if (auto dense = dyn_cast<DenseIntElementsAttr>(attr);
      dense && getElementBits(tensor) < 8)
    attr = dense.mapValues(
        IntegerType::get(attr.getContext(), 8), [](const APInt &value) {
          return value.getBitWidth() == 1 ? value.zext(8) : value.sext(8);
        });
  return hasData(attr) ? reshapeElements(attr, getShape(tensor)) : nullptr;
}

std::optional<SmallVector<int64_t>> npu::getIntegers(Value tensor) {
  ElementsAttr attr = getConstant(tensor);
  if (!attr || !attr.getElementType().isInteger())
    return std::nullopt;
  unsigned bits = attr.getElementType().getIntOrFloatBitWidth();
  if (bits > 64)
    return std::nullopt;
  SmallVector<int64_t> values;
  std::vector<uint8_t> storage;
  for (ArrayRef<uint8_t> rest = getBytes(attr, storage); !rest.empty();
       rest = rest.drop_front(bits / 8)) {
    uint64_t word = 0;
    for (uint8_t byte : llvm::reverse(rest.take_front(bits / 8)))
      word = word << 8 | byte;
    values.push_back(llvm::SignExtend64(word, bits));
  }
  return values;
}

std::optional<int64_t> npu::getInteger(Value tensor) {
  std::optional<SmallVector<int64_t>> values = getIntegers(tensor);
  if (!values || values->empty() || !llvm::all_equal(*values))
    return std::nullopt;
  return values->front();
}

std::optional<SmallVector<int64_t>> npu::getShapeValues(Value shape) {
  SmallVector<int64_t> values;
  if (!tosa::getConstShapeValues(shape.getDefiningOp(), values))
    return std::nullopt;
  return values;
}

ElementsAttr npu::getWeightsAttr(MLIRContext *context, ArrayRef<int64_t> shape,
                                 ArrayRef<int8_t> values) {
  ArrayRef bytes(reinterpret_cast<const uint8_t *>(values.data()),
                 values.size());
  return reshapeElements(getBlobAttr(context, "derived", bytes), shape);
}

LogicalResult npu::checkBits(PatternRewriter &rewriter, Operation *op,
                             Value tensor, ArrayRef<unsigned> widths) {
  if (llvm::is_contained(widths, getElementBits(tensor)))
    return success();
  return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
    reason << "it works on " << getElementTypeOrSelf(tensor)
           << " where the NPU takes only ";
    llvm::interleave(
        widths, [&](unsigned bits) { reason << "i" << bits; },
        [&] { reason << " or "; });
  });
}

LogicalResult npu::check(PatternRewriter &rewriter, Operation *op,
                         const std::optional<std::string> &fault) {
  return fault ? rewriter.notifyMatchFailure(op, *fault) : success();
}

LogicalResult npu::checkMaps(PatternRewriter &rewriter, Operation *op,
                             ArrayRef<Shape> shapes) {
  int64_t largest = 0;
  for (Shape shape : shapes)
    largest = std::max({largest, shape.height, shape.width, shape.depth});
  return check(rewriter, op, limits::kDimension.check(largest));
}

LogicalResult npu::replaceWithAssembly(PatternRewriter &rewriter, Operation *op,
                                       Assembler &assembler) {
  Value result = assembler.finish();
  if (!result)
    return check(rewriter, op, assembler.getFault());
  replaceWithStored(rewriter, op, result);
  return success();
}
