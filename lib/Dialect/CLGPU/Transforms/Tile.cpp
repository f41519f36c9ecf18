//===- Tile.cpp - clgpu-tile ----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_TILEPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

/// A CPU's work-item is a call on one thread, so it should have this many
/// vectors to compute. More would leave small layers to a single thread.
static constexpr int64_t kVectorsPerCall = 512;
/// The sums that a CPU's work-item keeps in registers.
static constexpr int64_t kMaxSums = 16;

namespace {
struct Tile {
  int64_t lanes = 1, vectors = 1, pixels = 1, repeat = 1;
  bool acrossTerms = false;
  int64_t groupWidth = 0, groupHeight = 0;
};
} // namespace

/// The lanes for an axis of `size`. A generic kernel always has them all.
static int64_t chooseLanes(PlanAttr plan, int64_t size) {
  int64_t lanes = getWidestLanes(plan.getDeviceClass());
  if (plan.getTier() == Tier::Generic)
    return lanes;
  return std::min(lanes, static_cast<int64_t>(llvm::PowerOf2Ceil(size)));
}

/// The size of equal parts of `total` that are as near `limit` as can be.
static int64_t shareEvenly(int64_t total, int64_t limit) {
  return divideCeilSigned(total,
                          divideCeilSigned(total, std::max<int64_t>(limit, 1)));
}

//===----------------------------------------------------------------------===//
// Maps and reductions
//===----------------------------------------------------------------------===//

/// Every position and index that a region computes.
static SmallVector<AffineExpr> getIndices(Region &region) {
  SmallVector<AffineExpr> indices;
  for (ReadOp read : region.getOps<ReadOp>())
    indices.push_back(getPosition(read));
  for (IndexOp index : region.getOps<IndexOp>())
    indices.push_back(index.getCoordinates().getResult(0));
  return indices;
}

/// Whether every index treats `axis` and the next as one axis.
static bool canMerge(Layer layer, size_t axis) {
  ArrayRef<int64_t> shape = layer.getShape();
  if (shape[axis] == 1)
    return true;
  std::optional<Placement> place = getPlacement(layer);
  if (place && axis + 2 == shape.size() &&
      place->run % (shape[axis] * shape.back()))
    return false;
  return llvm::all_of(layer->getRegions(), [&](Region &region) {
    IndexSpace space = getIndexSpace(region);
    Coordinates merged = space.getCoordinates();
    merged[axis + 1] = merged[axis] * shape[axis + 1] + merged[axis + 1];
    merged[axis] = getAffineConstantExpr(0, layer.getContext());
    return shape[axis + 1] == 1 ||
           llvm::all_of(getIndices(region), [&](AffineExpr index) {
             return space.simplify(index - index.replaceDims(merged)) == 0;
           });
  });
}

static void mergeAxes(Layer layer) {
  if (layer.getShape().empty())
    reshapeLayer(layer, 1);
  for (size_t axis = layer.getShape().size() - 1; axis-- > 0;) {
    if (!canMerge(layer, axis))
      continue;
    SmallVector<int64_t> shape(layer.getShape());
    shape[axis + 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
    reshapeLayer(layer, shape);
  }
}

/// The reads of `region` that would gather if its lanes ran along `axis`.
static int64_t countGathers(Region &region, size_t axis) {
  IndexSpace space = getIndexSpace(region);
  return llvm::count_if(region.getOps<ReadOp>(), [&](ReadOp read) {
    std::optional<int64_t> stride =
        space.getForm(getPosition(read)).getStride(axis);
    return stride != 0 && stride != 1;
  });
}

static bool prefersLanesAcrossTerms(ReduceOp reduce) {
  SmallVector<int64_t> extents = getExtents(reduce.getTerm());
  size_t lastOfResult = reduce.getType().getRank() - 1;
  return extents[lastOfResult] == 1 ||
         (extents.back() >= 4 &&
          countGathers(reduce.getTerm(), extents.size() - 1) <
              countGathers(reduce.getTerm(), lastOfResult));
}

static Tile tileLoops(Layer layer, PlanAttr plan) {
  mergeAxes(layer);
  ArrayRef<int64_t> shape = layer.getShape();
  Tile tile{chooseLanes(plan, shape.back())};
  int64_t vectors = divideCeilSigned(shape.back(), tile.lanes), work = 1;
  if (auto reduce = dyn_cast<ReduceOp>(*layer)) {
    for (int64_t extent : reduce.getExtents())
      work = std::min(work * std::min(extent, kVectorsPerCall),
                      kVectorsPerCall * kMaxLanes);
    tile.acrossTerms =
        plan.getTier() == Tier::Specialised && prefersLanesAcrossTerms(reduce);
    if (tile.acrossTerms) {
      tile.lanes = chooseLanes(plan, reduce.getExtents().back());
      vectors = shape.back();
      work = divideCeilSigned(work, tile.lanes);
    }
  }
  if (plan.getDeviceClass() == DeviceClass::GPU)
    return tile;
  tile.vectors = shareEvenly(vectors, kVectorsPerCall / work);
  if (shape.size() > 1)
    tile.pixels = shareEvenly(shape[shape.size() - 2],
                              kVectorsPerCall / work / tile.vectors);
  return tile;
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

/// The register tile that covers `columns` by `vectors` in the fewest cycles.
static void fitRegisters(Tile &tile, int64_t columns, int64_t vectors) {
  constexpr int64_t kMaxPixels = 8, kMaxVectors = 8;
  // Two multipliers with a latency of four need this many independent sums.
  constexpr int64_t kBusySums = 8;
  int64_t best = INT64_MAX;
  for (int64_t width = 1; width <= std::min(vectors, kMaxVectors); ++width) {
    for (int64_t pixels = 1;
         pixels <= std::min({columns, kMaxPixels, kMaxSums / width});
         ++pixels) {
      int64_t loads = pixels + width;
      int64_t cost = divideCeilSigned(columns, pixels) *
                     divideCeilSigned(vectors, width) *
                     (4 * std::max({pixels * width, loads, kBusySums}) + loads);
      if (cost < best)
        std::tie(best, tile.vectors, tile.pixels) =
            std::tuple(cost, width, pixels);
    }
  }
}

static Tile tileForCPU(ConvOp conv, PlanAttr plan) {
  // The input that a work-item reads stays in the cache for the next, which
  // takes the next channels. Its weights stay for its own next tile.
  constexpr int64_t kCachedInputs = 16384, kMaxRepeat = 32;
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  int64_t channels = conv.getType().getDimSize(3), columns = countColumns(conv);
  Tile tile{chooseLanes(plan, channels)};
  int64_t vectors = divideCeilSigned(channels, tile.lanes);
  if (plan.getTier() == Tier::Generic)
    std::tie(tile.vectors, tile.pixels) = std::pair(2, 4);
  else
    fitRegisters(tile, columns, isDepthwise ? 1 : vectors);
  if (isDepthwise)
    tile.vectors = shareEvenly(vectors, kVectorsPerCall);
  int64_t inputs = tile.pixels * conv.getInput().getType().getDimSize(3);
  tile.repeat = shareEvenly(divideCeilSigned(columns, tile.pixels),
                            std::min(kCachedInputs / inputs, kMaxRepeat));
  return tile;
}

static GPUDescription::Tile getLargestTile(ConvOp conv,
                                           const GPUDescription &gpu) {
  Type element = conv.getInput().getType().getElementType();
  RankedTensorType output = conv.getType();
  if (!element.isInteger() &&
      output.getNumElements() / output.getDimSize(3) < gpu.minTiledFloatPixels)
    return {.pixels = 1, .vectors = 1};
  return element.isF16() ? gpu.halfTile : gpu.tile;
}

static Tile tileForGPU(ConvOp conv, PlanAttr plan, const GPUDescription &gpu) {
  int64_t channels = conv.getType().getDimSize(3), columns = countColumns(conv);
  Tile tile{chooseLanes(plan, channels), 1, 4};
  if (plan.getTier() == Tier::Generic)
    return tile;
  GPUDescription::Tile largest = getLargestTile(conv, gpu);
  int64_t vectors = divideCeilSigned(channels, tile.lanes);
  tile.pixels = largest.pixels;
  if (conv.getKind() != ConvKind::Depthwise)
    tile.vectors = std::min(largest.vectors, vectors);
  auto leavesIdle = [&] {
    return conv.getType().getNumElements() /
               (tile.lanes * tile.vectors * tile.pixels) <
           gpu.busyItems;
  };
  if (leavesIdle())
    tile.vectors = 1;
  while (tile.pixels > 1 && (leavesIdle() || tile.pixels > columns))
    tile.pixels /= 2;
  if (gpu.groupItems) {
    auto fit = [](int64_t count, int64_t part, int64_t limit) {
      return std::min<int64_t>(
          llvm::PowerOf2Ceil(divideCeilSigned(count, part)), limit);
    };
    tile.groupWidth = fit(vectors, tile.vectors, 16);
    tile.groupHeight =
        fit(columns, tile.pixels, gpu.groupItems / tile.groupWidth);
  }
  return tile;
}

static Tile chooseTile(Layer layer, PlanAttr plan, const GPUDescription &gpu) {
  auto conv = dyn_cast<ConvOp>(*layer);
  if (!conv)
    return tileLoops(layer, plan);
  return plan.getDeviceClass() == DeviceClass::CPU
             ? tileForCPU(conv, plan)
             : tileForGPU(conv, plan, gpu);
}

namespace {
struct TilePass : carina::clgpu::impl::TilePassBase<TilePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Planned)))
      return signalPassFailure();
    func::FuncOp function = getOperation();
    auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
    for (Layer layer : function.getOps<Layer>()) {
      if (layer.getTileAttr())
        continue;
      Tile tile = chooseTile(layer, plan, getGPUDescription(family));
      layer.setTileAttr(TileAttr::get(
          &getContext(), tile.lanes, tile.vectors, tile.pixels, tile.repeat,
          tile.acrossTerms, tile.groupWidth, tile.groupHeight));
    }
  }
};
} // namespace
