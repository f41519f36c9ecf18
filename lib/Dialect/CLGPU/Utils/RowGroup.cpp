//===- RowGroup.cpp - Layers that share a kernel --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/RowGroup.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

/// More work-items would not fit a group on every GPU with local memory.
static constexpr int64_t kMaxWidth = 128;

SmallVector<Layer> clgpu::getProducers(Layer layer) {
  llvm::SmallSetVector<Operation *, 4> found;
  layer->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (auto producer = getSource(operand).tensor.getDefiningOp<Layer>())
        found.insert(producer);
  });
  auto producers = llvm::map_to_vector(found, llvm::CastTo<Layer>);
  llvm::sort(producers,
             [](Layer lhs, Layer rhs) { return rhs->isBeforeInBlock(lhs); });
  return producers;
}

bool clgpu::isPointwise(ConvOp conv) {
  ConvGeometry geometry = ConvGeometry::get(conv), plain;
  return (geometry.kind == ConvKind::Standard ||
          geometry.kind == ConvKind::Matmul) &&
         conv.getWindow() == std::array<int64_t, 2>{1, 1} &&
         geometry.strides == plain.strides &&
         geometry.padding == plain.padding &&
         conv.getInput().getType().getShape().drop_back() ==
             conv.getType().getShape().drop_back();
}

bool RowGroup::suits(Layer layer) const {
  ArrayRef<int64_t> shape = layer.getShape();
  TileAttr tile = layer.getTileAttr();
  if (!tile || shape.empty() || llvm::product_of(shape) % rows)
    return false;
  int64_t columns = getColumns(layer);
  if (auto conv = dyn_cast<ConvOp>(*layer)) {
    int64_t line = getLine();
    return conv.getKind() != ConvKind::Transposed && shape.back() == columns &&
           (line == rows || shape[2] == rows || shape[2] == line);
  }
  // A piece of a concatenation depends on its last axis.
  if (getPlacement(layer) && shape.back() != columns)
    return false;
  if (isa<ReduceOp>(layer))
    return columns == 1 && tile.getAcrossTerms();
  return !cast<MapOp>(layer).getBlock() &&
         (columns == 1 || shape.size() == 1 || shape.back() == columns);
}

static bool readsOwnRow(ReadOp read, int64_t rows, int64_t length) {
  auto layer = cast<Layer>(read->getParentOp());
  ArrayRef<int64_t> shape = layer.getShape();
  SmallVector<int64_t> extents{rows, llvm::product_of(shape) / rows};
  llvm::append_range(
      extents,
      llvm::drop_begin(getExtents(*read->getParentRegion()), shape.size()));
  IndexSpace space(read.getContext(), extents);
  Coordinates own = space.getCoordinates();
  Coordinates old = space.delinearize(own[0] * extents[1] + own[1], shape);
  llvm::append_range(old, llvm::drop_begin(own, 2));
  AffineExpr column = getPosition(read).replaceDims(old) - own[0] * length;
  return !read.getOffset() &&
         space.getBounds(space.simplify(column)).isWithin(length);
}

bool RowGroup::canStage(Layer layer) const {
  return suits(layer) &&
         llvm::all_of(getUses(layer.getOutput()), [&](OpOperand *use) {
           Operation *user = use->getOwner();
           auto read = dyn_cast<ReadOp>(user);
           if (!llvm::is_contained(
                   layers, dyn_cast<Layer>(read ? read->getParentOp() : user)))
             return false;
           if (read)
             return readsOwnRow(read, rows, getColumns(layer));
           auto conv = cast<ConvOp>(user);
           return use == &conv.getInputMutable() && isPointwise(conv) &&
                  isWholeResult(use->get());
         });
}

void RowGroup::add(Layer layer) {
  layers.insert(
      llvm::find_if(layers,
                    [&](Layer other) { return layer->isBeforeInBlock(other); }),
      layer);
}

int64_t RowGroup::getLine() const {
  int64_t line = rows;
  for (Layer layer : layers)
    if (isa<ConvOp>(layer))
      line = std::min(line, layer.getShape()[2]);
  return line;
}

int64_t RowGroup::getPixels() const {
  for (Layer layer : llvm::reverse(layers))
    if (isa<ConvOp>(layer))
      return std::min(layer.getTileAttr().getPixels(), getLine());
  return 1;
}

int64_t RowGroup::getWidth() const {
  if (Layer last = layers.back(); isa<ConvOp>(last)) {
    TileAttr tile = last.getTileAttr();
    return shareEvenly(
        llvm::divideCeilSigned(getColumns(last),
                               tile.getLanes() * tile.getVectors()),
        kMaxWidth);
  }
  int64_t width = 1;
  for (Layer layer : layers)
    width = std::max(width, layer.getTileAttr().getSplit());
  return width;
}

int64_t RowGroup::getTileElements(Layer layer) const {
  // The margin also keeps the tiles' rows out of each other's banks.
  return (llvm::divideCeilSigned(getPixels() * getColumns(layer), kMaxLanes) +
          1) *
         kMaxLanes;
}

int64_t RowGroup::getChunks(const GPUDescription &gpu) const {
  auto first = dyn_cast<ConvOp>(*layers.front()),
       last = dyn_cast<ConvOp>(*layers.back());
  int64_t width = getWidth(), pixels = getPixels();
  int64_t limit = gpu.itemLocalBytes * width;
  if (!limit || layers.size() != 2 || !first || !last ||
      first.getKind() != ConvKind::Depthwise || getUses(first).size() != 1 ||
      getSource(last.getInput()).tensor != first.getOutput() ||
      // A work-item keeps the sums of only one tile.
      width * last.getTileAttr().getLanes() * last.getTileAttr().getVectors() <
          getColumns(last))
    return 1;
  // A chunk has whole loads and words of the second convolution.
  int64_t channels = getColumns(first), lanes = first.getTileAttr().getLanes();
  int64_t best = 1, fewestTurns = INT64_MAX;
  for (int64_t count = 1; count <= channels; ++count) {
    int64_t chunk = channels / count,
            turns = count * llvm::divideCeilSigned(chunk, lanes * width);
    if (channels % count == 0 && chunk % std::max<int64_t>(lanes, 8) == 0 &&
        pixels * chunk * getStorageBytes(first.getType()) <= limit &&
        turns < fewestTurns)
      std::tie(best, fewestTurns) = std::pair(count, turns);
  }
  return best;
}

int64_t RowGroup::getTileBytes(const GPUDescription &gpu) const {
  int64_t bytes = 0;
  for (Layer layer : layers) {
    if (layer != layers.back())
      bytes +=
          getTileElements(layer) * getStorageBytes(layer.getOutput().getType());
    if (isa<ReduceOp>(layer))
      bytes += getPixels() * getWidth() *
               getStorageBytes(layer.getBody().getArgument(0).getType());
  }
  return bytes / getChunks(gpu);
}

FailureOr<RowGroup> RowGroup::get(Layer last) {
  RowGroup group{llvm::product_of(last.getShape().drop_back()), {last}};
  // A layer is visited after all its users in the group.
  for (size_t left = 1; left > 0;) {
    Layer layer = group.layers[--left];
    if (!(layer == last ? group.suits(layer) : group.canStage(layer)) ||
        (!isa<ConvOp>(layer) &&
         layer.getShape() !=
             ArrayRef<int64_t>{group.rows, group.getColumns(layer)}))
      return layer.emitError("the layer cannot be computed row by row in one "
                             "kernel with its users (see clgpu-stage-layers)");
    for (Layer producer : getProducers(layer)) {
      if (!isStaged(producer) || llvm::is_contained(group.layers, producer))
        continue;
      if (!group.suits(producer))
        return producer.emitError(
            "the layer has other rows than its users (see clgpu-stage-layers)");
      group.add(producer);
      ++left;
    }
  }
  return group;
}
