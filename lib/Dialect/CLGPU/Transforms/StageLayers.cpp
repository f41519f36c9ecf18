//===- StageLayers.cpp - clgpu-stage-layers -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "GPUTiles.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/RowGroup.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_STAGELAYERSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

static bool isConv(Layer layer, ConvKind kind) {
  auto conv = dyn_cast<ConvOp>(*layer);
  return conv && conv.getKind() == kind;
}

static bool isSplitReduction(Layer layer) {
  return isa<ReduceOp>(layer) && layer.getTileAttr() &&
         layer.getTileAttr().getSplit() > 1;
}

/// Adds the layers before the last, as far as they are `wanted` and fit.
static void grow(RowGroup &group, const GPUDescription &gpu,
                 function_ref<bool(Layer)> wanted) {
  // This bounds the time that a kernel takes to build.
  constexpr size_t kMaxLayers = 12;
  for (size_t left = 1; left > 0;) {
    for (Layer producer : getProducers(group.layers[--left])) {
      if (group.layers.size() == kMaxLayers ||
          llvm::is_contained(group.layers, producer) || !wanted(producer) ||
          !group.canStage(producer))
        continue;
      RowGroup larger = group;
      larger.add(producer);
      if (larger.getTileBytes(gpu) > gpu.localBytes)
        continue;
      group = larger;
      ++left;
    }
  }
}

/// The rows that a group which ends in `last` would have, or 0.
static int64_t findRows(Layer last) {
  if (auto conv = dyn_cast<ConvOp>(*last))
    return isPointwise(conv) ? llvm::product_of(last.getShape().drop_back())
                             : 0;
  SmallVector<Layer> candidates{last};
  llvm::append_range(candidates, getProducers(last));
  // A map may stand between, such as a norm's reciprocal.
  for (Layer producer : getProducers(last))
    if (isa<MapOp>(producer))
      llvm::append_range(candidates, getProducers(producer));
  auto *reduce = llvm::find_if(candidates, isSplitReduction);
  return reduce == candidates.end() ? 0 : llvm::product_of(reduce->getShape());
}

/// Other layers could share a kernel too, but would lose more work-items than
/// the trip through memory costs.
static std::optional<RowGroup> findGroup(Layer last,
                                         const GPUDescription &gpu) {
  RowGroup group{findRows(last), {last}};
  if (!group.rows || !group.suits(last))
    return std::nullopt;
  if (isConv(last, ConvKind::Standard)) {
    Operation *input =
        getSource(cast<ConvOp>(last).getInput()).tensor.getDefiningOp();
    grow(group, gpu, [&](Layer layer) {
      return layer == input && isConv(layer, ConvKind::Depthwise);
    });
    return group.layers.size() > 1 ? std::optional(group) : std::nullopt;
  }
  bool isAttention = isa<ConvOp>(last);
  grow(group, gpu, [&](Layer layer) {
    return !isa<ConvOp>(layer) ||
           (isAttention && isConv(layer, ConvKind::Matmul));
  });
  if (llvm::none_of(group.layers, isSplitReduction) ||
      (isAttention && llvm::count_if(group.layers, llvm::IsaPred<ConvOp>) < 2))
    return std::nullopt;
  return group;
}

/// Longer rows of scores leave room for fewer of them.
static std::optional<RowGroup> findAttention(Layer last,
                                             const GPUDescription &gpu) {
  TileAttr tile = last.getTileAttr();
  for (int64_t pixels = tile.getPixels(); pixels > 0; pixels /= 2) {
    last.setTileAttr(TileAttr::get(tile.getContext(), tile.getLanes(),
                                   tile.getVectors(), pixels, 1, false, 0, 0,
                                   1));
    if (std::optional<RowGroup> group = findGroup(last, gpu))
      return group;
  }
  last.setTileAttr(tile);
  return std::nullopt;
}

/// A 1x1 convolution was tiled as one long row, unless someone has edited that.
static void fitTile(const RowGroup &group, PlanAttr plan) {
  const GPUDescription &gpu = *findGPU(plan);
  auto conv = dyn_cast<ConvOp>(*group.layers.back());
  if (!conv || conv.getKind() != ConvKind::Standard ||
      conv.getTileAttr() != tileForGPU(conv, plan))
    return;
  TileAttr flat = conv.getTileAttr();
  conv.setTileAttr(tileForGPU(conv, plan, cast<ConvOp>(*group.layers.front())));
  if (group.getTileBytes(gpu) > gpu.localBytes)
    conv.setTileAttr(flat);
}

/// Where local memory allows a work-group few tiles, more work-items share
/// each.
static void fillWaves(const RowGroup &group, const GPUDescription &gpu) {
  Layer last = group.layers.back();
  while (isConv(last, ConvKind::Matmul) &&
         group.getWidth() * (gpu.localBytes / group.getTileBytes(gpu)) * 2 <=
             gpu.waveItems) {
    TileAttr tile = last.getTileAttr();
    int64_t lanes =
        tile.getVectors() > 1 ? tile.getLanes() : tile.getLanes() / 2;
    if (!lanes)
      return;
    last.setTileAttr(TileAttr::get(tile.getContext(), lanes, 1,
                                   tile.getPixels(), 1, false, 0, 0, 1));
    if (group.getTileBytes(gpu) > gpu.localBytes)
      return last.setTileAttr(tile);
  }
}

namespace {
struct StageLayersPass : clgpu::impl::StageLayersPassBase<StageLayersPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (failed(verifyLevel(function, Level::Planned)))
      return signalPassFailure();
    auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
    const GPUDescription *gpu = findGPU(plan);
    auto layers = llvm::to_vector(function.getOps<Layer>());
    if (!gpu || !gpu->localBytes || llvm::any_of(layers, isStaged))
      return;
    for (Layer last : llvm::reverse(layers)) {
      if (isStaged(last) || !last.getTileAttr())
        continue;
      std::optional<RowGroup> group =
          (isConv(last, ConvKind::Matmul) ? findAttention : findGroup)(last,
                                                                       *gpu);
      if (!group)
        continue;
      for (Layer layer : group->layers) {
        if (!isa<ConvOp>(layer))
          reshapeLayer(layer, {group->rows, group->getColumns(layer)});
        if (layer != last)
          layer->setAttr(kStagedAttrName, UnitAttr::get(&getContext()));
      }
      fitTile(*group, plan);
      fillWaves(*group, *gpu);
    }
  }
};
} // namespace
