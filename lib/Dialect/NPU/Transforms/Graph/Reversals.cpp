//===- Reversals.cpp - Pieces that are written backward -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Reversals.h"

#include "carina/Dialect/NPU/IR/Builders.h"

using namespace mlir;
using namespace carina::npu;

/// A maximum takes any width, and continues no chain.
static Value createPool(OpBuilder &builder, Location loc, Value map) {
  return PoolOp::create(builder, loc, map.getType(), PoolKind::Max, map,
                        WindowAttr::get(builder.getContext()), 0);
}

static Value reverseColumns(OpBuilder &builder, Location loc, Value map) {
  auto [height, width, depth] = getMapShape(map);
  Assembler assembler(builder, loc, cast<RankedTensorType>(map.getType()));
  assembler.place(createPool(builder, loc, map), (width - 1) * depth,
                  width * depth, -depth);
  return assembler.finish();
}

static void isolate(RewriterBase &rewriter, AssembleOp op) {
  rewriter.setInsertionPoint(op);
  auto accesses = llvm::to_vector(op.getAccesses());
  for (OpOperand &use : op->getOpOperands()) {
    Value piece = use.get();
    Access access = op.getAccess(use.getOperandNumber());
    bool upward = access.shape.height > 1 && access.rowStride < 0,
         leftward = access.shape.width > 1 && access.columnStride < 0;
    if (!(upward || leftward) || piece.getDefiningOp<PassOp>() ||
        !hasNativeElements(piece.getType()))
      continue;
    if (upward && leftward) {
      piece = reverseColumns(rewriter, op.getLoc(), piece);
      access.offset += (access.shape.width - 1) * access.columnStride;
      access.columnStride = -access.columnStride;
      accesses[use.getOperandNumber()] =
          AccessAttr::get(op.getContext(), access);
    }
    use.set(createPool(rewriter, op.getLoc(), piece));
  }
  op.setAccessesAttr(rewriter.getArrayAttr(accesses));
}

void carina::npu::isolateReversals(RewriterBase &rewriter, Block &body) {
  for (AssembleOp op : llvm::to_vector(body.getOps<AssembleOp>()))
    isolate(rewriter, op);
}
