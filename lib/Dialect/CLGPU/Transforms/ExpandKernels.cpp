//===- ExpandKernels.cpp - clgpu-expand-kernels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Kernels/KernelBuilder.h"
#include "carina/Dialect/CLGPU/Analysis/Levels.h"
#include "carina/Dialect/CLGPU/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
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

/// A driver's `erf` costs as much as the product before a GELU. These are fits
/// of erf(x) / x below 1, and of the fourth root of erfc from there to 4. They
/// are off by 2.4 units in the last place at most.
static Value expandErf(CodeBuilder &builder, math::ErfOp erf) {
  constexpr float kNear[] = {7.88225516e-05F, -0.000801878225F, 0.00518930377F,
                             -0.0268543251F,  0.112835974F,     -0.37612626F,
                             1.12837911F};
  constexpr float kFar[] = {-0.000176547837F, 0.00193980534F, -0.00642876467F,
                            -0.00297313207F,  0.0504957102F,  0.0043851831F,
                            -0.415489733F,    0.629769564F};
  auto evaluate = [](ArrayRef<float> coefficients, Number at) {
    Number sum = coefficients.front();
    for (float coefficient : coefficients.drop_front())
      sum = sum * at + coefficient;
    return sum;
  };
  Number x(builder, erf.getOperand()), size = x.apply<math::AbsFOp>();
  Number near = x * evaluate(kNear, x * x);
  Number root = evaluate(kFar, select(size < 4, size, 4) - 1);
  Number square = root * root, far = 1 - square * square;
  Number signedFar = select(x < 0, 0 - far, far);
  return select(size >= 1, signedFar, near);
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
  else if (auto erf = dyn_cast<math::ErfOp>(op))
    erf.replaceAllUsesWith(expandErf(builder, erf));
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
