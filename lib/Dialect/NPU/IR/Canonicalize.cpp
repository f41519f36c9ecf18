//===- Canonicalize.cpp - Simplifies graph operations ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  Value source = getInput();
  if (auto earlier = source.getDefiningOp<ReshapeOp>())
    source = earlier.getInput();
  if (source.getType() == getType())
    return source;
  if (source == getInput())
    return {};
  getInputMutable().assign(source);
  return getResult();
}

OpFoldResult FlipSignOp::fold(FoldAdaptor) {
  auto earlier = getInput().getDefiningOp<FlipSignOp>();
  return earlier ? earlier.getInput() : Value();
}

/// Merges a constant left shift into the rescale that widens the other operand,
/// which an addition can then take in.
LogicalResult ElementwiseOp::canonicalize(ElementwiseOp op,
                                          PatternRewriter &rewriter) {
  bool shifts = op.getKind() == ethosu::KernelKind::Shl;
  auto widening = op.getInputs().front().getDefiningOp<RescaleOp>();
  Value operand = op.getInputs().back();
  if (auto reshape = operand.getDefiningOp<ReshapeOp>())
    operand = reshape.getInput();
  APInt constant;
  if (!shifts || !widening || widening.getType() != op.getType() ||
      getElementBits(widening.getInput()) >= 32 ||
      !matchPattern(operand, m_ConstantInt(&constant)) || constant.uge(31))
    return failure();
  int64_t factor = widening.getWholeFactor().value_or(0)
                   << constant.getZExtValue();
  if (factor == 0 || factor > INT32_MAX)
    return failure();
  rewriter.replaceOpWithNewOp<RescaleOp>(
      op, op.getType(), widening.getInput(), int32_t(factor),
      ArrayRef<int8_t>(int8_t(0)), widening.getRounding(),
      widening.getInputZp(), 0);
  return success();
}

/// The assembly that `value` is, if nothing else reads it.
static AssembleOp getOwnAssembly(Value value) {
  return value.hasOneUse() ? value.getDefiningOp<AssembleOp>() : nullptr;
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  AssembleOp assembly = getOwnAssembly(op.getInput());
  if (!assembly)
    return failure();
  rewriter.replaceOpWithNewOp<AssembleOp>(
      op, op.getType(), assembly.getPieces(), assembly.getAccesses());
  return success();
}

/// Writes the pieces of a piece straight to their final places.
LogicalResult AssembleOp::canonicalize(AssembleOp op,
                                       PatternRewriter &rewriter) {
  SmallVector<Value> pieces;
  SmallVector<Attribute> accesses;
  for (auto [index, piece] : llvm::enumerate(op.getPieces())) {
    size_t before = pieces.size();
    AssembleOp inner = getOwnAssembly(piece);
    for (unsigned part = 0; inner && part < inner.getNumOperands(); ++part) {
      std::optional<Access> access =
          inner.getAccess(part).through(op.getAccess(index));
      if (!access) {
        inner = nullptr;
        break;
      }
      pieces.push_back(inner.getOperand(part));
      accesses.push_back(AccessAttr::get(op.getContext(), *access));
    }
    if (inner)
      continue;
    pieces.resize(before);
    accesses.resize(before);
    pieces.push_back(piece);
    accesses.push_back(op.getAccesses()[index]);
  }
  if (llvm::equal(pieces, op.getPieces()))
    return failure();
  rewriter.replaceOpWithNewOp<AssembleOp>(op, op.getType(), pieces,
                                          rewriter.getArrayAttr(accesses));
  return success();
}

/// Applies a stage to each piece of its input instead, where it can fuse with
/// what makes the piece. `adjust` is given each copy and the piece's access.
template <typename OpT>
static LogicalResult
applyToPieces(OpT op, PatternRewriter &rewriter,
              function_ref<void(OpT, const Access &)> adjust = nullptr) {
  AssembleOp assembly = getOwnAssembly(op.getInput());
  if (!assembly)
    return failure();
  SmallVector<Value> pieces;
  for (auto [index, piece] : llvm::enumerate(assembly.getPieces())) {
    rewriter.setInsertionPointAfterValue(piece);
    auto copy = cast<OpT>(rewriter.clone(*op));
    copy.getInputMutable().assign(piece);
    copy.getResult().setType(
        getMapType(getMapShape(piece), getElementTypeOrSelf(op.getType())));
    if (adjust)
      adjust(copy, assembly.getAccess(index));
    pieces.push_back(copy);
  }
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<AssembleOp>(op, op.getType(), pieces,
                                          assembly.getAccesses());
  return success();
}

LogicalResult RescaleOp::canonicalize(RescaleOp op, PatternRewriter &rewriter) {
  if (auto widening = op.getInput().getDefiningOp<RescaleOp>();
      widening && widening.getInput().getType() == op.getType() &&
      getElementBits(widening) == 32 && widening.getWholeFactor() == 1 &&
      op.getWholeFactor() == 1 && widening.getInputZp() == op.getOutputZp()) {
    rewriter.replaceOp(op, widening.getInput());
    return success();
  }

  // A widening one fuses with its reader instead.
  AssembleOp assembly = getOwnAssembly(op.getInput());
  if (!assembly || getElementBits(op) > getElementBits(op.getInput()))
    return failure();
  if (!op.isPerChannel())
    return applyToPieces(op, rewriter);

  int64_t depth = getMapShape(op).depth;
  for (unsigned index = 0; index < assembly.getNumOperands(); ++index) {
    Access access = assembly.getAccess(index);
    if ((access.shape.height > 1 && access.rowStride % depth) ||
        (access.shape.width > 1 && access.columnStride % depth) ||
        access.offset % depth + access.shape.depth > depth)
      return failure();
  }
  return applyToPieces<RescaleOp>(
      op, rewriter, [&](RescaleOp copy, const Access &access) {
        size_t first = access.offset % depth, count = access.shape.depth;
        copy.setMultipliers(op.getMultipliers().slice(first, count));
        copy.setShifts(op.getShifts().slice(first, count));
      });
}

LogicalResult ClampOp::canonicalize(ClampOp op, PatternRewriter &rewriter) {
  return applyToPieces(op, rewriter);
}

LogicalResult TableOp::canonicalize(TableOp op, PatternRewriter &rewriter) {
  return applyToPieces(op, rewriter);
}

LogicalResult FlipSignOp::canonicalize(FlipSignOp op,
                                       PatternRewriter &rewriter) {
  auto table = op.getInput().getDefiningOp<TableOp>();
  if (!table || getElementBits(op) != 8 || !table->hasOneUse())
    return applyToPieces(op, rewriter);
  std::vector<uint8_t> entries = getElements<uint8_t>(table.getEntries());
  for (uint8_t &entry : entries)
    entry ^= 0x80;
  rewriter.replaceOpWithNewOp<TableOp>(
      op, op.getType(), table.getInput(),
      DenseElementsAttr::get(table.getEntries().getShapedType(),
                             ArrayRef(entries)));
  return success();
}
