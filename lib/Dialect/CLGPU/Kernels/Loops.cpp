//===- Loops.cpp - Kernels of maps and reductions -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

/// Every GPU allows this many work-items in a group, and fills its warps.
static constexpr int64_t kGroupItems = 64;

/// The group that leaves the fewest lanes idle. Neighbours along the first axis
/// read neighbouring memory, and those along the others share their weights.
static std::array<int64_t, 3> fitGroup(const GPUDescription &gpu,
                                       std::array<int64_t, 3> items) {
  // Four work-items fill a cache line, and more share no more of the input.
  constexpr double kBestWidth = 8;
  // The share of lanes that a group twice as far from the best may save.
  constexpr double kTolerance = 0.02;
  std::array<int64_t, 3> best{1, 1, 1};
  double leastCost = INFINITY;
  int64_t most = gpu.groupItems;
  for (int64_t width = 1; width <= std::min(items[0], most); ++width) {
    for (int64_t height = 1; height <= std::min(items[1], most / width);
         ++height) {
      // No kernel tests its last coordinate.
      for (int64_t depth = 1; depth <= most / width / height; ++depth) {
        if (items[2] % depth)
          continue;
        int64_t size = width * height * depth;
        int64_t waves = divideCeilSigned(items[0], width) *
                        divideCeilSigned(items[1], height) *
                        (items[2] / depth) *
                        divideCeilSigned(size, gpu.waveItems);
        double distance =
            2 * std::abs(std::log2(static_cast<double>(width) / kBestWidth)) +
            std::log2(static_cast<double>(most) / static_cast<double>(size));
        if (double cost =
                static_cast<double>(waves) * (1 + kTolerance * distance);
            cost < leastCost)
          std::tie(leastCost, best) =
              std::pair(cost, std::array{width, height, depth});
      }
    }
  }
  return best;
}

std::array<int64_t, 3> clgpu::chooseGroup(PlanAttr plan, TileAttr tile,
                                          std::array<int64_t, 3> items) {
  if (tile.getGroupWidth())
    return {tile.getGroupWidth(), tile.getGroupHeight(), 1};
  if (plan.getDeviceClass() == DeviceClass::CPU)
    return {1, 1, 1};
  const GPUDescription *gpu = findGPU(plan);
  return gpu ? fitGroup(*gpu, items)
             : std::array<int64_t, 3>{8, kGroupItems / 8, 1};
}

/// Combines the terms of `reduce` along its axes from `axis` on.
static Number emitTerms(KernelBuilder &builder, ReduceOp reduce, Point point,
                        size_t axis, Number sum, Number identity, Number part,
                        int64_t parts) {
  ArrayRef<int64_t> extents = reduce.getExtents();
  if (axis == extents.size()) {
    Number term = emitRegion(builder, reduce.getTerm(), point);
    if (point.laneAxis + 1 == point.coordinates.size() &&
        extents.back() % point.lanes) {
      Number lane = builder.getLaneNumbers(point.lanes);
      term = select(lane < extents.back() - point.coordinates.back(), term,
                    identity);
    }
    return combine(reduce.getKind(), sum, term);
  }
  bool hasLanes = point.laneAxis == point.coordinates.size();
  point.coordinates.emplace_back();
  Number first = 0;
  if (hasLanes && parts > 1)
    first = part * point.lanes;
  return builder
      .loop(first, extents[axis], hasLanes ? point.lanes * parts : 1, {sum},
            [&](Number position, Numbers state) -> Numbers {
              point.coordinates.back() = position;
              return {emitTerms(builder, reduce, point, axis + 1, state.front(),
                                identity, part, parts)};
            })
      .front();
}

Number clgpu::emitReduction(KernelBuilder &builder, ReduceOp reduce,
                            Point point, Number part, int64_t parts) {
  TileAttr tile = reduce.getTileAttr();
  if (tile.getAcrossTerms()) {
    point.laneAxis += reduce.getExtents().size();
    point.lanes = tile.getLanes();
  }
  Number identity(builder, arith::getIdentityValue(
                               reduce.getKind(),
                               reduce.getBody().getArgument(0).getType(),
                               builder, builder.getLoc()));
  identity = identity.broadcast(point.lanes);
  Number sum =
      emitTerms(builder, reduce, point, 0, identity, identity, part, parts);
  return tile.getAcrossTerms() ? builder.combineLanes(reduce.getKind(), sum)
                               : sum;
}

/// Loops over a work-item's `share` of `size` positions, in steps of `step`.
static void loopOverShare(KernelBuilder &builder, int64_t axis, int64_t size,
                          int64_t share, int64_t step,
                          function_ref<void(Number)> body) {
  Number begin = builder.globalId(axis) * share;
  if (share >= size)
    return builder.when(isEqual(begin, 0),
                        [&] { builder.loop(0, size, step, body); });
  builder.loopOverShare(begin, share, size, step, body);
}

/// Computes all elements of the block at `point`, which counts in blocks.
static void emitBlock(KernelBuilder &builder, Layer layer, const Buffer &output,
                      Point point) {
  ArrayRef<int64_t> shape = layer.getShape();
  for (int64_t element : llvm::seq(llvm::product_of(point.factors))) {
    point.offsets = delinearize(element, computeStrides(point.factors));
    Number isInside = getConstant(builder, builder.getI1Type(), -1);
    for (auto [size, factor, offset, block] : llvm::zip_equal(
             shape, point.factors, point.offsets, point.coordinates))
      if (size % factor && offset >= size % factor)
        isInside = isInside & (block < size / factor);
    emitBodyAndStore(builder, layer, output, point, {}, isInside);
  }
}

Kernel clgpu::generateLoops(Layer layer, PlanAttr plan) {
  KernelBuilder builder(layer.getLoc(), layer->getName().stripDialect(),
                        Tier::Specialised, findGPU(plan));
  Buffer output{builder.getOutput(layer.getOutput().getType())};
  TileAttr tile = layer.getTileAttr();
  int64_t lanes = tile.getAcrossTerms() ? 1 : tile.getLanes();

  // The grid runs over the last axis, the one before, and all others together.
  SmallVector<int64_t> shape(layer.getShape()), block;
  if (auto map = dyn_cast<MapOp>(*layer);
      map && map.getBlock() && plan.getTier() == Tier::Specialised)
    block.assign(*map.getBlock());
  for (auto [size, factor] : llvm::zip(shape, block))
    size = divideCeilSigned(size, factor);
  size_t rank = shape.size();
  ArrayRef<int64_t> outer =
      ArrayRef(shape).drop_back(std::min<size_t>(rank, 2));
  int64_t rows = rank > 1 ? shape[rank - 2] : 1;
  int64_t columnShare = lanes * tile.getVectors();
  Point point{Numbers(rank), rank - 1, lanes, {}, block};
  Number rest = builder.globalId(2);
  for (size_t axis = outer.size(); axis-- > 0; rest = rest / outer[axis])
    point.coordinates[axis] = axis ? rest % outer[axis] : rest;

  loopOverShare(builder, 1, rows, tile.getPixels(), 1, [&](Number row) {
    if (rank > 1)
      point.coordinates[rank - 2] = row;
    loopOverShare(builder, 0, shape.back(), columnShare, lanes, [&](Number at) {
      point.coordinates.back() = at;
      if (!block.empty())
        return emitBlock(builder, layer, output, point);
      auto reduce = dyn_cast<ReduceOp>(*layer);
      emitBodyAndStore(builder, layer, output, point,
                       reduce ? emitReduction(builder, reduce, point)
                              : Number());
    });
  });

  std::array items{divideCeilSigned(shape.back(), columnShare),
                   divideCeilSigned(rows, tile.getPixels()),
                   llvm::product_of(outer)};
  return builder.finish(items, chooseGroup(plan, tile, items));
}
