//===- SelectMethods.cpp - clgpu-select-methods ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_SELECTMETHODSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

llvm::cl::ValuesClass clgpu::getTransposedMethodValues() {
  return llvm::cl::values(
      clEnumValN(TransposedMethod::Auto, "auto", "The fastest for each layer"),
      clEnumValN(TransposedMethod::Direct, "direct", "One kernel"),
      clEnumValN(TransposedMethod::Gemm, "gemm",
                 "A product of matrices, if the window equals the stride"),
      clEnumValN(TransposedMethod::Upsample, "upsample",
                 "Put zeros between the pixels, then convolve"));
}

/// Gives `conv` other operands and attributes.
static void rewire(ConvOp conv, const ConvGeometry &geometry, Value input,
                   Value weights) {
  conv.setKind(geometry.kind);
  conv.setStrides(geometry.strides);
  conv.setPadding(geometry.padding);
  conv->setOperands({input, weights});
}

static void flattenIfPointwise(ConvOp conv) {
  RankedTensorType input = conv.getInput().getType();
  ConvGeometry geometry = ConvGeometry::get(conv);
  if (conv.getKind() != ConvKind::Standard ||
      conv.getWindow() != std::array<int64_t, 2>{1, 1} ||
      geometry.strides != ConvGeometry().strides ||
      geometry.padding != ConvGeometry().padding ||
      input.getShape().drop_back() != conv.getType().getShape().drop_back())
    return;
  int64_t pixels = llvm::product_of(input.getShape().drop_back());
  conv.getInputMutable().set(LayerBuilder(conv).view(
      conv.getInput(), {1, 1, pixels, input.getDimSize(3)}));
  reshapeLayer(conv, {1, 1, pixels, conv.getType().getDimSize(3)});
}

/// Each input pixel makes a block of the result that no other touches.
static void useGemm(ConvOp conv) {
  LayerBuilder builder(conv);
  ConvGeometry geometry = ConvGeometry::get(conv);
  auto [height, width] = conv.getWindow();
  ArrayRef<int64_t> in = conv.getInput().getType().getShape();
  int64_t channels = conv.getType().getDimSize(3);
  RankedTensorType weights = conv.getWeights().getType();
  Value matrix = builder.rearrange(
      conv.getWeights(), weights.clone({height, width, channels, in[3]}),
      [](const Coordinates &at) -> Coordinates {
        return {at[2], at[0], at[1], at[3]};
      });
  int64_t columns = height * width * channels;
  Value product = builder.conv(
      RankedTensorType::get({in[0], in[1], in[2], columns}, conv.getSumType()),
      {.inputZp = geometry.inputZp,
       .weightZp = geometry.weightZp,
       .isWide = geometry.isWide},
      conv.getInput(), builder.view(matrix, {columns, 1, 1, in[3]}));
  Value blocks =
      builder.view(product, {in[0], in[1], in[2], height, width, channels});
  conv.replaceAllUsesWith(
      builder.map(conv.getType(), [&](const Coordinates &at) {
        AffineExpr y = at[1] - geometry.padding[0],
                   x = at[2] - geometry.padding[1];
        Number sum =
            builder.readOr(blocks,
                           {at[0], y.floorDiv(height), x.floorDiv(width),
                            y % height, x % width, at[3]},
                           0);
        return builder.inlineRegion(conv.getBody(), at, sum);
      }));
  conv.erase();
  flattenIfPointwise(product.getDefiningOp<ConvOp>());
}

static void useUpsampling(ConvOp conv) {
  LayerBuilder builder(conv);
  ConvGeometry geometry = ConvGeometry::get(conv);
  std::array<int64_t, 2> window = conv.getWindow(), strides = geometry.strides;
  RankedTensorType input = conv.getInput().getType();
  SmallVector<int64_t> shape(input.getShape());
  for (int axis : {0, 1}) {
    shape[axis + 1] = (shape[axis + 1] - 1) * strides[axis] + 1;
    geometry.padding[axis] += window[axis] - 1;
    geometry.strides[axis] = 1;
  }
  Value upsampled = builder.map(input.clone(shape), [&](const Coordinates &at) {
    Number value =
        builder.read(conv.getInput(), {at[0], at[1].floorDiv(strides[0]),
                                       at[2].floorDiv(strides[1]), at[3]});
    Number gap = builder.index(at[1] % strides[0] + at[2] % strides[1]);
    return select(gap > 0, geometry.inputZp, value);
  });
  Value flipped = builder.rearrange(
      conv.getWeights(), conv.getWeights().getType(),
      [&](const Coordinates &at) -> Coordinates {
        return {at[0], window[0] - 1 - at[1], window[1] - 1 - at[2], at[3]};
      });
  geometry.kind = ConvKind::Standard;
  rewire(conv, geometry, upsampled, flipped);
}

static LogicalResult selectTransposed(ConvOp conv, TransposedMethod method) {
  std::array<int64_t, 2> window = conv.getWindow();
  bool allowsGemm = window == ConvGeometry::get(conv).strides;
  // The direct kernel does no more products, and needs no shuffle. Only where
  // it would leave most lanes empty does a wider matrix pay.
  if (method == TransposedMethod::Auto && allowsGemm &&
      conv.getType().getDimSize(3) <= ConvOp::kBlockChannels / 4)
    method = TransposedMethod::Gemm;
  if (method == TransposedMethod::Gemm && !allowsGemm)
    return conv.emitError()
           << "the gemm method needs a window equal to the stride, but these "
           << "are " << window[0] << "x" << window[1] << " and "
           << conv.getStrides()[0] << "x" << conv.getStrides()[1];
  if (method == TransposedMethod::Gemm)
    useGemm(conv);
  else if (method == TransposedMethod::Upsample)
    useUpsampling(conv);
  return success();
}

static void removeDepthMultiplier(ConvOp conv) {
  RankedTensorType input = conv.getInput().getType();
  RankedTensorType weights = conv.getWeights().getType();
  int64_t multiplier = weights.getDimSize(3);
  if (multiplier == 1)
    return;
  LayerBuilder builder(conv);
  ConvGeometry geometry = ConvGeometry::get(conv);
  auto [height, width] = conv.getWindow();
  if (input.getDimSize(3) == 1) {
    geometry.kind = ConvKind::Standard;
    return rewire(
        conv, geometry, conv.getInput(),
        builder.rearrange(conv.getWeights(),
                          weights.clone({multiplier, height, width, 1}),
                          [](const Coordinates &at) -> Coordinates {
                            return {at[1], at[2], at[3], at[0]};
                          }));
  }
  SmallVector<int64_t> shape(input.getShape());
  shape.back() *= multiplier;
  Value repeated = builder.rearrange(
      conv.getInput(), input.clone(shape), [&](Coordinates at) {
        at.back() = at.back().floorDiv(multiplier);
        return at;
      });
  rewire(conv, geometry, repeated,
         builder.view(conv.getWeights(), {height, width, shape.back(), 1}));
}

static void convolveIfConstant(ConvOp conv) {
  RankedTensorType matrix = conv.getWeights().getType();
  if (matrix.getDimSize(0) != 1 || !getConstantSource(conv.getWeights()))
    return;
  ConvGeometry geometry = ConvGeometry::get(conv);
  geometry.kind = ConvKind::Standard;
  rewire(conv, geometry, conv.getInput(),
         LayerBuilder(conv).rearrange(
             conv.getWeights(),
             matrix.clone({matrix.getDimSize(2), 1, 1, matrix.getDimSize(1)}),
             [](const Coordinates &at) -> Coordinates {
               return {at[1], at[3], at[0]};
             }));
}

static LogicalResult selectMethod(ConvOp conv, TransposedMethod method) {
  if (conv.isPacked())
    return success();
  if (conv.getKind() == ConvKind::Transposed)
    return selectTransposed(conv, method);
  if (conv.getKind() == ConvKind::Depthwise)
    removeDepthMultiplier(conv);
  else if (conv.getKind() == ConvKind::Matmul)
    convolveIfConstant(conv);
  flattenIfPointwise(conv);
  return success();
}

static void insertCopy(OpOperand &use) {
  LayerBuilder builder(use.getOwner());
  Value tensor = use.get();
  if (Operation *producer = getSource(tensor).tensor.getDefiningOp();
      producer && isa<func::ReturnOp>(use.getOwner()))
    builder.setLoc(producer->getLoc());
  use.set(builder.map(getTensorType(tensor), [&](const Coordinates &at) {
    return builder.read(tensor, at);
  }));
}

/// Gives every piece and every result a layer that writes only it.
static void insertCopies(func::FuncOp function) {
  for (ConcatOp concat : function.getOps<ConcatOp>())
    for (OpOperand &piece : concat->getOpOperands())
      if (!isWrittenInPlace(piece.get()))
        insertCopy(piece);

  for (func::ReturnOp returnOp : function.getOps<func::ReturnOp>()) {
    DenseSet<Value> returned;
    for (OpOperand &result : returnOp->getOpOperands())
      if (isa<RankedTensorType>(result.get().getType()) &&
          (!isWholeResult(result.get()) ||
           !returned.insert(getSource(result.get()).tensor).second))
        insertCopy(result);
  }
}

namespace {
struct SelectMethodsPass
    : clgpu::impl::SelectMethodsPassBase<SelectMethodsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    for (ConvOp conv : llvm::to_vector(getOperation().getOps<ConvOp>()))
      if (failed(selectMethod(conv, transposed)))
        return signalPassFailure();
    insertCopies(getOperation());
    cleanUp(getOperation());
  }
};
} // namespace
