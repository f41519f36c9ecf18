//===- Layers.cpp - Questions about layers, and edits ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/Layers.h"

#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace carina;
using namespace carina::clgpu;

IndexSpace clgpu::getIndexSpace(Region &region) {
  return {region.getContext(), getExtents(region)};
}

Source clgpu::getSource(Value tensor) {
  Source source{tensor};
  while (auto view = source.tensor.getDefiningOp<ViewOp>())
    source = {view.getSource(), source.start + view.getStart()};
  return source;
}

ElementsAttr clgpu::getConstantSource(Value tensor) {
  ElementsAttr elements;
  if (matchPattern(getSource(tensor).tensor, m_Constant(&elements)) &&
      hasData(elements))
    return elements;
  return nullptr;
}

AffineExpr clgpu::getPosition(ReadOp read) {
  return getIndexSpace(*read->getParentRegion())
             .linearize(read.getCoordinates().getResults(),
                        read.getTensor().getType().getShape()) +
         getSource(read.getTensor()).start;
}

SmallVector<OpOperand *> clgpu::getUses(Value tensor) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : tensor.getUses()) {
    if (auto view = dyn_cast<ViewOp>(use.getOwner()))
      llvm::append_range(uses, getUses(view));
    else
      uses.push_back(&use);
  }
  return uses;
}

ReadOp clgpu::getOnlyRead(MapOp map) {
  auto read =
      map.getBody().front().back().getOperand(0).getDefiningOp<ReadOp>();
  return read && !read.getOffset() ? read : nullptr;
}

/// The elements of a piece that follow each other in a concatenation.
static int64_t getRun(Value tensor, int64_t axis) {
  return llvm::product_of(getTensorType(tensor).getShape().drop_front(axis));
}

Placement clgpu::getPlacement(OpOperand &piece) {
  auto concat = cast<ConcatOp>(piece.getOwner());
  int64_t axis = concat.getAxis();
  Placement placement{concat, 0, getRun(piece.get(), axis),
                      getRun(concat, axis)};
  for (Value earlier : concat.getPieces().take_front(piece.getOperandNumber()))
    placement.start += getRun(earlier, axis);
  return placement;
}

/// The piece of a concatenation that `layer` can write in place, or null.
static OpOperand *findPiece(Layer layer) {
  SmallVector<OpOperand *> uses = getUses(layer.getOutput());
  auto concat =
      uses.size() == 1 ? dyn_cast<ConcatOp>(uses.front()->getOwner()) : nullptr;
  if (!concat || getTensorType(uses.front()->get()).getNumElements() !=
                     layer.getOutput().getType().getNumElements())
    return nullptr;
  // A vector must not straddle two runs.
  if (!layer.getShape().empty() &&
      getRun(uses.front()->get(), concat.getAxis()) % layer.getShape().back())
    return nullptr;
  return uses.front();
}

std::optional<Placement> clgpu::getPlacement(Layer layer) {
  OpOperand *piece = findPiece(layer);
  return piece ? std::optional(getPlacement(*piece)) : std::nullopt;
}

bool clgpu::isWrittenInPlace(Value piece) {
  auto layer = getSource(piece).tensor.getDefiningOp<Layer>();
  return layer && findPiece(layer);
}

bool clgpu::isWholeResult(Value tensor) {
  Value source = getSource(tensor).tensor;
  return isa_and_present<Layer, ConcatOp>(source.getDefiningOp()) &&
         getTensorType(source).getNumElements() ==
             getTensorType(tensor).getNumElements();
}

bool clgpu::storesBareSums(ConvOp conv) {
  Value sum = conv.getBody().getArgument(0);
  return conv.getBody().front().back().getOperand(0) == sum &&
         conv.getType().getElementType() == sum.getType() && !findPiece(conv);
}

bool clgpu::canMultiplyHalves(ConvOp conv) {
  RankedTensorType input = conv.getInput().getType();
  return conv.getKind() != ConvKind::Depthwise &&
         input.getElementType().isF16() && input.getDimSize(3) % 4 == 0 &&
         conv.getWeights().getType().getElementType().isF16();
}

bool clgpu::canSumHalves(ConvOp conv) {
  return llvm::all_of(
      ArrayRef<Value>{conv.getInput(), conv.getWeights(), conv.getOutput()},
      [](Value tensor) {
        return getTensorType(tensor).getElementType().isF16();
      });
}

/// Whether all results of a row visit the same taps and all input channels.
static bool isDense(ConvOp conv) {
  return conv.getKind() == ConvKind::Standard ||
         conv.getKind() == ConvKind::Matmul;
}

bool clgpu::canMultiplyMatrices(ConvOp conv) {
  RankedTensorType input = conv.getInput().getType();
  int64_t run = std::max<int64_t>(conv.getWordChannels(), 4);
  return isDense(conv) &&
         (input.getElementType().isF32() || canUseDotProducts(conv)) &&
         input.getDimSize(3) % (MatrixProductOp::kSide * run) == 0 &&
         std::min(countColumns(conv), conv.getType().getDimSize(3)) >= 12;
}

bool clgpu::canTileProducts(ConvOp conv) {
  return isDense(conv) && conv.getSumType().isF32() && !conv.getWeightBits() &&
         conv.getInput().getType().getDimSize(3) % kChunkChannels == 0 &&
         std::min(countColumns(conv), conv.getType().getDimSize(3)) >= 28;
}

bool clgpu::canUseSubGroups(ReduceOp reduce) {
  constexpr int64_t kMinTerms = 512;
  Type type = reduce.getBody().getArgument(0).getType();
  return (reduce.getKind() == arith::AtomicRMWKind::addf ||
          (reduce.getKind() == arith::AtomicRMWKind::addi &&
           type.isInteger(32))) &&
         reduce.getExtents().back() >= kMinTerms;
}

bool clgpu::canUseDotProducts(ConvOp conv) {
  // With more terms, a sum and what is subtracted from it might saturate.
  constexpr int64_t kMaxTerms = 16384;
  // A tile's span of the input is also that of its row of zero points.
  constexpr int64_t kMaxStep = 8;
  RankedTensorType input = conv.getInput().getType();
  int64_t depth = input.getDimSize(3),
          taps = llvm::product_of(conv.getWindow());
  if (!input.getElementType().isInteger(8) ||
      !conv.getSumType().isInteger(32) || !conv.isPacked() ||
      !getConstantSource(conv.getWeights()) ||
      conv.getWeights().getDefiningOp<ViewOp>() ||
      !llvm::isInt<8>(conv.getInputZp()) ||
      !llvm::isInt<8>(conv.getWeightZp()) ||
      std::max(conv.getStrides()[1], conv.getDilations()[1]) > kMaxStep)
    return false;
  if (conv.getKind() != ConvKind::Depthwise)
    return conv.getWeightBits() == 8 && taps * depth <= kMaxTerms;
  return conv.getWeights().getType().getElementType().isInteger(8) &&
         conv.getWeightZp() == 0 && depth % 4 == 0 &&
         getSource(conv.getInput()).start % 4 == 0 && taps <= kMaxTerms &&
         conv.getWindow()[1] <= kMaxStep;
}

int64_t clgpu::countProducts(ConvOp conv) {
  int64_t products =
      conv.getType().getNumElements() * llvm::product_of(conv.getWindow());
  if (conv.getKind() != ConvKind::Depthwise)
    products *= conv.getInput().getType().getDimSize(3);
  if (conv.getKind() == ConvKind::Transposed)
    products /= llvm::product_of(conv.getStrides());
  return products;
}

int64_t clgpu::countColumns(ConvOp conv) {
  bool hasPhases = conv.getKind() == ConvKind::Transposed;
  return llvm::divideCeilSigned(conv.getType().getDimSize(2),
                                hasPhases ? conv.getStrides()[1] : 1);
}

void clgpu::reshapeLayer(Layer layer, ArrayRef<int64_t> shape) {
  RankedTensorType oldType = layer.getOutput().getType();
  if (oldType.getShape() == shape)
    return;
  layer.getOutput().setType(oldType.clone(shape));
  if (auto map = dyn_cast<MapOp>(*layer))
    map.removeBlockAttr();
  LayerBuilder builder(layer);
  for (Region &region : layer->getRegions()) {
    IndexSpace space = getIndexSpace(region);
    Coordinates current = space.getCoordinates();
    Coordinates old = space.delinearize(
        space.linearize(ArrayRef(current).take_front(shape.size()), shape),
        oldType.getShape());
    llvm::append_range(old, llvm::drop_begin(current, shape.size()));
    auto update = [&](AffineMap map) {
      auto results =
          llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
            return space.simplify(expr.replaceDims(old));
          });
      return getCoordinateMap(layer->getContext(), results);
    };
    for (ReadOp read : region.getOps<ReadOp>())
      read.setCoordinates(update(read.getCoordinates()));
    for (IndexOp index : region.getOps<IndexOp>())
      index.setCoordinates(update(index.getCoordinates()));
  }
  builder.setInsertionPointAfter(layer);
  auto view = ViewOp::create(builder, oldType, layer.getOutput());
  layer.getOutput().replaceAllUsesExcept(view, view);
}

void clgpu::cleanUp(Operation *root) {
  // Users come after what they use, so one backward sweep finds everything.
  for (Region &region : root->getRegions())
    for (Block &block : region)
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
        if (isOpTriviallyDead(&op))
          op.erase();
        else if (op.getNumRegions())
          cleanUp(&op);
      }
  if (isa<Layer>(root) || root->hasAttr(kKernelAttrName)) {
    IRRewriter rewriter(root->getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, root);
  }
}
