//===- FeatureMap.cpp - Where the elements of a map are -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "FeatureMap.h"

#include "llvm/Support/MathExtras.h"

using namespace carina::sim;

std::optional<Box> FeatureMap::getTile(int tile) const {
  bool right = tile & 1, lower = tile & 2;
  int64_t x = std::min(width0, shape.width);
  int64_t y = std::min(right ? height1 : height0, shape.height);
  Box box = {lower ? Range{y, shape.height} : Range{0, y},
             right ? Range{x, shape.width} : Range{0, x},
             {0, shape.depth}};
  if (box.rows.size() == 0 || box.columns.size() == 0)
    return std::nullopt;
  return box;
}

Range FeatureMap::getBounds(const Box &box) const {
  // Strides may be negative, so any corner may be the extreme one, and so may
  // the inner end of the first or the last brick.
  constexpr int64_t brick = ethosu::kBrickDepth;
  int64_t last = box.channels.end - 1;
  Range bounds = {INT64_MAX, INT64_MIN};
  for (int64_t y : {box.rows.begin, box.rows.end - 1})
    for (int64_t x : {box.columns.begin, box.columns.end - 1})
      for (int64_t channel : {box.channels.begin, std::min(last, brick - 1),
                              std::max<int64_t>(last / brick * brick - 1, 0),
                              last / brick * brick, last}) {
        int64_t address = getAddress(y, x, channel);
        bounds = {std::min(bounds.begin, address),
                  std::max(bounds.end, address + type.getBytes())};
      }
  return bounds;
}

Footprint FeatureMap::getFootprint(const Box &box) const {
  std::vector<Range> ranges;
  forEachRun(box, [&](Run run) {
    int64_t end = run.address + run.count * type.getBytes();
    if (!ranges.empty() && ranges.back().begin <= run.address &&
        run.address <= ranges.back().end)
      ranges.back().end = std::max(ranges.back().end, end);
    else
      ranges.push_back({run.address, end});
  });
  return {space, std::move(ranges)};
}

Box FeatureMap::withWholeBricks(Box box) const {
  if (isBricked())
    box.channels.end = llvm::alignTo(box.channels.end, ethosu::kBrickDepth);
  return box;
}
