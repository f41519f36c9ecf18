//===- ExpandKernels.cpp - clgpu-expand-kernels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/KernelBuilder.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace carina::clgpu {
#define GEN_PASS_DEF_EXPANDKERNELSPASS
#include "carina/Dialect/CLGPU/Transforms/Passes.h.inc"
} // namespace carina::clgpu

using namespace mlir;
using namespace carina::clgpu;

static Value expandScale(CodeBuilder &builder, ScaleOp scale) {
  Number value(builder, scale.getValue()), shift(builder, scale.getShift());
  auto widen = [&](Number number) {
    return number.convert<arith::ExtSIOp>(builder.getI64Type());
  };
  Number product = widen(value);
  product = product * widen({builder, scale.getMultiplier()});
  if (scale.getRoundTwice()) {
    Number nudge = select(value < 0, -(1 << 30), 1 << 30);
    product = product + widen(select(shift > 31, nudge, 0));
  }
  Number bits = widen(shift);
  Number half = (1 << bits) >> 1;
  return ((product + half) >> bits)
      .convert<arith::TruncIOp>(builder.getI32Type());
}

static Value expandGather(CodeBuilder &builder, LoadOp load) {
  Number indices(builder, load.getIndex());
  SmallVector<Value> elements;
  for (int64_t lane : llvm::seq(indices.getLanes()))
    elements.push_back(builder.load(load.getPointer(),
                                    builder.extract(indices, lane), 1,
                                    getElementTypeOrSelf(load)));
  return vector::FromElementsOp::create(builder, load.getType(), elements);
}

/// Stores a piece for each bit of the count.
static void expandPartialStore(CodeBuilder &builder, StoreOp store) {
  Number value(builder, store.getValue()), count(builder, store.getCount());
  Number index(builder, store.getIndex());
  builder.when(
      count >= value.getLanes(),
      [&] { builder.store(value, store.getPointer(), index); },
      [&] {
        Number rest = value;
        while (rest.getLanes() > 1) {
          int64_t half = rest.getLanes() / 2;
          Number low = builder.extract(rest, 0, half);
          Number taken = count & half, isTaken = taken > 0;
          builder.when(isTaken,
                       [&] { builder.store(low, store.getPointer(), index); });
          rest = select(isTaken, builder.extract(rest, half, half), low);
          index = index + taken;
        }
      });
}

static void expand(Operation *op) {
  CodeBuilder builder(op->getLoc(), op);
  if (auto scale = dyn_cast<ScaleOp>(op))
    scale.replaceAllUsesWith(expandScale(builder, scale));
  else if (auto load = dyn_cast<LoadOp>(op);
           load && isa<VectorType>(load.getIndex().getType()))
    load.replaceAllUsesWith(expandGather(builder, load));
  else if (auto store = dyn_cast<StoreOp>(op); store && store.getCount())
    expandPartialStore(builder, store);
  else
    return;
  op->erase();
}

namespace {
struct ExpandKernelsPass
    : carina::clgpu::impl::ExpandKernelsPassBase<ExpandKernelsPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Launches)))
      return signalPassFailure();
    if (!getOperation()->hasAttr(kKernelAttrName))
      return;
    getOperation().walk(expand);
    cleanUp(getOperation());
  }
};
} // namespace
