//===- Winograd.cpp - Winograd's F(2x2, 3x3) as three layers --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_WINOGRADPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace carina;
using namespace carina::clgpu;
using namespace mlir;

/// The side of a patch of the input, which gives 2x2 results.
static constexpr int64_t kPatch = 4;
/// Below these, the two transforms cost more than the products save.
static constexpr int64_t kMinChannels = 64, kMinPatches = 32;

/// The shape of the transformed patches: the place in a patch, the image, the
/// patch's row and column, and the channel.
static SmallVector<int64_t> getPatchShape(ConvOp conv, int64_t channels) {
  ArrayRef<int64_t> shape = conv.getType().getShape();
  return {kPatch,  kPatch, shape[0], (shape[1] + 1) / 2, (shape[2] + 1) / 2,
          channels};
}

static int64_t countPatches(ConvOp conv) {
  return llvm::product_of(getPatchShape(conv, 1)) / (kPatch * kPatch);
}

static bool isWorthIt(ConvOp conv) {
  ConvGeometry geometry = ConvGeometry::get(conv), plain;
  RankedTensorType weights = conv.getWeights().getType();
  ElementsAttr elements = getConstantSource(conv.getWeights());
  if (geometry.kind != ConvKind::Standard || conv.isPacked() || !elements ||
      elements.getNumElements() != weights.getNumElements() ||
      !weights.getElementType().isF32() ||
      conv.getWindow() != std::array<int64_t, 2>{3, 3} ||
      geometry.strides != plain.strides ||
      geometry.dilations != plain.dilations)
    return false;
  int64_t inputs = weights.getDimSize(3), outputs = weights.getDimSize(0);
  return std::min(inputs, outputs) >= kMinChannels &&
         countPatches(conv) >= kMinPatches &&
         isStorable(
             weights.clone(getPatchShape(conv, std::max(inputs, outputs)))) &&
         isStorable(weights.clone({kPatch * kPatch, inputs, outputs}));
}

/// A matrix of input by output channels for each place in a patch.
static Value transformWeights(LayerBuilder &builder, ConvOp conv) {
  constexpr double kRows[kPatch][3] = {
      {1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  RankedTensorType type = conv.getWeights().getType();
  int64_t inputs = type.getDimSize(3), outputs = type.getDimSize(0);
  std::vector<float> weights = getElements<float>(
                         getConstantSource(conv.getWeights())),
                     matrices;
  for (int64_t place = 0; place < kPatch * kPatch; ++place) {
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t output = 0; output < outputs; ++output) {
        double sum = 0;
        for (int64_t tap = 0; tap < 9; ++tap)
          sum += kRows[place / kPatch][tap / 3] *
                 kRows[place % kPatch][tap % 3] *
                 weights[(output * 9 + tap) * inputs + input];
        matrices.push_back(static_cast<float>(sum));
      }
    }
  }
  return builder.constant(carina::createResource(
      type.clone({kPatch * kPatch, inputs, outputs}), "winograd",
      {reinterpret_cast<const char *>(matrices.data()),
       matrices.size() * sizeof(float)}));
}

/// Along each axis, the places get d0 - d2, d1 + d2, d2 - d1 and d1 - d3.
static Value transformInput(LayerBuilder &builder, ConvOp conv) {
  auto type = RankedTensorType::get(
      getPatchShape(conv, conv.getInput().getType().getDimSize(3)),
      builder.getF32Type());
  return builder.map(type, [&](const Coordinates &at) {
    auto transform = [&](int axis, function_ref<Number(AffineExpr)> get) {
      AffineExpr place = at[axis], isLast = place.floorDiv(3);
      AffineExpr origin = at[3 + axis] * 2 - conv.getPadding()[axis];
      Number first = get(origin + place - isLast * 2);
      Number second = get(origin + 2 - place.floorDiv(2) + isLast * 2);
      Number sign = select(isEqual(builder.index(place), 1), 1, -1);
      return first +
             second * sign.convert<arith::SIToFPOp>(type.getElementType());
    };
    return transform(0, [&](AffineExpr y) {
      return transform(1, [&](AffineExpr x) {
        return builder.readOr(conv.getInput(), {at[2], y, x, at[5]}, 0);
      });
    });
  });
}

/// Along each axis, the results are m0 + m1 + m2 and m1 - m2 - m3.
static Value transformResult(LayerBuilder &builder, ConvOp conv, Value sums) {
  return builder.map(conv.getType(), [&](const Coordinates &at) {
    auto transform = [&](int axis, function_ref<Number(AffineExpr)> get) {
      AffineExpr phase = at[1 + axis] % 2;
      Number first = get(phase), second = get(phase + 1);
      second = second + get(phase + 2);
      Number sign = builder.index(1 - phase * 2);
      return first + second * sign.convert<arith::SIToFPOp>(first.getType());
    };
    Number sum = transform(0, [&](AffineExpr y) {
      return transform(1, [&](AffineExpr x) {
        return builder.read(
            sums, {y, x, at[0], at[1].floorDiv(2), at[2].floorDiv(2), at[3]});
      });
    });
    return builder.inlineRegion(conv.getBody(), at, sum);
  });
}

static void useWinograd(ConvOp conv) {
  LayerBuilder builder(conv);
  int64_t outputs = conv.getType().getDimSize(3);
  SmallVector<int64_t> shape{kPatch * kPatch, 1, countPatches(conv),
                             conv.getInput().getType().getDimSize(3)};
  Value patches = builder.view(transformInput(builder, conv), shape);
  shape.back() = outputs;
  Value sums = builder.conv(getTensorType(patches).clone(shape),
                            {.kind = ConvKind::Matmul}, patches,
                            transformWeights(builder, conv));
  conv.replaceAllUsesWith(transformResult(
      builder, conv, builder.view(sums, getPatchShape(conv, outputs))));
  conv.erase();
}

namespace {
struct WinogradPass : clgpu::impl::WinogradPassBase<WinogradPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    for (ConvOp conv : llvm::to_vector(getOperation().getOps<ConvOp>()))
      if (isWorthIt(conv))
        useWinograd(conv);
    cleanUp(getOperation());
  }
};
} // namespace
