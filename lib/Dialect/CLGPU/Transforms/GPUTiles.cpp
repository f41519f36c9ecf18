//===- GPUTiles.cpp - Tiles that fit a GPU's registers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "GPUTiles.h"

#include "carina/Dialect/CLGPU/Utils/Layers.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

static GPUDescription::Tile getLimits(ConvOp conv, PlanAttr plan,
                                      const GPUDescription &gpu) {
  if (plan.getHalfSums() && canSumHalves(conv))
    return gpu.halfSumTile;
  if (plan.getHalf() && canMultiplyHalves(conv))
    return gpu.halfTile;
  if (plan.getDot() && canUseDotProducts(conv))
    return gpu.byteTile;
  GPUDescription::Tile limits = gpu.floatTile;
  // Integers are unpacked into further registers, and may have sums of two.
  if (conv.getWeights().getType().getElementType().isInteger())
    limits.pixels = std::min<int64_t>(limits.pixels,
                                      conv.getSumType().isInteger(64) ? 2 : 4);
  return limits;
}

/// What else a convolution keeps in registers leaves room for so many pixels.
static int64_t getMostPixels(ConvOp conv) {

  Block &body = conv.getBody().front();
  if (llvm::any_of(body, [](Operation &op) {
        return op.getNumResults() && op.getResult(0).getType().isInteger(64);
      }))
    return 2;
  bool gathers = llvm::any_of(body.getOps<ReadOp>(), [](ReadOp read) {
    return bool(read.getOffset());
  });
  int64_t taps = conv.getWindow()[1];
  if (conv.getKind() == ConvKind::Depthwise)
    return taps > 3 || gathers ? 3 : 4;
  // Each pixel that may be padding advances a pointer of its own.
  if (taps > 1 && conv.getSumType().isF32() &&
      conv.getInput().getType().getDimSize(3) > 4)
    return 3;
  return conv.getKind() == ConvKind::Standard && taps == 1 && !gathers
             ? INT64_MAX
             : 4;
}

/// How many work-items can share a sum. A shorter part costs more to join than
/// it saves.
static int64_t getMostParts(ConvOp conv) {
  constexpr int64_t kMinPart = 64, kMaxParts = 16;
  int64_t depth = conv.getInput().getType().getDimSize(3), parts = 1;
  while (conv.getKind() != ConvKind::Depthwise && parts < kMaxParts &&
         depth % (parts * 2 * 8) == 0 &&
         depth / (parts * 2) * llvm::product_of(conv.getWindow()) >= kMinPart)
    parts *= 2;
  return parts;
}

TileAttr clgpu::tileForGPU(ConvOp conv, PlanAttr plan, ConvOp depthwise) {
  int64_t line = depthwise ? countColumns(depthwise) : 0;
  const GPUDescription &gpu = *findGPU(plan);
  GPUDescription::Tile limits = getLimits(conv, plan, gpu);
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  for (ConvOp own : {conv, depthwise})
    if (own && gpu.hasFewRegisters)
      limits.pixels = std::min(limits.pixels, getMostPixels(own));

  int64_t channels = conv.getType().getDimSize(3),
          columns = line ? line : countColumns(conv);

  int64_t lines = conv.getType().getNumElements() / channels / columns;
  int64_t fewestLanes = std::min<int64_t>(llvm::PowerOf2Ceil(channels), 4);
  int64_t mostLanes =
      plan.getHalfSums() && canSumHalves(conv) && channels % 8 == 0
          ? 8
          : fewestLanes;
  int64_t mostParts = line || !gpu.localBytes ? 1 : getMostParts(conv);

  TileAttr best;
  double leastCost = INFINITY;
  for (int64_t width = fewestLanes; width <= mostLanes * (isDepthwise ? 1 : 2);
       width *= 2) {
    int64_t lanes = std::min(width, mostLanes), vectors = width / lanes;
    for (int64_t pixels = 1;
         pixels <= std::min(limits.pixels, columns) &&
         (pixels * width <= limits.sums || pixels * vectors == 1);
         ++pixels) {
      int64_t items = lines * divideCeilSigned(columns, pixels) *
                      divideCeilSigned(channels, width),
              parts = 1;
      bool fitsLocal = (pixels <= 4 || !gpu.hasFewRegisters) &&
                       gpu.groupItems * pixels * width *
                               getStorageBytes(conv.getSumType()) <=
                           gpu.localBytes;
      // Sharing factors saves more loads than a few idle work-items cost.
      bool isTiled = gpu.tilesProducts && canTileProducts(conv) &&
                     items * 4 >= gpu.busyItems;
      while (fitsLocal && !isTiled && parts < mostParts &&
             items * parts < gpu.busyItems)
        parts *= 2;
      // A load takes about as many instructions as four products. Too few
      // work-items take longer, though not in proportion: each has more loads
      // in flight.
      double idleness = std::max(static_cast<double>(gpu.busyItems) /
                                     static_cast<double>(items * parts),
                                 1.0);
      double cost =
          static_cast<double>(items * (pixels * width + pixels + width)) *
          std::sqrt(idleness);
      if (cost < leastCost)
        std::tie(leastCost, best) = std::pair(
            cost, TileAttr::get(conv.getContext(), lanes, vectors, pixels,
                                /*repeat=*/1, /*acrossTerms=*/false,
                                /*groupWidth=*/0, /*groupHeight=*/0, parts));
    }
  }
  return best;
}
