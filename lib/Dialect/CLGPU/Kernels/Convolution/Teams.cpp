//===- Teams.cpp - Work-items that multiply together ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// All members of a team take the same way through the loops. One that has no
// tile of its own repeats the last, and stores nothing.
//
//===----------------------------------------------------------------------===//

#include "ConvKernel.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

/// A local team is so many tiles of channels by so many of pixels. Each member
/// copies a share of what its row and its column need.
static constexpr int64_t kLocalSide = 8, kShare = kChunkChannels / kLocalSide;

/// The margin keeps the rows out of each other's banks.
static constexpr int64_t kInputPitch = kChunkChannels + 8;

Number clgpu::addMatrixProduct(CodeBuilder &builder, Number inputs,
                               Number weights, Number sum) {
  Numbers lanes;
  for (int64_t lane : llvm::seq(sum.getLanes()))
    lanes.emplace_back(
        builder,
        MatrixProductOp::create(builder, getElementTypeOrSelf(sum.getType()),
                                inputs, builder.extract(weights, lane),
                                builder.extract(sum, lane)));
  return builder.join(lanes);
}

Numbers clgpu::loopOverChunks(ConvKernel &kernel, const Addresses &pixels,
                              const Addresses &filters, int64_t step,
                              const Numbers &sums, ConvKernel::DepthBody body) {
  KernelBuilder &builder = kernel.builder;
  Number x = builder.localId(0), y = builder.localId(1);
  int64_t lanes = kernel.lanes, tileInputs = kernel.pixels * kInputPitch,
          weightPitch = kLocalSide * kernel.vectors * lanes;
  Value inputs =
      builder.advance(builder.allocateLocal(kernel.conv.getInput().getType(),
                                            kLocalSide * tileInputs),
                      y * tileInputs);
  Value weights =
      builder.advance(builder.allocateLocal(kernel.conv.getWeights().getType(),
                                            kChunkChannels * weightPitch),
                      x * lanes);
  Addresses localPixels, localFilters;
  for (int64_t pixel : llvm::seq(kernel.pixels))
    localPixels.push_back({inputs, pixel * kInputPitch});
  for (int64_t vector : llvm::seq(kernel.vectors))
    localFilters.push_back({weights, vector * kLocalSide * lanes});

  return builder.loop(
      0, kernel.knownDepth, kChunkChannels, sums,
      [&](Number first, Numbers sums) {
        for (auto [from, to] : llvm::zip_equal(
                 kernel.advance(pixels, first + x * kShare), localPixels))
          builder.store(builder.load(from.pointer, from.offset, kShare),
                        to.pointer, x * kShare + to.offset);
        for (auto [from, to] :
             llvm::zip_equal(kernel.advance(filters, (first + y * kShare) *
                                                         kernel.depthStride),
                             localFilters))
          for (int64_t row : llvm::seq(kShare))
            builder.store(
                builder.load(from.pointer,
                             kernel.depthStride * row + from.offset, lanes),
                to.pointer, (y * kShare + row) * weightPitch + to.offset);
        BarrierOp::create(builder);
        llvm::SaveAndRestore depth(kernel.knownDepth, kChunkChannels);
        llvm::SaveAndRestore stride(kernel.depthStride,
                                    builder.integer(weightPitch));
        sums =
            kernel.loopOverDepth(localPixels, localFilters, step, sums, body);
        BarrierOp::create(builder);
        return sums;
      });
}

static Team chooseTeam(ConvKernel &kernel) {
  const GPUDescription *gpu = kernel.builder.getGPU();
  TileAttr tile = kernel.conv.getTileAttr();
  if (!kernel.movesBack || tile.getRepeat() > 1 || tile.getGroupWidth())
    return Team::None;
  bool hasFactors = kernel.arithmetic == Arithmetic::Dots
                        ? !gpu->dotsUnsigned
                        : kernel.sumType.isF32();
  if (kernel.plan.getMatrices() && hasFactors &&
      canMultiplyMatrices(kernel.conv))
    return Team::Matrix;
  int64_t floats =
      kLocalSide * (kernel.pixels * kInputPitch +
                    kChunkChannels * kernel.vectors * kernel.lanes);
  return gpu->tilesProducts && canTileProducts(kernel.conv) &&
                 floats * getStorageBytes(kernel.conv.getSumType()) <=
                     gpu->localBytes
             ? Team::Local
             : Team::None;
}

std::optional<Kernel> clgpu::generateTeam(ConvKernel &kernel,
                                          std::array<int64_t, 3> items) {
  kernel.team = chooseTeam(kernel);
  if (kernel.team == Team::None)
    return std::nullopt;
  KernelBuilder &builder = kernel.builder;
  Number channels = builder.globalId(0), tile = builder.globalId(1);
  std::array<int64_t, 3> grid = items, group{kLocalSide, kLocalSide, 1};
  if (kernel.team == Team::Matrix) {
    constexpr int64_t side = MatrixProductOp::kSide;
    kernel.parts = side;
    kernel.part = channels % side;
    kernel.weightPart = channels / side % side;
    channels = channels / (side * side) * side + kernel.part;
    tile = tile * side + kernel.weightPart;
    grid[0] = divideCeilSigned(items[0], side) * side * side;
    grid[1] = divideCeilSigned(items[1], side);
    group = {side * side,
             shareEvenly(grid[1], builder.getGPU()->groupItems / (side * side)),
             1};
  }
  Number column =
      placeTile(kernel, min(tile, items[1] - 1), builder.integer(0));
  Number channel =
      min(channels, items[0] - 1) * (kernel.vectors * kernel.lanes);
  Numbers sums = sumTile(kernel, column, channel);
  Number hasChannels = channels < items[0];
  builder.when(hasChannels & (tile < items[1]),
               [&] { finishTile(kernel, sums, column, channel); });
  return builder.finish(grid, group);
}
