//===- Blocks.cpp - Block sizes and the SHRAM partition -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"

#include "Geometry.h"
#include "Npu.h"
#include "carina/EthosU/Timing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::ethosu::u55;

static constexpr Shape kMaxBlock = {32, 64, 128};
/// The first banks of SHRAM hold output.
static constexpr int64_t kOutputBanks = 2;

//===----------------------------------------------------------------------===//
// Legality
//===----------------------------------------------------------------------===//

namespace {
/// The multiples in which banks are handed out.
struct Granules {
  int64_t ifm, ifm32, accumulators, wideAccumulators;
};
} // namespace

static Granules getGranules(const Variant &variant) {
  switch (variant.macs) {
  case 32:
    return {2, 4, 4, 4};
  case 64:
    return {2, 4, 4, 8};
  case 128:
    return {4, 8, 8, 12};
  default:
    return {8, 16, 16, 20};
  }
}

static int64_t countDoubleBufferBanks(int64_t bytes, int64_t granule) {
  return roundUp(2 * ceilDiv(bytes, kBankBytes), granule);
}

Shape u55::getIfmBlock(const Variant &variant, const Kernel &kernel,
                       Shape block) {
  auto getSide = [&](int64_t side, const Axis &axis, int64_t multiple) {
    int64_t window = (side - 1) * axis.stride +
                     std::min(axis.getExtent(), kMaxSubKernelExtent) +
                     (kernel.upscale == Upscale::Nearest);
    if (kernel.upscale != Upscale::None)
      window = ceilDiv(window, 2);
    return roundUp(window, multiple);
  };
  int64_t depth = block.depth;
  if (readsAllChannels(kernel.kind)) {
    int64_t bits = kernel.ifmFormat.bits;
    depth =
        std::min(kernel.ifmDepth, getMaxIfmBlockDepth(kernel.traversal, bits));
    depth = roundUp(depth, bits == 16 ? 4 : 8);
  }
  return {getSide(block.height, kernel.y, variant.microBlock.height),
          getSide(block.width, kernel.x, variant.microBlock.width), depth};
}

static bool hasLegalShape(const Variant &variant, const Kernel &kernel,
                          Shape block) {
  auto isLegal = [&](int64_t Shape::*side) {
    return block.*side > 0 && block.*side <= kMaxBlock.*side &&
           block.*side % variant.microBlock.*side == 0;
  };
  return isLegal(&Shape::height) && isLegal(&Shape::width) &&
         isLegal(&Shape::depth) &&
         (block.depth >= kernel.ofm.depth || block.depth % kBrickDepth == 0);
}

static int64_t countIfmBanks(const Variant &variant, const Kernel &kernel,
                             Shape block) {
  Shape ifm = getIfmBlock(variant, kernel, block);
  int64_t bits = kernel.ifmFormat.bits;
  Granules granules = getGranules(variant);
  return countDoubleBufferBanks(ifm.height * ifm.width *
                                    roundUp(ifm.depth * bits / 8, 8),
                                bits == 32 ? granules.ifm32 : granules.ifm);
}

static int64_t countAccumulatorBanks(const Variant &variant,
                                     const Kernel &kernel, Shape block) {
  if (variant.microBlock.height == 2 && kernel.ofm.height == 1 &&
      kernel.y.taps == 1)
    block.height = 1;
  int64_t count = block.height * block.width * roundUp(block.depth, 8);
  Granules granules = getGranules(variant);
  return kernel.wideAccumulators
             ? countDoubleBufferBanks(5 * count, granules.wideAccumulators)
             : countDoubleBufferBanks(4 * count, granules.accumulators);
}

std::optional<ShramPartition>
u55::partitionShram(const Variant &variant, const Kernel &kernel, Shape block) {
  if (!hasLegalShape(variant, kernel, block))
    return std::nullopt;
  int64_t end = variant.banks;
  if (kernel.usesTable || !variant.sharesTableBanks())
    end -= kTableBanks;
  int64_t ifmBanks = countIfmBanks(variant, kernel, block);
  int64_t ifmEnd = kOutputBanks + ifmBanks;

  if (isElementwise(kernel.kind)) {
    bool readsIfm2 = isBinary(kernel.kind) && !kernel.ifm2IsScalar;
    if (ifmEnd + (readsIfm2 ? ifmBanks : 0) > end)
      return std::nullopt;
    return ShramPartition{end, ifmEnd, end};
  }
  int64_t start = end - countAccumulatorBanks(variant, kernel, block);
  if (ifmEnd > start)
    return std::nullopt;
  return ShramPartition{ifmEnd, ifmEnd, start};
}

bool Npu::isLegalBlock(const Kernel &kernel, Shape block) const {
  return kernel.traversal <= Traversal::PartKernel &&
         partitionShram(variant, kernel, block).has_value();
}

bool Npu::needsWideAccumulators(const Kernel &kernel) const {
  return kernel.ifmFormat.bits == 16 && kernel.kind != KernelKind::MaxPool &&
         kernel.kind != KernelKind::AveragePool;
}

/// Which of the two it is, is not documented.
llvm::SmallVector<int64_t, 2> Npu::getJobDepths(const Kernel &kernel,
                                                Shape block) const {
  return {getIfmBlock(variant, kernel, block).depth,
          256 / kernel.ifmFormat.bits};
}

//===----------------------------------------------------------------------===//
// Candidates
//===----------------------------------------------------------------------===//

static llvm::SmallVector<int64_t, 16> getDepths(const Variant &variant,
                                                int64_t ofmDepth) {
  auto depths = getEvenCuts(ofmDepth, kBrickDepth, kMaxBlock.depth);
  // Each of two cores needs whole micro-blocks.
  if (depths.back() >= ofmDepth)
    depths.back() = roundUp(ofmDepth, variant.microBlock.depth * variant.cores);
  return depths;
}

/// Of the blocks no larger than one of `largest`, the one that leaves the MACs
/// idle least: at the edges, waiting for weights, and while the first loads.
static Shape getLeanestBlock(const Variant &variant, const Kernel &kernel,
                             llvm::ArrayRef<int64_t> heights,
                             llvm::ArrayRef<int64_t> widths,
                             llvm::ArrayRef<Shape> largest) {
  const Shape &ofm = kernel.ofm, &microBlock = variant.microBlock;
  auto getCost = [&](Shape block) {
    auto getSteps = [&](int64_t microBlocks) {
      return std::max(microBlocks, getMinMicroBlocks(variant));
    };
    Shape ifm = getIfmBlock(variant, kernel, block);
    return sumOverPositions(ofm, block, microBlock, getSteps) *
               ceilDiv(ofm.depth, block.depth) +
           getSteps(ifm.height / microBlock.height * ifm.width /
                    microBlock.width);
  };
  Shape best = largest.back();
  int64_t bestCost = getCost(best);
  for (int64_t height : heights) {
    largest = largest.drop_while([&](Shape b) { return b.height < height; });
    if (largest.empty())
      break;
    for (int64_t width : widths) {
      if (width > largest.front().width)
        break;
      Shape block = {height, width, best.depth};
      int64_t cost = getCost(block);
      // On a tie, the larger block reads less, and the wider in longer bursts.
      if (std::tuple(cost, -height * width, -width) <
          std::tuple(bestCost, -best.height * best.width, -best.width))
        std::tie(best, bestCost) = std::pair(block, cost);
    }
  }
  return best;
}

std::vector<Shape> Npu::getCandidateBlocks(const Kernel &kernel) const {
  const Shape &ofm = kernel.ofm;
  // Every block of an upscaled operation must start on an even position.
  int64_t minSide = kernel.upscale == Upscale::None ? 1 : 2;
  auto getSides = [&](int64_t Shape::*side) {
    return getEvenCuts(ofm.*side, std::max(minSide, variant.microBlock.*side),
                       kMaxBlock.*side);
  };
  auto heights = getSides(&Shape::height), widths = getSides(&Shape::width);

  auto countRows = [&](Shape b) { return ceilDiv(ofm.height, b.height); };
  auto countColumns = [&](Shape b) { return ceilDiv(ofm.width, b.width); };
  auto countWeightReads = [&](Shape b) {
    return countRows(b) * countColumns(b);
  };
  auto countInputReads = [&](Shape b) {
    auto getSpan = [](int64_t side, int64_t pieces, const Axis &axis) {
      return (side - pieces) * axis.stride + pieces * axis.getExtent();
    };
    return getSpan(ofm.height, countRows(b), kernel.y) *
           getSpan(ofm.width, countColumns(b), kernel.x);
  };

  std::vector<Shape> candidates;
  for (int64_t depth : getDepths(variant, ofm.depth)) {
    auto blocks = getLargestBlocks(heights, widths, depth, [&](Shape block) {
      return partitionShram(variant, kernel, block).has_value();
    });
    if (blocks.empty())
      break;
    auto getBest = [&](auto cost) {
      return *llvm::min_element(
          blocks, [&](Shape a, Shape b) { return cost(a) < cost(b); });
    };
    // The two flattest have the longest bursts, and suit thin stripes.
    for (Shape block :
         {blocks.front(), blocks[blocks.size() > 1], getBest(countWeightReads),
          getBest(countInputReads),
          getLeanestBlock(variant, kernel, heights, widths, blocks),
          getOverlappingBlock(ofm, blocks.front(), heights, widths)})
      if (!llvm::is_contained(candidates, block))
        candidates.push_back(block);
  }
  return candidates;
}
