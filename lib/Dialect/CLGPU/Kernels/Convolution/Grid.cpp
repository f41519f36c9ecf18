//===- Grid.cpp - Which tiles a work-item computes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Generators.h"
#include "ConvKernel.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

static StringRef getKernelName(ConvOp conv, PlanAttr plan) {
  if (conv.getKind() == ConvKind::Depthwise)
    return "depthwise";
  if (conv.getKind() == ConvKind::Standard || plan.getTier() == Tier::Generic)
    return "conv";
  return stringifyEnum(conv.getKind());
}

Number clgpu::placeTile(ConvKernel &kernel, Number tile, Number phase) {
  Number first = tile * kernel.pixels;
  if (int64_t columns = countColumns(kernel.conv);
      kernel.movesBack && columns % kernel.pixels) {
    Number planned = std::exchange(first, min(first, columns - kernel.pixels));
    kernel.skipped = planned - first;
    kernel.maxSkipped = llvm::mod(-columns, kernel.pixels);
  }
  return first * kernel.columns.phases + phase;
}

/// A work-group is one tile of pixels: some tiles of channels, by the parts of
/// their sums.
static Kernel generateSplit(ConvKernel &kernel, std::array<int64_t, 3> items) {
  KernelBuilder &builder = kernel.builder;
  int64_t lanes = kernel.lanes, count = kernel.pixels * kernel.vectors;
  int64_t parts = kernel.parts = kernel.conv.getTileAttr().getSplit();
  int64_t width = shareEvenly(items[0], builder.getGPU()->groupItems / parts);
  kernel.part = builder.localId(1);
  Number channel = builder.globalId(0) * (kernel.vectors * lanes),
         tile = builder.globalId(1) / parts;
  Number column = placeTile(kernel, tile / kernel.columns.phases,
                            tile % kernel.columns.phases);
  Number isInside = channel < kernel.outChannels;

  int64_t pitch = count * width * lanes;
  Value shared = builder.advance(
      builder.allocateLocal(kernel.conv.getSumType(), parts * pitch),
      builder.localId(0) * lanes);
  builder.when(isInside, [&] {
    Numbers sums = sumTile(kernel, column, channel);
    Value own = builder.advance(shared, kernel.part * pitch);
    for (auto [index, sum] : llvm::enumerate(sums))
      builder.store(sum, own, index * width * lanes);
  });
  BarrierOp::create(builder);
  builder.when(isInside & isEqual(kernel.part, 0), [&] {
    Numbers sums(
        count,
        getConstant(builder, getLanesType(kernel.conv.getSumType(), lanes), 0));
    sums = builder.loop(
        0, parts * pitch, pitch, sums, [&](Number first, Numbers sums) {
          Value other = builder.advance(shared, first);
          for (auto [index, sum] : llvm::enumerate(sums))
            sum = sum + builder.load(other, index * width * lanes, lanes);
          return sums;
        });
    finishTile(kernel, sums, column, channel);
  });
  return builder.finish({items[0],
                         kernel.knownTiles * kernel.knownColumns.phases * parts,
                         items[2]},
                        {width, parts, 1});
}

Kernel clgpu::generateConvolution(ConvOp conv, PlanAttr plan) {
  KernelBuilder builder(conv.getLoc(), getKernelName(conv, plan),
                        plan.getTier(), findGPU(plan));
  ConvKernel kernel(builder, conv, plan, {builder.getOutput(conv.getType())});
  int64_t tileChannels = kernel.vectors * kernel.lanes;
  int64_t repeat = conv.getTileAttr().getRepeat();

  // The grid runs over channels, over tiles and phases of a row, and over rows.
  std::array items{divideCeilSigned(kernel.knownChannels, tileChannels),
                   divideCeilSigned(kernel.knownTiles, repeat) *
                       kernel.knownColumns.phases,
                   conv.getType().getDimSize(0) * kernel.knownRows.outputs};
  kernel.setRow(builder.globalId(2));
  if (conv.getTileAttr().getSplit() > 1 && builder.getGPU() &&
      findGPU(plan)->localBytes)
    return generateSplit(kernel, items);
  if (std::optional<Kernel> shared = generateTeam(kernel, items))
    return std::move(*shared);

  // A GPU's work-item has one tile in every model, which saves it two loops.
  bool isFixed = plan.getDeviceClass() == DeviceClass::GPU;
  Number channels =
      isFixed ? builder.integer(tileChannels) : builder.parameter(tileChannels);
  Number share = isFixed ? builder.integer(repeat) : builder.parameter(repeat);
  Number tiles = builder.parameter(kernel.knownTiles);
  Number phases = kernel.columns.phases;
  Number channel = builder.globalId(0) * channels;
  Number phase = builder.globalId(1) % phases;
  Number firstTile = builder.globalId(1) / phases * share;

  auto emitTile = [&](Number tile) {
    Number column = placeTile(kernel, tile, phase);
    auto emit = [&](Number first) {
      finishTile(kernel, sumTile(kernel, column, first), column, first);
    };
    if (conv.getKind() != ConvKind::Depthwise)
      return emit(channel);
    builder.loopOverShare(channel, channels, kernel.outChannels, kernel.lanes,
                          emit);
  };
  builder.when(channel < kernel.outChannels, [&] {
    builder.loopOverShare(firstTile, share, tiles, 1, emitTile);
  });
  if (builder.isGeneric() && isFixed)
    builder.sinkParameters();
  return builder.finish(items, chooseGroup(plan, conv.getTileAttr(), items));
}
