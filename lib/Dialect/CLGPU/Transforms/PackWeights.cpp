//===- PackWeights.cpp - clgpu-pack-weights -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"

#include "llvm/Support/Endian.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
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

/// The bits of each weight in a word, or 0 if the weights stay as they are.
static int64_t chooseBits(ConvOp conv) {
  ElementsAttr elements = getConstantSource(conv.getWeights());
  if (!elements || !conv.getWeights().getType().getElementType().isInteger(8) ||
      conv.getKind() == ConvKind::Depthwise ||
      !llvm::isInt<8>(conv.getWeightZp()))
    return 0;
  // Integers keep their bytes, which dot products need.
  std::vector<uint8_t> storage;
  bool areNibbles = conv.getSumType().isF32() &&
                    llvm::all_of(getBytes(elements, storage), [](uint8_t byte) {
                      return llvm::isInt<4>(static_cast<int8_t>(byte));
                    });
  return areNibbles ? 4 : 8;
}

static Value packWords(ConvOp conv, int64_t bits) {
  constexpr int64_t block = ConvOp::kBlockChannels;
  ArrayRef<int64_t> shape = conv.getWeights().getType().getShape();
  int64_t taps = shape[1] * shape[2], depth = shape[3], count = 32 / bits;
  int64_t blocks = llvm::divideCeilSigned(shape[0], block),
          rows = llvm::divideCeilSigned(depth, count);
  std::vector<uint8_t> storage;
  const uint8_t *weight =
      getBytes(getConstantSource(conv.getWeights()), storage).data() +
      getSource(conv.getWeights()).start;
  auto mask = llvm::maskTrailingOnes<uint32_t>(bits),
       zero = static_cast<uint32_t>(conv.getWeightZp());
  std::vector<llvm::support::ulittle32_t> words(blocks * taps * rows * block);
  for (int64_t channel : llvm::seq(shape[0])) {
    for (int64_t row : llvm::seq(taps * rows)) {
      uint32_t word = 0;
      for (int64_t place : llvm::seq(count))
        word |= ((row % rows * count + place < depth ? *weight++ : zero) & mask)
                << (place * bits);
      words[(channel / block * taps * rows + row) * block + channel % block] =
          word;
    }
  }
  LayerBuilder builder(conv);
  return builder.constant(createElements(
      RankedTensorType::get({blocks, shape[1], shape[2], rows, block},
                            builder.getI32Type()),
      "packed",
      {reinterpret_cast<const char *>(words.data()),
       words.size() * sizeof(uint32_t)}));
}

namespace {
struct PackWeightsPass
    : carina::clgpu::impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    // By source, type, kind and zero point: a recurrent layer uses its weights
    // many times.
    DenseMap<std::tuple<const void *, int64_t, Type, ConvKind, int64_t>,
             std::pair<Value, int64_t>>
        packed;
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
      ElementsAttr elements = getConstantSource(source.tensor);
      auto &[weights, bits] =
          packed[{elements ? elements.getAsOpaquePointer()
                           : source.tensor.getAsOpaquePointer(),
                  source.start, type, conv.getKind(), conv.getWeightZp()}];
      if (!weights) {
        bits = chooseBits(conv);
        weights = bits ? packWords(conv, bits) : pack(conv);
      }
      conv.getWeightsMutable().set(weights);
      if (bits)
        conv.setWeightBits(bits);
    }
    cleanUp(getOperation());
  }
};
} // namespace
