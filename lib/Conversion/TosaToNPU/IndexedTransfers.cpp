//===- IndexedTransfers.cpp - Converts gather and scatter -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Values are a map whose rows are the batches, and whose pixels the indices
// name. What exceeds a map is cut into parts on each axis.
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"
#include "Patterns.h"
#include "carina/Dialect/Tosa/Ranges.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The stored elements of a TOSA tensor of rank 3, as a map.
static Shape getStoredMap(Value tensor) {
  ArrayRef<int64_t> shape = getShape(tensor);
  return {shape[0], shape[1],
          shape[2] * (getElementBits(tensor) == 64 ? 2 : 1)};
}

namespace {
/// Reads the operands within some batches and channels.
class Slab {
public:
  Slab(MapBuilder &builder, Value indices, Span batches, Span channels)
      : builder(builder), indices(indices), batches(batches),
        channels(channels) {}

  Value getPixels(Value tensor, Span pixels) const {
    return ExtractOp::createOrReshape(builder.builder, builder.loc,
                                      getStored(builder.builder, tensor),
                                      locate(getStoredMap(tensor), pixels));
  }
  void place(Assembler &result, Shape whole, Span pixels, Value map) const {
    Access access = locate(whole, pixels);
    result.place(map, access.offset, access.rowStride, access.columnStride);
  }

  /// Some indices of each batch as the channels of a pixel, less `first`.
  Value getIndices(Span list, int64_t first) const;
  /// What the DMA does with an index beyond `pixels` is not known, and a
  /// scatter must not reach other memory. So indices that may be are clamped.
  Value getClampedIndices(Span list, Span pixels) const;

  MapBuilder &builder;

private:
  Access locate(Shape whole, Span pixels) const {
    Access access = Access::getDense(
        whole, (batches.begin * whole.width + pixels.begin) * whole.depth +
                   channels.begin);
    access.shape = {batches.size(), pixels.size(), channels.size()};
    return access;
  }

  Value indices;
  Span batches, channels;
};
} // namespace

Value Slab::getIndices(Span list, int64_t first) const {
  int64_t count = getShape(indices)[1];
  Value map = ExtractOp::createOrReshape(builder.builder, builder.loc, indices,
                                         {{batches.size(), 1, list.size()},
                                          batches.begin * count + list.begin,
                                          count,
                                          count});
  return first ? builder.subtract(map, builder.constant(int32_t(first))) : map;
}

Value Slab::getClampedIndices(Span list, Span pixels) const {
  Value map = getIndices(list, pixels.begin);
  Range range = getRange(indices);
  if (range.min < pixels.begin)
    map = builder.binary(KernelKind::Max, map, builder.constant(0));
  if (range.max >= pixels.end)
    map = builder.binary(KernelKind::Min, map,
                         builder.constant(int32_t(pixels.size() - 1)));
  return map;
}

/// `fill` places the pieces of one slab, which takes so many `transfers`.
static LogicalResult
replaceBySlabs(PatternRewriter &rewriter, Operation *op, int64_t transfers,
               function_ref<void(const Slab &, Assembler &)> fill) {
  Value result = op->getResult(0), indices = op->getOperand(1);
  if (failed(checkBits(rewriter, op, result, {1, 8, 16, 32, 64})) ||
      failed(checkBits(rewriter, op, indices, 32)))
    return failure();
  Shape whole = getStoredMap(result);
  SmallVector<Span> batches = splitEvenly(
                        whole.height,
                        getAccelerator(rewriter).limits.transferRows.most),
                    channels = splitEvenly(whole.depth, kMaxMapExtent);
  MapBuilder builder(rewriter, op->getLoc());
  Assembler assembler(rewriter, op->getLoc(), getStoredType(result.getType()));
  if (assembler.reserve(std::ssize(batches) * std::ssize(channels) * transfers))
    for (Span some : batches)
      for (Span run : channels)
        fill(Slab(builder, indices, some, run), assembler);
  return replaceWithAssembly(rewriter, op, assembler);
}

//===----------------------------------------------------------------------===//
// Gather
//===----------------------------------------------------------------------===//

/// Each part of the values overrules those before it where it is reached.
static Value gather(const Slab &slab, Value values, ArrayRef<Span> parts,
                    Span list) {
  MapBuilder &builder = slab.builder;
  Value result;
  for (Span part : parts) {
    Value pixels = slab.getPixels(values, part);
    Shape shape = getMapShape(pixels);
    shape.width = list.size();
    Value picked =
        GatherOp::create(builder.builder, builder.loc,
                         getMapType(shape, getElementTypeOrSelf(pixels)),
                         pixels, slab.getClampedIndices(list, part));
    if (result) {
      Value indices =
          toMap(builder.builder, builder.loc, slab.getIndices(list, 0),
                {shape.height, shape.width, 1});
      Value isReached = builder.binary(KernelKind::GreaterEqual, indices,
                                       builder.constant(int32_t(part.begin)));
      picked = builder.select(builder.narrow(isReached, getElementBits(picked)),
                              picked, result);
    }
    result = picked;
  }
  return result;
}

static LogicalResult convertGather(tosa::GatherOp op,
                                   PatternRewriter &rewriter) {
  Shape output = getStoredMap(op);
  SmallVector<Span> parts =
                        splitEvenly(getShape(op.getValues())[1], kMaxMapExtent),
                    lists = splitEvenly(
                        output.width,
                        getAccelerator(rewriter).limits.transferRows.most);
  return replaceBySlabs(rewriter, op, std::ssize(parts) * std::ssize(lists),
                        [&](const Slab &slab, Assembler &result) {
                          for (Span list : lists)
                            slab.place(
                                result, output, list,
                                gather(slab, op.getValues(), parts, list));
                        });
}

//===----------------------------------------------------------------------===//
// Scatter
//===----------------------------------------------------------------------===//

/// The last of `maps` holds the updates, and the others the old pixels.
static Value scatter(MapBuilder &builder, ArrayRef<Value> maps, Value indices) {
  Type element = getElementTypeOrSelf(maps.front());
  Shape shape = getMapShape(maps.front());
  shape.width = llvm::sum_of(
      llvm::map_range(maps, [](Value map) { return getMapShape(map).width; }));
  Assembler joined(builder.builder, builder.loc, getMapType(shape, element));
  int64_t column = 0;
  for (Value map : maps) {
    joined.insert(map, {0, column, 0});
    column += getMapShape(map).width;
  }
  shape.width -= getMapShape(maps.back()).width;
  return ScatterOp::create(builder.builder, builder.loc,
                           getMapType(shape, element), joined.finish(),
                           indices);
}

/// An update that is meant for another part goes to a spare pixel of its own.
static Value scatterIntoPart(const Slab &slab, Value old, Span part,
                             Value updates, Span list) {
  MapBuilder &builder = slab.builder;
  Value indices = slab.getIndices(list, part.begin);
  Value isAfterStart =
      builder.binary(KernelKind::GreaterEqual, indices, builder.constant(0));
  Value isInside = builder.binary(
      KernelKind::And, isAfterStart,
      builder.binary(KernelKind::Greater,
                     builder.constant(int32_t(part.size())), indices));
  auto spare = llvm::to_vector_of<int32_t>(
      llvm::seq(part.size(), part.size() + list.size()));
  indices = builder.select(isInside, indices,
                           builder.constant({1, 1, list.size()}, spare));
  Value fresh = slab.getPixels(updates, list);
  Value longer = scatter(builder, {old, fresh, fresh}, indices);
  Access kept = Access::getDense(getMapShape(longer));
  kept.shape.width = part.size();
  return ExtractOp::createOrReshape(builder.builder, builder.loc, longer, kept);
}

static LogicalResult convertScatter(tosa::ScatterOp op,
                                    PatternRewriter &rewriter) {
  Shape output = getStoredMap(op);
  int64_t count = getShape(op.getInput())[1];
  bool fits = output.width + count <= kMaxMapExtent;
  SmallVector<Span> parts =
                        splitEvenly(output.width, fits ? 0 : kMaxMapExtent / 2),
                    lists = splitEvenly(count, fits ? 0 : kMaxMapExtent / 5);
  return replaceBySlabs(
      rewriter, op, std::ssize(parts) * std::ssize(lists),
      [&](const Slab &slab, Assembler &result) {
        for (Span part : parts) {
          Value map = slab.getPixels(op.getValuesIn(), part);
          for (Span list : lists)
            map = fits ? scatter(slab.builder,
                                 {map, slab.getPixels(op.getInput(), list)},
                                 slab.getClampedIndices(list, part))
                       : scatterIntoPart(slab, map, part, op.getInput(), list);
          slab.place(result, output, part, map);
        }
      });
}

void npu::populateIndexedPatterns(RewritePatternSet &patterns,
                                  const Accelerator &hardware) {
  // A short list of constants is a table, which can join a cascade.
  if (hardware.findOperation(KernelKind::Gather))
    patterns.add(convertGather, /*benefit=*/0);
  if (hardware.findOperation(KernelKind::Scatter))
    patterns.add(convertScatter);
}
