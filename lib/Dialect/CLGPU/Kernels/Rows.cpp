//===- Rows.cpp - The kernel of several layers ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A few work-items take a tile of rows through each layer in turn. They share
// its columns, and meet at a barrier before the next layer reads them.
//
//===----------------------------------------------------------------------===//

#include "Convolution/ConvKernel.h"
#include "Generators.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;
using llvm::divideCeilSigned;

namespace {
class RowsBuilder {
public:
  RowsBuilder(const RowGroup &group, PlanAttr plan);

  Kernel build();

private:
  /// A sub-group may be any part of a work-group, which then has only one tile.
  bool usesSubGroups(Layer layer) const {
    auto reduce = dyn_cast<ReduceOp>(*layer);
    return plan.getSubGroups() && reduce && canUseSubGroups(reduce) &&
           width >= builder.getGPU()->waveItems;
  }
  /// The tiles in a work-group.
  int64_t chooseSlots() const;
  /// Each tile has `size` elements of its own.
  Value allocate(Type type, int64_t size) {
    return builder.advance(builder.allocateLocal(type, slots * size),
                           slot * size);
  }
  /// Every work-item must reach each barrier, even if it has no tile.
  void emitPhase(function_ref<void()> body) {
    tiles % slots ? builder.when(tile < tiles, body) : body();
  }

  /// Says which tile `kernel` computes, and gives its first column.
  Number place(ConvKernel &kernel);
  void emitConvolution(ConvOp conv, const Buffer &output);
  void emitChunks(const Buffer &output);
  void emitMap(Layer map, const Buffer &output);
  void emitSplitReduction(ReduceOp reduce, const Buffer &output);
  void emitSubGroupSum(ReduceOp reduce, const Buffer &output);
  /// Whether the tile stores this row of a result. Null if it always does.
  Value isOwn(const Buffer &output, Number pixel) const {
    return output.isStaged() || line % pixels == 0 ? Value() : pixel >= skipped;
  }

  const RowGroup &group;
  PlanAttr plan;
  KernelBuilder builder;
  int64_t line, pixels, width, tiles, chunks, slots;
  /// The work-item's place among those of its tile, and the tile's in the group
  /// and in the grid.
  Number item, slot, tile;
  /// The last tile of a line moves back to end with it, over `skipped` rows.
  Number lineIndex, column, firstRow, skipped;
};
} // namespace

RowsBuilder::RowsBuilder(const RowGroup &group, PlanAttr plan)
    : group(group), plan(plan), builder(group.layers.back()->getLoc(), "rows",
                                        Tier::Specialised, findGPU(plan)),
      line(group.getLine()), pixels(group.getPixels()), width(group.getWidth()),
      tiles(group.rows / line * divideCeilSigned(line, pixels)),
      chunks(group.getChunks(*findGPU(plan))), slots(chooseSlots()),
      item(builder.localId(0)), slot(builder.localId(1)),
      tile(builder.globalId(1)) {
  int64_t tilesInLine = divideCeilSigned(line, pixels);
  lineIndex = line == group.rows ? builder.integer(0) : tile / tilesInLine;
  Number planned = (tile - lineIndex * tilesInLine) * pixels;
  column = line % pixels ? min(planned, line - pixels) : planned;
  skipped = planned - column;
  firstRow = lineIndex * line + column;
}

int64_t RowsBuilder::chooseSlots() const {
  if (llvm::any_of(group.layers,
                   [&](Layer layer) { return usesSubGroups(layer); }))
    return 1;
  const GPUDescription &gpu = *builder.getGPU();
  int64_t most =
      std::min(gpu.groupItems / width,
               gpu.localBytes / std::max<int64_t>(group.getTileBytes(gpu), 1));
  auto countWaves = [&](int64_t count) {
    return divideCeilSigned(tiles, count) *
           divideCeilSigned(count * width, gpu.waveItems);
  };
  int64_t best = 1;
  for (int64_t count = 2; count <= std::min(most, tiles); ++count)
    if (countWaves(count) <= countWaves(best))
      best = count;
  return best;
}

Number RowsBuilder::place(ConvKernel &kernel) {
  kernel.skipped = skipped;
  kernel.maxSkipped = kernel.output.isStaged() ? 0 : llvm::mod(-line, pixels);
  // A 1x1 convolution may see all its pixels as one row.
  bool isFlat = kernel.knownColumns.outputs != line;
  kernel.setRow(isFlat ? builder.integer(0) : lineIndex);
  return isFlat ? firstRow : column;
}

void RowsBuilder::emitConvolution(ConvOp conv, const Buffer &output) {
  emitPhase([&] {
    ConvKernel kernel(builder, conv, plan, output, pixels);
    Number first = place(kernel);
    int64_t share =
        kernel.lanes *
        (conv.getKind() == ConvKind::Depthwise ? 1 : kernel.vectors);
    builder.loopInTurns(
        item, width, kernel.knownChannels, share, [&](Number channel) {
          finishTile(kernel, sumTile(kernel, first, channel), first, channel);
        });
  });
}

/// The two convolutions take turns, and the second keeps its sums meanwhile.
void RowsBuilder::emitChunks(const Buffer &output) {
  auto depthwise = cast<ConvOp>(*group.layers.front());
  int64_t chunk = group.getColumns(depthwise) / chunks;
  int64_t size = llvm::alignTo(pixels * chunk, kMaxLanes) + kMaxLanes;
  Buffer staged{allocate(depthwise.getType(), size), firstRow * chunk, size,
                chunk};
  builder.stage(depthwise, staged);
  ConvKernel second(builder, cast<ConvOp>(*group.layers.back()), plan, output,
                    pixels);
  Number at = place(second), channel = item * (second.lanes * second.vectors);
  Numbers sums = builder.loop(
      0, chunks, 1, second.startSums(at, channel),
      [&](Number part, Numbers sums) {
        emitPhase([&] {
          Buffer moved = staged;
          moved.origin = staged.origin + part * chunk;
          ConvKernel first(builder, depthwise, plan, moved, pixels);
          Number own = place(first);
          builder.loopInTurns(
              item, width, chunk, first.lanes, [&](Number within) {
                Number next = part * chunk + within;
                finishTile(first, sumTile(first, own, next), own, next);
              });
        });
        BarrierOp::create(builder);
        std::tie(second.parts, second.part, second.earlier) =
            std::tuple(chunks, part, sums);
        auto add = [&] { return sumRawTile(second, at, channel); };
        sums = tiles % slots ? builder.when(tile < tiles, sums, add) : add();
        BarrierOp::create(builder);
        return sums;
      });
  emitPhase([&] { finishTile(second, widenSums(second, sums), at, channel); });
}

void RowsBuilder::emitMap(Layer map, const Buffer &output) {
  int64_t lanes = std::min<int64_t>(map.getTileAttr().getLanes(),
                                    llvm::PowerOf2Ceil(group.getColumns(map)));
  emitPhase([&] {
    builder.loop(0, pixels, 1, [&](Number pixel) {
      builder.loopInTurns(item, width, group.getColumns(map), lanes,
                          [&](Number at) {
                            emitBodyAndStore(builder, map, output,
                                             {{firstRow + pixel, at}, 1, lanes},
                                             {}, isOwn(output, pixel));
                          });
    });
  });
}

void RowsBuilder::emitSplitReduction(ReduceOp reduce, const Buffer &output) {
  Value parts =
      allocate(reduce.getBody().getArgument(0).getType(), pixels * width);
  auto getPoint = [&](Number pixel) {
    return Point{{firstRow + pixel, builder.integer(0)}, 1};
  };
  emitPhase([&] {
    builder.loop(0, pixels, 1, [&](Number pixel) {
      builder.store(
          emitReduction(builder, reduce, getPoint(pixel), item, width), parts,
          pixel * width + item);
    });
  });
  BarrierOp::create(builder);
  emitPhase([&] {
    builder.loopInTurns(item, width, pixels, 1, [&](Number pixel) {
      int64_t lanes = width % 4 ? 1 : 4;
      Value own = builder.advance(parts, pixel * width);
      Number sum = builder.load(own, 0, lanes);
      for (int64_t part = lanes; part < width; part += lanes)
        sum = combine(reduce.getKind(), sum, builder.load(own, part, lanes));
      emitBodyAndStore(builder, reduce, output, getPoint(pixel),
                       builder.combineLanes(reduce.getKind(), sum),
                       isOwn(output, pixel));
    });
  });
}

void RowsBuilder::emitSubGroupSum(ReduceOp reduce, const Buffer &output) {
  Type type = reduce.getBody().getArgument(0).getType(),
       index = builder.getI32Type();
  Value parts = allocate(type, pixels * width);
  auto getPoint = [&](Number pixel) {
    return Point{{firstRow + pixel, builder.integer(0)}, 1};
  };
  Number own(builder, SubGroupIdOp::create(builder, index)),
      count(builder, SubGroupCountOp::create(builder, index)),
      lane(builder, SubGroupLaneOp::create(builder, index));
  builder.loop(0, pixels, 1, [&](Number pixel) {
    Number sum(builder, SubGroupSumOp::create(builder, type,
                                              emitReduction(builder, reduce,
                                                            getPoint(pixel),
                                                            item, width)));
    builder.when(isEqual(lane, 0),
                 [&] { builder.store(sum, parts, pixel * width + own); });
  });
  BarrierOp::create(builder);
  builder.loopInTurns(item, width, pixels, 1, [&](Number pixel) {
    Numbers sum = builder.loop(
        0, count, 1, {getConstant(builder, type, 0)},
        [&](Number part, const Numbers &sum) -> Numbers {
          return {sum.front() + builder.load(parts, pixel * width + part)};
        });
    emitBodyAndStore(builder, reduce, output, getPoint(pixel), sum.front(),
                     isOwn(output, pixel));
  });
}

Kernel RowsBuilder::build() {
  Layer last = group.layers.back();
  Buffer result{builder.getOutput(last.getOutput().getType())};
  if (chunks > 1)
    emitChunks(result);
  for (Layer layer : chunks > 1 ? ArrayRef<Layer>() : group.layers) {
    Buffer output = result;
    if (layer != last) {
      int64_t size = group.getTileElements(layer);
      output = {allocate(layer.getOutput().getType(), size),
                firstRow * group.getColumns(layer), size};
    }
    if (auto conv = dyn_cast<ConvOp>(*layer))
      emitConvolution(conv, output);
    else if (usesSubGroups(layer))
      emitSubGroupSum(cast<ReduceOp>(layer), output);
    else if (auto reduce = dyn_cast<ReduceOp>(*layer))
      emitSplitReduction(reduce, output);
    else
      emitMap(layer, output);
    if (layer != last) {
      builder.stage(layer.getOutput(), output);
      BarrierOp::create(builder);
    }
  }
  return builder.finish({width, tiles, 1}, {width, slots, 1});
}

Kernel clgpu::generateRows(const RowGroup &group, PlanAttr plan) {
  return RowsBuilder(group, plan).build();
}
