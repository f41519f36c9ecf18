//===- WidePools.cpp - Stands in for pools with 32-bit results ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "WidePools.h"

#include "carina/Dialect/NPU/IR/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// `(map - zeroPoint) * factor` in 32 bits, for a factor that the map's type
/// holds. Both operands must be unsigned for the hardware to read either so.
static Value widen(OpBuilder &builder, Location loc, Value map,
                   int64_t zeroPoint, int64_t factor, bool isUnsigned) {
  auto bits = unsigned(getElementBits(map));
  APInt operand(bits, factor == 1 ? 0 : factor);
  if (isUnsigned)
    operand.flipBit(bits - 1);
  Value constant = arith::ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(getMapType({}, getElementTypeOrSelf(map)),
                             operand));
  if (isUnsigned)
    constant = FlipSignOp::create(builder, loc, constant.getType(), constant);
  Value lhs = createUnitRescale(builder, loc, map, 32, zeroPoint);
  Value rhs = createUnitRescale(builder, loc, constant, 32);
  return ElementwiseOp::create(builder, loc, lhs.getType(),
                               factor == 1 ? KernelKind::Add : KernelKind::Mul,
                               ValueRange{lhs, rhs}, 0, Rounding::Double);
}

void npu::carryWideTable(RewriterBase &rewriter, TableOp table) {
  rewriter.setInsertionPoint(table);
  Location loc = table.getLoc();
  Value copy = createUnitRescale(
      rewriter, loc,
      widen(rewriter, loc, table.getInput(), 0, 1, /*isUnsigned=*/false), 8);
  rewriter.modifyOpInPlace(table,
                           [&] { table.getInputMutable().assign(copy); });
}

/// The sums over some rows and columns of each of the pool's windows.
static Value sumTaps(OpBuilder &builder, PoolOp pool, Span rows, Span columns) {
  Axis y = pool.getWindow().getAxis(0), x = pool.getWindow().getAxis(1);
  Access access = Access::getDense(getMapShape(pool.getInput()));
  access.offset =
      rows.begin * access.rowStride + columns.begin * access.columnStride;
  access.shape.height -= y.taps - rows.size();
  access.shape.width -= x.taps - columns.size();
  y.taps = rows.size();
  x.taps = columns.size();
  auto ones = DenseElementsAttr::get(
      RankedTensorType::get({y.taps, x.taps, access.shape.depth},
                            builder.getI8Type()),
      int8_t(1));
  Location loc = pool.getLoc();
  return createConv(
      builder, loc,
      ExtractOp::createOrReshape(builder, loc, pool.getInput(), access),
      WindowAttr::get(builder.getContext(), y, x), getMapShape(pool), ones,
      /*bias=*/{}, pool.getInputZp());
}

/// A convolution's kernel is smaller than a pool's, so it may take several.
static void replaceSum(RewriterBase &rewriter, PoolOp pool) {
  ArrayRef<int64_t> kernel = pool.getWindow().getKernel();
  const Limits &own = getAcceleratorOrDefault(pool).limits;
  SmallVector<Value> parts;
  for (Span rows : splitEvenly(kernel[0], own.convHeight.most))
    for (Span columns : splitEvenly(kernel[1], own.convArea.most / rows.size()))
      parts.push_back(sumTaps(rewriter, pool, rows, columns));

  // A rescale can take 48-bit sums as they are.
  bool keepsType = parts.size() == 1 && pool->hasOneUse() &&
                   isa<RescaleOp>(*pool->user_begin());
  Location loc = pool.getLoc();
  Value total;
  for (Value part : parts) {
    if (!keepsType && getElementBits(part) > 32)
      part = createUnitRescale(rewriter, loc, part, 32);
    total = total ? ElementwiseOp::create(
                        rewriter, loc, part.getType(), KernelKind::Add,
                        ValueRange{total, part}, 0, Rounding::Double)
                  : part;
  }
  rewriter.replaceOp(pool, total);
}

void npu::replaceWidePool(RewriterBase &rewriter, const Fusion &fusion) {
  if (fusion.table)
    return carryWideTable(rewriter, fusion.table);
  auto pool = cast<PoolOp>(fusion.core);
  Location loc = pool.getLoc();
  int64_t bits = getElementBits(pool.getInput()), zeroPoint = pool.getInputZp();
  rewriter.setInsertionPointAfter(pool);
  if (pool.getKind() == PoolKind::Average) {
    // An average fits its input's type.
    Value narrow = createUnitRescale(rewriter, loc, pool, bits, 0, zeroPoint);
    rewriter.replaceAllUsesExcept(
        pool, createUnitRescale(rewriter, loc, narrow, 32, zeroPoint),
        narrow.getDefiningOp());
    return;
  }

  RescaleOp rescale = fusion.rescale;
  std::optional<int64_t> factor = rescale ? rescale.getWholeFactor() : 1;
  if (!factor || *factor > llvm::maxIntN(bits) ||
      fusion.window != WindowAttr::get(pool.getContext()) ||
      getMapShape(pool) != getMapShape(pool.getInput()))
    return replaceSum(rewriter, pool);
  rewriter.replaceOp(pool,
                     widen(rewriter, loc, pool.getInput(), zeroPoint, *factor,
                           bits == 8 && fusion.inputStage.getIsUnsigned()));
  if (rescale)
    rewriter.modifyOpInPlace(rescale, [&] {
      rescale.setMultipliers(1);
      rescale.setShifts(ArrayRef<int8_t>(int8_t(0)));
    });
}
