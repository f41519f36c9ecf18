//===- PackWeights.cpp - clgpu-pack-weights -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

/// The spare channels of the last block are never stored, and hold anything.
static Value pack(ConvOp conv) {
  constexpr int64_t block = ConvOp::kBlockChannels;
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  RankedTensorType weights = conv.getWeights().getType();
  auto [height, width] = conv.getWindow();
  int64_t blocks = llvm::divideCeilSigned(conv.getType().getDimSize(3), block);
  return LayerBuilder(conv).rearrange(
      conv.getWeights(),
      weights.clone({blocks, height, width, weights.getDimSize(3), block}),
      [&](const Coordinates &at) -> Coordinates {
        AffineExpr channel = at[0] * block + at[4];
        if (isDepthwise)
          return {at[1], at[2], channel, at[3]};
        return {channel, at[1], at[2], at[3]};
      });
}

namespace {
struct PackWeightsPass
    : carina::clgpu::impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    // By source, type and kind: a recurrent layer uses its weights many times.
    DenseMap<std::tuple<Value, int64_t, Type, ConvKind>, Value> packed;
    for (ConvOp conv : getOperation().getOps<ConvOp>()) {
      if (conv.isPacked() || conv.getKind() == ConvKind::Matmul)
        continue;
      RankedTensorType type = conv.getWeights().getType();
      if (conv.getKind() == ConvKind::Depthwise && type.getDimSize(3) != 1) {
        conv.emitError("cannot pack weights with a depth multiplier (see "
                       "clgpu-select-methods)");
        return signalPassFailure();
      }
      Source source = getSource(conv.getWeights());
      Value &weights =
          packed[{source.tensor, source.start, type, conv.getKind()}];
      if (!weights)
        weights = pack(conv);
      conv.getWeightsMutable().set(weights);
    }
    cleanUp(getOperation());
  }
};
} // namespace
