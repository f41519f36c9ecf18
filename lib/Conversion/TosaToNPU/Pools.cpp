//===- Pools.cpp - Converts pools -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Slider.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

template <typename OpT>
static LogicalResult replacePool(OpT op, PatternRewriter &rewriter,
                                 KernelKind kind, Slider::Build build) {
  if (failed(checkBits(rewriter, op, op.getInput(), {8, 16})) ||
      failed(checkBits(rewriter, op, op, getElementBits(op.getInput()))))
    return failure();
  auto getAxis = [&](int axis) {
    return Axis{op.getKernel()[axis], op.getStride()[axis]};
  };
  Slider slider(rewriter, op.getLoc(), cast<RankedTensorType>(op.getType()),
                kind);
  slider.slide(op.getInput(), llvm::minIntN(getElementBits(op)),
               {getAxis(0), getAxis(1)}, op.getPad(), build);
  return replaceWithAssembly(rewriter, op, slider.assembler);
}

static LogicalResult convertMaxPool(tosa::MaxPool2dOp op,
                                    PatternRewriter &rewriter) {
  return replacePool(op, rewriter, KernelKind::MaxPool,
                     [&](Value map, WindowAttr window, Shape output) {
                       return PoolOp::create(
                           rewriter, op.getLoc(),
                           getMapType(output, getElementTypeOrSelf(map)),
                           PoolKind::Max, map, window, 0);
                     });
}

static LogicalResult convertAveragePool(tosa::AvgPool2dOp op,
                                        PatternRewriter &rewriter) {
  std::optional<int64_t> inputZp = getInteger(op.getInputZp());
  std::optional<int64_t> outputZp = getInteger(op.getOutputZp());
  if (!inputZp || !outputZp)
    return rewriter.notifyMatchFailure(op, "its zero points must be constants");

  auto build = [&](Value map, WindowAttr window, Shape output) {
    // The hardware divides only where there is padding. Elsewhere the sum is
    // multiplied by the reciprocal that TOSA prescribes.
    bool divides = window.hasPadding();
    int32_t multiplier = 1;
    int8_t shift = 0;
    if (!divides) {
      int64_t count = window.getKernel()[0] * window.getKernel()[1];
      unsigned log = llvm::Log2_64_Ceil(count);
      multiplier = (((int64_t(1) << 30) + 1) << log) / count;
      shift = 30 + log;
    }
    Value pool = PoolOp::create(
        rewriter, op.getLoc(), getMapType(output, rewriter.getI32Type()),
        divides ? PoolKind::Average : PoolKind::Sum, map, window, *inputZp);
    return RescaleOp::create(
        rewriter, op.getLoc(), getMapType(output, getElementTypeOrSelf(map)),
        pool, multiplier, shift, Rounding::Natural, 0, *outputZp);
  };
  return replacePool(op, rewriter, KernelKind::AveragePool, build);
}

void npu::populatePoolPatterns(RewritePatternSet &patterns) {
  patterns.add(convertMaxPool);
  patterns.add(convertAveragePool);
}
