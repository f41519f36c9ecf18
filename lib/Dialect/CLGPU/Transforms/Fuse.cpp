//===- Fuse.cpp - clgpu-fuse ----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

#include "llvm/ADT/SetVector.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_FUSEPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

/// Bodies stop growing here, which bounds the time that a kernel takes to
/// build.
static constexpr size_t kMaxOperations = 96;

/// Inlining puts a read's coordinates into those of a body, so their sizes
/// multiply. A chain of transposes and reshapes would grow exponentially.
static constexpr int64_t kMaxIndexSize = 32;

/// One more than the quotients and remainders in a read or index.
static int64_t getIndexSize(AffineMap coordinates) {
  int64_t size = 1;
  coordinates.walkExprs([&](AffineExpr expr) {
    size += expr.getKind() == AffineExprKind::FloorDiv ||
            expr.getKind() == AffineExprKind::Mod;
  });
  return size;
}

static int64_t getIndexSize(Region &region) {
  int64_t size = 1;
  for (ReadOp read : region.getOps<ReadOp>())
    size = std::max(size, getIndexSize(read.getCoordinates()));
  for (IndexOp index : region.getOps<IndexOp>())
    size = std::max(size, getIndexSize(index.getCoordinates()));
  return size;
}

static size_t countOperations(Region &region) {
  return region.front().getOperations().size();
}

/// Profiles name the layer's own operator first, then what it has taken in.
static void addOrigin(Operation *layer, Operation *taken) {
  layer->setLoc(
      FusedLoc::get(layer->getContext(), {layer->getLoc(), taken->getLoc()}));
}

/// Erases a layer that only views use.
static void eraseWithViews(Operation *op) {
  for (Operation *view : llvm::to_vector(op->getUsers()))
    eraseWithViews(view);
  op->erase();
}

/// How far beyond its own element `read` reads, if always equally far.
static std::optional<int64_t> getDistance(ReadOp read) {
  IndexSpace space = getIndexSpace(*read->getParentRegion());
  LinearForm distance = space.getForm(getPosition(read) - space.getPosition());
  if (read.getOffset() || !distance.terms.empty())
    return std::nullopt;
  return distance.constant;
}

/// Replaces a map that only moves elements by a view or a constant.
static bool foldMovement(MapOp map) {
  ReadOp read = getOnlyRead(map);
  if (!read)
    return false;
  Value source = getSource(read.getTensor()).tensor;
  int64_t spare =
      getTensorType(source).getNumElements() - map.getType().getNumElements();
  std::optional<int64_t> start = getDistance(read);
  Value result;
  if (start && *start >= 0 && *start <= spare &&
      getStorageType(source.getType()) == getStorageType(map.getType()))
    result = source;
  else if (start = 0; spare >= 0)
    result = foldToConstant(map);
  if (!result)
    return false;
  LayerBuilder builder(map);
  map.replaceAllUsesWith(
      ViewOp::create(builder, map.getType(), result, *start).getOutput());
  map.erase();
  return true;
}

//===----------------------------------------------------------------------===//
// A map after a convolution or reduction
//===----------------------------------------------------------------------===//

/// The map that alone reads `layer`, each element for its own.
static MapOp getFollower(Layer layer) {
  MapOp follower;
  for (OpOperand *use : getUses(layer.getOutput())) {
    auto read = dyn_cast<ReadOp>(use->getOwner());
    auto map = read ? dyn_cast<MapOp>(read->getParentOp()) : nullptr;
    if (!map || (follower && map != follower) || getDistance(read) != 0 ||
        map.getType().getNumElements() !=
            layer.getOutput().getType().getNumElements())
      return nullptr;
    follower = map;
  }
  return follower;
}

/// Rounding to `f16` happens only on the way to memory, so a cast there and on
/// to another type must pass through it.
static bool mayPassInRegisters(Layer producer, Layer consumer) {
  return !producer.getOutput().getType().getElementType().isF16() ||
         consumer.getOutput().getType().getElementType().isF16();
}

static bool absorbFollower(Layer layer, bool mayWiden) {
  MapOp map = getFollower(layer);
  TypedValue<RankedTensorType> output = layer.getOutput();
  if (!map || !mayPassInRegisters(layer, map) ||
      countOperations(layer.getBody()) + countOperations(map.getBody()) >
          kMaxOperations ||
      (!mayWiden &&
       getStorageBytes(map.getType()) > getStorageBytes(output.getType())))
    return false;

  addOrigin(layer, map);
  layer->moveBefore(map);
  Operation *yield = layer.getBody().front().getTerminator();
  IndexSpace space = getIndexSpace(layer.getBody());
  yield->setOperand(
      0, LayerBuilder(yield).inlineRegion(
             map.getBody(),
             space.delinearize(space.getPosition(), Layer(map).getShape()),
             yield->getOperand(0), output));
  map.getBody().dropAllReferences();
  for (Operation *view : llvm::to_vector(output.getUsers()))
    eraseWithViews(view);
  output.setType(output.getType().clone(map.getType().getElementType()));
  map.replaceAllUsesWith(LayerBuilder(map).view(output, Layer(map).getShape()));
  map.erase();
  return true;
}

//===----------------------------------------------------------------------===//
// A map before any layer's read
//===----------------------------------------------------------------------===//

/// Whether a map only moves or pads, and so costs no more than a read of it.
static bool isCheap(MapOp map) {
  Region &body = map.getBody();
  return llvm::range_size(body.getOps<ReadOp>()) <= 1 &&
         llvm::all_of(body.front(), [](Operation &op) {
           return isa<ReadOp, IndexOp, YieldOp, arith::AndIOp, arith::CmpIOp,
                      arith::ConstantOp, arith::SelectOp>(op);
         });
}

static bool shouldInline(MapOp producer, ReadOp read) {
  Region &region = *read->getParentRegion();
  if (read.getOffset() ||
      !mayPassInRegisters(producer, cast<Layer>(region.getParentOp())) ||
      countOperations(region) + countOperations(producer.getBody()) >
          kMaxOperations ||
      getIndexSize(read.getCoordinates()) * getIndexSize(producer.getBody()) >
          kMaxIndexSize)
    return false;
  if (isCheap(producer))
    return true;

  DenseSet<AffineExpr> positions;
  for (OpOperand *use : getUses(producer)) {
    auto other = dyn_cast<ReadOp>(use->getOwner());
    if (!other || other.getOffset() || other->getParentRegion() != &region)
      return false;
    positions.insert(getPosition(other));
  }
  // Computing an element twice is still cheaper than a trip through memory.
  double evaluations = static_cast<double>(positions.size());
  for (int64_t extent : getExtents(region))
    evaluations *= static_cast<double>(extent);
  return evaluations <=
         2 * static_cast<double>(producer.getType().getNumElements());
}

/// Inlines one map that `consumer` reads, if there is one worth it.
static bool inlineProducer(Layer consumer) {
  // The latest first, as it may be what else uses an earlier one.
  MapOp latest;
  ReadOp chosen;
  consumer->walk([&](ReadOp read) {
    auto map = getSource(read.getTensor()).tensor.getDefiningOp<MapOp>();
    if (map && (!latest || latest->isBeforeInBlock(map)) &&
        shouldInline(map, read))
      std::tie(latest, chosen) = std::pair(map, read);
  });
  if (!latest)
    return false;

  Coordinates coordinates(chosen.getCoordinates().getResults());
  if (chosen.getTensor() != latest.getOutput())
    coordinates =
        getIndexSpace(*chosen->getParentRegion())
            .delinearize(getPosition(chosen), Layer(latest).getShape());
  chosen.replaceAllUsesWith(
      Value(LayerBuilder(chosen).inlineRegion(latest.getBody(), coordinates)));
  addOrigin(consumer, latest);
  cleanUp(consumer);
  if (getUses(latest).empty())
    eraseWithViews(latest);
  return true;
}

/// Turns a concatenation that would need a copy into a choice between reads, if
/// only one region reads it and so can take that in.
static void chooseByIndex(ConcatOp concat) {
  // Every piece is read for every element.
  constexpr size_t kMaxPieces = 4;
  SmallVector<OpOperand *> uses = getUses(concat);
  auto read =
      uses.size() == 1 ? dyn_cast<ReadOp>(uses[0]->getOwner()) : nullptr;
  if (!read || read.getOffset() || concat.getPieces().size() > kMaxPieces ||
      llvm::all_of(concat.getPieces(), isWrittenInPlace))
    return;
  LayerBuilder builder(concat);
  int64_t axis = concat.getAxis();
  concat.replaceAllUsesWith(builder.map(concat.getType(), [&](Coordinates at) {
    Number result;
    for (Value piece : concat.getPieces()) {
      Number value = builder.read(piece, at);
      result = Value(result)
                   ? select(builder.index(at[axis]) < 0, result, value)
                   : value;
      at[axis] = at[axis] - getTensorType(piece).getDimSize(axis);
    }
    return result;
  }));
  concat.erase();
}

static void inlineMaps(Block &block) {
  // From the end, so that a map goes straight to where it finally belongs.
  for (Operation *op = &block.back(); op; op = op->getPrevNode())
    if (auto layer = dyn_cast<Layer>(op))
      while (inlineProducer(layer))
        continue;
}

static void absorbMaps(Block &block, bool mayWiden) {
  for (Layer layer : llvm::to_vector(llvm::make_filter_range(
           block.getOps<Layer>(), [](Layer op) { return !isa<MapOp>(op); })))
    while (absorbFollower(layer, mayWiden))
      continue;
}

static void foldMovements(Block &block) {
  for (MapOp map : llvm::make_early_inc_range(block.getOps<MapOp>()))
    foldMovement(map);
}

namespace {
struct FusePass : carina::clgpu::impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Layers)))
      return signalPassFailure();
    for (Block &block : getOperation()) {
      foldMovements(block);
      for (ConcatOp concat :
           llvm::make_early_inc_range(block.getOps<ConcatOp>()))
        chooseByIndex(concat);
      // A widening map first gets the chance to join what reads it, so that
      // the tensor between them is the narrow one.
      absorbMaps(block, /*mayWiden=*/false);
      inlineMaps(block);
      absorbMaps(block, /*mayWiden=*/true);
      inlineMaps(block);
      foldMovements(block);
    }
    cleanUp(getOperation());
  }
};
} // namespace
