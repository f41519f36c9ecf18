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

Kernel clgpu::generateConvolution(ConvOp conv, PlanAttr plan) {
  ConvKernel kernel(conv, plan);
  KernelBuilder &builder = kernel.builder;
  int64_t tileChannels = kernel.vectors * kernel.lanes;
  int64_t repeat = conv.getTileAttr().getRepeat();

  // The grid runs over channels, over tiles and phases of a row, and over rows.
  Number channels = builder.parameter(tileChannels);
  Number share = builder.parameter(repeat);
  Number tiles = builder.parameter(kernel.knownTiles);
  Number phases = kernel.columns.phases;
  Number channel = builder.globalId(0) * channels;
  Number phase = builder.globalId(1) % phases;
  Number firstTile = builder.globalId(1) / phases * share;
  kernel.image = builder.globalId(2) / kernel.rows.outputs;
  kernel.outputRow = builder.globalId(2) % kernel.rows.outputs;

  auto emitTile = [&](Number tile) {
    Number column = tile * kernel.pixels * phases + phase;
    if (conv.getKind() != ConvKind::Depthwise)
      return finishTile(kernel, sumDenseTile(kernel, column, channel), column,
                        channel);
    builder.loopOverShare(
        channel, channels, kernel.outChannels, kernel.lanes, [&](Number first) {
          finishTile(kernel, sumDepthwiseTile(kernel, column, first), column,
                     first);
        });
  };
  builder.when(channel < kernel.outChannels, [&] {
    builder.loopOverShare(firstTile, share, tiles, 1, emitTile);
  });

  std::array items{divideCeilSigned(kernel.knownChannels, tileChannels),
                   divideCeilSigned(kernel.knownTiles, repeat) *
                       kernel.knownColumns.phases,
                   conv.getType().getDimSize(0) * kernel.knownRows.outputs};
  return builder.finish(items, chooseGroup(plan, conv.getTileAttr(), items));
}
