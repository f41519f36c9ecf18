//===- Layers.cpp - Takes layers apart and rebuilds them ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Layers.h"

#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

Value npu::skipReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

std::pair<Value, Access> npu::findViewed(Value view, Shape shape) {
  Access access = Access::getDense(shape);
  view = skipReshapes(view);
  while (auto extract = view.getDefiningOp<ExtractOp>()) {
    std::optional<Access> inner = access.through(extract.getAccess());
    if (!inner)
      break;
    access = *inner;
    view = skipReshapes(extract.getInput());
  }
  return {view, access};
}

bool npu::isStage(Operation *op) {
  return isa_and_present<RescaleOp, ClampOp, TableOp>(op);
}

ArrayRef<Operation *> npu::getStages(const Fusion &fusion) {
  return ArrayRef(fusion.outputOps).take_until(llvm::IsaPred<ReshapeOp>);
}

template <typename T>
static SmallVector<T> repeat(ArrayRef<T> values, int64_t count) {
  SmallVector<T> repeated;
  while (std::ssize(repeated) < count)
    repeated.append(values.begin(), values.end());
  return repeated;
}

Value npu::cloneStages(OpBuilder &builder, ArrayRef<Operation *> stages,
                       Value map) {
  Shape shape = getMapShape(map);
  for (Operation *stage : stages) {
    Operation *copy = builder.clone(*stage);
    copy->setOperand(0, map);
    map = copy->getResult(0);
    map.setType(getMapType(shape, getElementTypeOrSelf(map)));
    if (auto rescale = dyn_cast<RescaleOp>(copy);
        rescale && rescale.isPerChannel()) {
      rescale.setMultipliers(repeat(rescale.getMultipliers(), shape.depth));
      rescale.setShifts(repeat(rescale.getShifts(), shape.depth));
    }
  }
  return map;
}

ElementsAttr npu::storeWeights(MLIRContext *context, ArrayRef<uint8_t> weights,
                               ArrayRef<int64_t> shape) {
  return reshapeElements(getBlobAttr(context, "rearranged", weights), shape);
}

void WeightRows::append(ConvOp op, int64_t first) {
  std::vector<uint8_t> storage;
  llvm::append_range(bias, getBytes(op.getBias(), storage));
  ArrayRef<uint8_t> old = getBytes(op.getWeights(), storage);
  Axis x = op.getWindow().getAxis(1);
  int64_t inputs = getMapShape(op.getInput()).depth;
  for (int64_t output = 0; output < getMapShape(op).depth; ++output) {
    for (int64_t row = 0; row < rows; ++row) {
      weights.resize(weights.size() + length, like.getWeightZp());
      uint8_t *to = &weights[weights.size() - length + first];
      for (int64_t tap = 0; tap < x.taps; ++tap) {
        int64_t from = (row * x.taps + tap) * inputs;
        int64_t column = tap * x.dilation * inputs;
        if (op.isDepthwise())
          to[column + output] = old[from + output];
        else
          std::copy_n(&old[output * rows * x.taps * inputs + from], inputs,
                      to + column);
      }
    }
  }
}

Value WeightRows::build(OpBuilder &builder, Value input, WindowAttr window,
                        int64_t height, int64_t width) {
  int64_t outputs = std::ssize(weights) / (rows * length);
  int64_t inputs = getMapShape(input).depth;
  return createConv(
      builder, like.getLoc(), input, window, {height, width, outputs},
      storeWeights(builder.getContext(), weights,
                   {outputs, rows, length / inputs, inputs}),
      DenseElementsAttr::getFromRawBuffer(
          like.getBias().getShapedType().clone(outputs),
          {reinterpret_cast<const char *>(bias.data()), bias.size()}),
      like.getInputZp(), like.getWeightZp());
}

void npu::reshapeOperation(RewriterBase &rewriter, Operation *op, Shape sides) {
  Location loc = op->getLoc();
  auto getShape = [&](Value map) {
    Shape own = getMapShape(map);
    return own.height * own.width == 1
               ? own
               : Shape{sides.height, sides.width, sides.depth * own.depth};
  };
  rewriter.setInsertionPoint(op);
  for (OpOperand &use : op->getOpOperands())
    if (!isa<MatMulOp>(op) || use.getOperandNumber() == 0)
      use.set(toMap(rewriter, loc, use.get(), getShape(use.get())));
  Value result = op->getResult(0);
  Type type = result.getType();
  result.setType(getMapType(getShape(result), getElementTypeOrSelf(type)));
  rewriter.setInsertionPointAfter(op);
  auto restored = ReshapeOp::create(rewriter, loc, type, result);
  rewriter.replaceAllUsesExcept(result, restored, restored);
}
