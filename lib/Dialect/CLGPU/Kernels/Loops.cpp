//===- Loops.cpp - Kernels of maps and reductions -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

/// Every GPU allows this many work-items in a group, and fills its warps.
static constexpr int64_t kGroupItems = 64;

std::array<int64_t, 3> clgpu::chooseGroup(PlanAttr plan, TileAttr tile,
                                          std::array<int64_t, 3> items) {
  if (tile.getGroupWidth())
    return {tile.getGroupWidth(), tile.getGroupHeight(), 1};
  if (plan.getDeviceClass() == DeviceClass::CPU)
    return {1, 1, 1};
  if (plan.getTier() == Tier::Generic)
    return {8, kGroupItems / 8, 1};
  // Neighbours along the first axis read neighbouring memory.
  auto fit = [](int64_t count, int64_t limit) {
    return std::min(static_cast<int64_t>(llvm::PowerOf2Ceil(count)), limit);
  };
  int64_t across = fit(items[0], 8);
  int64_t down = fit(items[1], kGroupItems / across);
  return {fit(items[0], kGroupItems / down), down, 1};
}

/// Combines the terms of `reduce` along its axes from `axis` on.
static Number emitTerms(KernelBuilder &builder, ReduceOp reduce, Point point,
                        size_t axis, Number sum, Number identity) {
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
  return builder
      .loop(0, extents[axis], hasLanes ? point.lanes : 1, {sum},
            [&](Number position, Numbers state) -> Numbers {
              point.coordinates.back() = position;
              return {emitTerms(builder, reduce, point, axis + 1, state.front(),
                                identity)};
            })
      .front();
}

static Number emitReduction(KernelBuilder &builder, ReduceOp reduce,
                            Point point) {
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
  Number sum = emitTerms(builder, reduce, point, 0, identity, identity);
  while (tile.getAcrossTerms() && sum.getLanes() > 1) {
    int64_t half = sum.getLanes() / 2;
    Number low = builder.extract(sum, 0, half);
    sum = combine(reduce.getKind(), low, builder.extract(sum, half, half));
  }
  return sum;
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

Kernel clgpu::generateLoops(Layer layer, PlanAttr plan) {
  KernelBuilder builder(layer.getLoc(), layer->getName().stripDialect(),
                        Tier::Specialised);
  Value output = builder.getOutput(layer.getOutput().getType());
  TileAttr tile = layer.getTileAttr();
  int64_t lanes = tile.getAcrossTerms() ? 1 : tile.getLanes();

  // The grid runs over the last axis, the one before, and all others together.
  ArrayRef<int64_t> shape = layer.getShape();
  size_t rank = shape.size();
  ArrayRef<int64_t> outer = shape.drop_back(std::min<size_t>(rank, 2));
  int64_t rows = rank > 1 ? shape[rank - 2] : 1;
  int64_t columnShare = lanes * tile.getVectors();
  Point point{Numbers(rank), rank - 1, lanes};
  Number rest = builder.globalId(2);
  for (size_t axis = outer.size(); axis-- > 0; rest = rest / outer[axis])
    point.coordinates[axis] = axis ? rest % outer[axis] : rest;

  loopOverShare(builder, 1, rows, tile.getPixels(), 1, [&](Number row) {
    if (rank > 1)
      point.coordinates[rank - 2] = row;
    loopOverShare(builder, 0, shape.back(), columnShare, lanes, [&](Number at) {
      point.coordinates.back() = at;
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
