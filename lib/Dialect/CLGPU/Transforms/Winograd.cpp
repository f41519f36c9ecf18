//===- Winograd.cpp - Winograd's convolution as three layers --------------===//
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

/// Below these, the two transforms cost more than the products save.
static constexpr int64_t kMinChannels = 64, kMinPatches = 32;

namespace {
/// F(side x side, 3x3). The matrices apply along both axes, and are row-major.
struct Method {
  int64_t getPatch() const { return side + 2; }

  int64_t side;
  ArrayRef<double> weights;
  ArrayRef<float> inputs, results;
};
} // namespace

// clang-format off
/// By interpolation at 0, 1, -1 and infinity.
static constexpr double kSmallWeights[] = {
    1,   0,    0,
    0.5, 0.5,  0.5,
    0.5, -0.5, 0.5,
    0,   0,    1};
static constexpr float kSmallInputs[] = {
    1,  0, -1,  0,
    0,  1,  1,  0,
    0, -1,  1,  0,
    0,  1,  0, -1};
static constexpr float kSmallResults[] = {
    1, 1,  1,  0,
    0, 1, -1, -1};
/// At 2 and -2 as well.
static constexpr double kLargeWeights[] = {
     1. / 4,   0,        0,
    -1. / 6,  -1. / 6,  -1. / 6,
    -1. / 6,   1. / 6,  -1. / 6,
     1. / 24,  1. / 12,  1. / 6,
     1. / 24, -1. / 12,  1. / 6,
     0,        0,        1};
static constexpr float kLargeInputs[] = {
    4,  0, -5,  0, 1, 0,
    0, -4, -4,  1, 1, 0,
    0,  4, -4, -1, 1, 0,
    0, -2, -1,  2, 1, 0,
    0,  2, -1, -2, 1, 0,
    0,  4,  0, -5, 0, 1};
static constexpr float kLargeResults[] = {
    1, 1,  1, 1,  1, 0,
    0, 1, -1, 2, -2, 0,
    0, 1,  1, 4,  4, 0,
    0, 1, -1, 8, -8, 1};
// clang-format on
static constexpr Method kSmall{2, kSmallWeights, kSmallInputs, kSmallResults};
static constexpr Method kLarge{4, kLargeWeights, kLargeInputs, kLargeResults};

/// The shape of the transformed patches: the place in a patch, the image, the
/// patch's row and column, and the channel.
static SmallVector<int64_t> getPatchShape(ConvOp conv, const Method &method,
                                          int64_t channels) {
  ArrayRef<int64_t> shape = conv.getType().getShape();
  return {method.getPatch(),
          method.getPatch(),
          shape[0],
          llvm::divideCeilSigned(shape[1], method.side),
          llvm::divideCeilSigned(shape[2], method.side),
          channels};
}

static int64_t countPatches(ConvOp conv, const Method &method) {
  return llvm::product_of(llvm::drop_begin(getPatchShape(conv, method, 1), 2));
}

static bool isWorthIt(ConvOp conv, const Method &method) {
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
         countPatches(conv, method) >= kMinPatches &&
         isStorable(weights.clone(
             getPatchShape(conv, method, std::max(inputs, outputs)))) &&
         isStorable(weights.clone(
             {method.getPatch(), method.getPatch(), inputs, outputs}));
}

/// A matrix of input by output channels for each place in a patch.
static Value transformWeights(LayerBuilder &builder, ConvOp conv,
                              const Method &method) {
  int64_t patch = method.getPatch();
  RankedTensorType type = conv.getWeights().getType();
  int64_t inputs = type.getDimSize(3), outputs = type.getDimSize(0);
  std::vector<float> weights = getElements<float>(
                         getConstantSource(conv.getWeights())),
                     matrices;
  for (int64_t place = 0; place < patch * patch; ++place) {
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t output = 0; output < outputs; ++output) {
        double sum = 0;
        for (int64_t tap = 0; tap < 9; ++tap)
          sum += method.weights[place / patch * 3 + tap / 3] *
                 method.weights[place % patch * 3 + tap % 3] *
                 weights[(output * 9 + tap) * inputs + input];
        matrices.push_back(static_cast<float>(sum));
      }
    }
  }
  return builder.constant(carina::createResource(
      type.clone({patch * patch, inputs, outputs}), "winograd",
      {reinterpret_cast<const char *>(matrices.data()),
       matrices.size() * sizeof(float)}));
}

static Value createMatrix(LayerBuilder &builder, ArrayRef<float> elements,
                          int64_t columns) {
  return builder.constant(DenseElementsAttr::get(
      RankedTensorType::get({std::ssize(elements) / columns, columns},
                            builder.getF32Type()),
      elements));
}

/// The element at `y` and `x` of a patch that `matrix` transforms along both
/// axes.
static Number transform(LayerBuilder &builder, Value matrix, AffineExpr y,
                        AffineExpr x,
                        function_ref<Number(int64_t, int64_t)> get) {
  auto sum = [&](AffineExpr row, function_ref<Number(int64_t)> getTerm) {
    Number total;
    for (int64_t index : llvm::seq(getTensorType(matrix).getDimSize(1))) {
      Number term = getTerm(index);
      term = term *
             builder.read(matrix, {row, builder.getAffineConstantExpr(index)});
      total = index ? total + term : term;
    }
    return total;
  };
  return sum(y, [&](int64_t row) {
    return sum(x, [&](int64_t column) { return get(row, column); });
  });
}

static Value transformInput(LayerBuilder &builder, ConvOp conv,
                            const Method &method) {
  int64_t patch = method.getPatch();
  Value matrix = createMatrix(builder, method.inputs, patch);
  auto type = RankedTensorType::get(
      getPatchShape(conv, method, conv.getInput().getType().getDimSize(3)),
      builder.getF32Type());
  Value map = builder.map(type, [&](const Coordinates &at) {
    return transform(builder, matrix, at[0], at[1], [&](int64_t y, int64_t x) {
      return builder.readOr(
          conv.getInput(),
          {at[2], at[3] * method.side + y - conv.getPadding()[0],
           at[4] * method.side + x - conv.getPadding()[1], at[5]},
          0);
    });
  });
  map.getDefiningOp<MapOp>().setBlock(
      ArrayRef<int64_t>{patch, patch, 1, 1, 1, 1});
  return map;
}

static Value transformResult(LayerBuilder &builder, ConvOp conv,
                             const Method &method, Value sums) {
  int64_t side = method.side;
  Value matrix = createMatrix(builder, method.results, method.getPatch());
  Value map = builder.map(conv.getType(), [&](const Coordinates &at) {
    Number sum = transform(
        builder, matrix, at[1] % side, at[2] % side, [&](int64_t y, int64_t x) {
          return builder.read(sums, {builder.getAffineConstantExpr(y),
                                     builder.getAffineConstantExpr(x), at[0],
                                     at[1].floorDiv(side), at[2].floorDiv(side),
                                     at[3]});
        });
    return builder.inlineRegion(conv.getBody(), at, sum);
  });
  map.getDefiningOp<MapOp>().setBlock(ArrayRef<int64_t>{1, side, side, 1});
  return map;
}

static void useWinograd(ConvOp conv, const Method &method) {
  LayerBuilder builder(conv);
  int64_t outputs = conv.getType().getDimSize(3);
  SmallVector<int64_t> shape{method.getPatch() * method.getPatch(), 1,
                             countPatches(conv, method),
                             conv.getInput().getType().getDimSize(3)};
  Value patches = builder.view(transformInput(builder, conv, method), shape);
  shape.back() = outputs;
  Value sums = builder.conv(getTensorType(patches).clone(shape),
                            {.kind = ConvKind::Matmul}, patches,
                            transformWeights(builder, conv, method));
  conv.replaceAllUsesWith(transformResult(
      builder, conv, method,
      builder.view(sums, getPatchShape(conv, method, outputs))));
  conv.erase();
}

namespace {
struct WinogradPass : clgpu::impl::WinogradPassBase<WinogradPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    for (ConvOp conv : llvm::to_vector(getOperation().getOps<ConvOp>())) {
      if (!isHalf && isWorthIt(conv, kLarge))
        useWinograd(conv, kLarge);
      else if (isWorthIt(conv, kSmall))
        useWinograd(conv, kSmall);
    }
    cleanUp(getOperation());
  }
};
} // namespace
