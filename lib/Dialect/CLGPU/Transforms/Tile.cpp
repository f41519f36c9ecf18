//===- Tile.cpp - clgpu-tile ----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "GPUTiles.h"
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
/// The sums that a CPU's work-item keeps in registers. A narrow CPU has sixteen
/// registers of eight lanes, and needs four of them for factors.
static constexpr int64_t kMaxSums = 16, kMaxNarrowSums = 12, kNarrowLanes = 8;

namespace {
struct Tile {
  int64_t lanes = 1, vectors = 1, pixels = 1, repeat = 1;
  bool acrossTerms = false;
  int64_t split = 1;
};
} // namespace

/// The lanes for an axis of `size`. A generic kernel always has them all.
static int64_t chooseLanes(PlanAttr plan, int64_t size) {
  int64_t lanes = getWidestLanes(plan.getDeviceClass());
  if (plan.getTier() == Tier::Generic)
    return lanes;
  return std::min(lanes, static_cast<int64_t>(llvm::PowerOf2Ceil(size)));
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

/// The work-items that share each sum of a reduction across terms.
static int64_t chooseSplit(ReduceOp reduce, int64_t lanes,
                           const GPUDescription &gpu) {
  // One work-item joins the parts, so more only pay where the GPU would idle.
  constexpr int64_t kUsualSplit = 16, kMaxSplit = 64, kMinTurns = 2;
  int64_t most = reduce.getType().getNumElements() * kUsualSplit < gpu.busyItems
                     ? kMaxSplit
                     : kUsualSplit;
  uint64_t turns = reduce.getExtents().back() / lanes / kMinTurns;
  return gpu.localBytes && turns >= 4
             ? std::min<int64_t>(llvm::bit_floor(turns), most)
             : 1;
}

static Tile tileLoops(Layer layer, PlanAttr plan) {
  const GPUDescription *gpu = findGPU(plan);
  auto map = dyn_cast<MapOp>(*layer);
  // A block has dozens of values alive at once.
  if (map && map.getBlock() && plan.getTier() == Tier::Specialised)
    return {gpu ? 1 : chooseLanes(plan, layer.getShape().back())};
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
      if (gpu)
        tile.split = chooseSplit(reduce, tile.lanes, *gpu);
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
static void fitRegisters(Tile &tile, int64_t columns, int64_t vectors,
                         bool isNarrow) {
  constexpr int64_t kMaxPixels = 8, kMaxVectors = 8;
  // Two multipliers with a latency of four need this many independent sums.
  constexpr int64_t kBusySums = 8;
  int64_t best = INT64_MAX;
  for (int64_t width = 1; width <= std::min(vectors, kMaxVectors); ++width) {
    for (int64_t pixels = 1;
         pixels <= std::min({columns, kMaxPixels,
                             (isNarrow ? kMaxNarrowSums : kMaxSums) / width});
         ++pixels) {
      if (isNarrow && pixels > 1 && (pixels + 1) * width >= kMaxSums)
        continue;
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
  bool isNarrow =
      plan.getFamily() == kNarrowCPUs && plan.getTier() == Tier::Specialised;
  Tile tile{std::min(chooseLanes(plan, channels),
                     isNarrow ? kNarrowLanes : kMaxLanes)};
  int64_t vectors = divideCeilSigned(channels, tile.lanes);
  if (plan.getTier() == Tier::Generic)
    std::tie(tile.vectors, tile.pixels) = std::pair(2, 4);
  else
    fitRegisters(tile, columns, isDepthwise ? 1 : vectors, isNarrow);
  if (isDepthwise)
    tile.vectors = shareEvenly(vectors, kVectorsPerCall);
  int64_t inputs = tile.pixels * conv.getInput().getType().getDimSize(3);
  tile.repeat = shareEvenly(divideCeilSigned(columns, tile.pixels),
                            std::min(kCachedInputs / inputs, kMaxRepeat));
  return tile;
}

static TileAttr chooseTile(Layer layer, PlanAttr plan) {
  auto conv = dyn_cast<ConvOp>(*layer);
  if (conv && findGPU(plan))
    return tileForGPU(conv, plan);
  // A GPU's generic kernel also has its parameters in registers.
  Tile tile{.lanes = 4,
            .pixels = conv && conv.getKind() == ConvKind::Depthwise ? 1 : 2};
  if (!conv)
    tile = tileLoops(layer, plan);
  else if (plan.getDeviceClass() == DeviceClass::CPU)
    tile = tileForCPU(conv, plan);
  return TileAttr::get(plan.getContext(), tile.lanes, tile.vectors, tile.pixels,
                       tile.repeat, tile.acrossTerms, /*groupWidth=*/0,
                       /*groupHeight=*/0, tile.split);
}

namespace {
struct TilePass : carina::clgpu::impl::TilePassBase<TilePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Planned)))
      return signalPassFailure();
    func::FuncOp function = getOperation();
    auto plan = function->getAttrOfType<PlanAttr>(kPlanAttrName);
    if (findGPU(plan) == &getGPUDescription(GPUFamily::Auto)) {
      plan = PlanAttr::get(&getContext(), plan.getDeviceClass(), plan.getTier(),
                           plan.getHalf(), plan.getDot(), plan.getHalfSums(),
                           plan.getImages(), plan.getMatrices(),
                           plan.getSubGroups(), getPlanFamily(family));
      function->setAttr(kPlanAttrName, plan);
    }
    for (Layer layer : function.getOps<Layer>())
      if (!layer.getTileAttr())
        layer.setTileAttr(chooseTile(layer, plan));
  }
};
} // namespace
