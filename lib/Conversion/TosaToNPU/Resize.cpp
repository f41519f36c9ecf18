//===- Resize.cpp - Converts resizing -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The outputs that lie alike between their inputs are evenly spaced. Each such
// run is a strided copy, or a depthwise convolution of up to two taps.
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"
#include "Slider.h"

#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
struct Run {
  Sweep sweep;
  SmallVector<int64_t, 2> weights;
};

/// Along one axis, output `index` lies at `(index * step + offset) / unit`.
struct Grid {
  int64_t inputs, outputs;
  int64_t unit = 1, step = 1, offset = 0;

  SmallVector<Run> getRuns(bool isNearest) const;
};
} // namespace

SmallVector<Run> Grid::getRuns(bool isNearest) const {
  int64_t period = unit / std::gcd(unit, step);
  SmallVector<Run> runs;
  for (int64_t phase = 0; phase < std::min(period, outputs); ++phase) {
    for (int64_t index = phase; index < outputs; index += period) {
      int64_t position =
          std::clamp<int64_t>(index * step + offset, 0, (inputs - 1) * unit);
      int64_t pixel = position / unit, fraction = position % unit;
      SmallVector<int64_t, 2> weights{unit};
      if (isNearest)
        pixel += 2 * fraction >= unit;
      else if (fraction)
        weights = {unit - fraction, fraction};

      int64_t advance = period * step / unit;
      if (index != phase && runs.back().weights == weights &&
          runs.back().sweep.start + runs.back().sweep.count * advance ==
              pixel) {
        ++runs.back().sweep.count;
        continue;
      }
      Sweep sweep{.axis = {std::ssize(weights)},
                  .start = pixel,
                  .firstOutput = index,
                  .outputStep = period};
      (weights.size() == 1 ? sweep.step : sweep.axis.stride) = advance;
      runs.push_back({sweep, weights});
    }
  }
  return runs;
}

/// Null if `fault` is set.
static Value resample(OpBuilder &builder, Location loc, Value input, Grid y,
                      Grid x, bool isNearest, unsigned bits,
                      std::optional<std::string> &fault) {
  int64_t depth = getShape(input).back();
  Slider slider(
      builder, loc,
      RankedTensorType::get({getShape(input)[0], y.outputs, x.outputs, depth},
                            builder.getIntegerType(bits)),
      KernelKind::Depthwise);
  SmallVector<Run> rows = y.getRuns(isNearest), columns = x.getRuns(isNearest);
  if (!slider.assembler.reserve(rows.size() * columns.size()) ||
      !slider.assembler.check(
          limits::kBilinearWeight.check(isNearest ? 1 : y.unit * x.unit)))
    rows.clear();
  for (const Run &row : rows) {
    for (const Run &column : columns) {
      auto build = [&](Value map, WindowAttr window, Shape output) {
        if (isNearest)
          return map;
        std::vector<int8_t> weights;
        for (int64_t vertical : row.weights)
          for (int64_t horizontal : column.weights)
            weights.insert(weights.end(), depth,
                           int8_t(vertical * horizontal + INT8_MIN));
        ArrayRef<int64_t> kernel = window.getKernel();
        Value sums =
            createConv(builder, loc, map, window, output,
                       getWeightsAttr(builder.getContext(),
                                      {kernel[0], kernel[1], depth}, weights),
                       /*bias=*/{}, /*inputZp=*/0, /*weightZp=*/INT8_MIN);
        return MapBuilder(builder, loc).narrow(sums, bits);
      };
      slider.slide(input, 0, row.sweep, column.sweep, build);
    }
  }
  Value result = slider.assembler.finish();
  fault = slider.assembler.getFault();
  return result;
}

static LogicalResult convertResize(tosa::ResizeOp op,
                                   PatternRewriter &rewriter) {
  bool isNearest = op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR;
  unsigned from = getElementBits(op.getInput());
  unsigned to = isNearest ? from : from == 8 ? 32 : 48;
  if (failed(checkBits(rewriter, op, op.getInput(), {8, 16})) ||
      failed(checkBits(rewriter, op, op, to)) ||
      failed(checkMaps(rewriter, op, getMapShape(getShape(op).drop_front()))))
    return failure();
  auto scale = getShapeValues(op.getScale());
  auto offset = getShapeValues(op.getOffset());
  if (!scale || !offset || *llvm::min_element(*scale) < 1 ||
      *llvm::max_element(*scale) > kMaxMapExtent)
    return rewriter.notifyMatchFailure(
        op, "its scale and offset must be constants in TOSA's range");
  auto getGrid = [&](int axis) {
    return Grid{getShape(op.getInput())[axis + 1], getShape(op)[axis + 1],
                (*scale)[2 * axis], (*scale)[2 * axis + 1], (*offset)[axis]};
  };

  Grid y = getGrid(0), x = getGrid(1);
  Value value = op.getInput();
  std::optional<std::string> fault;
  // One axis at a time takes smaller weights, and 8 bits have room to grow.
  if (!isNearest && from == 8 &&
      limits::kBilinearWeight.check(y.unit * x.unit)) {
    value = resample(rewriter, op.getLoc(), value, {y.inputs, y.inputs}, x,
                     isNearest, 16, fault);
    x = {x.outputs, x.outputs};
  }
  if (value)
    value = resample(rewriter, op.getLoc(), value, y, x, isNearest, to, fault);
  if (!value)
    return check(rewriter, op, fault);
  replaceWithStored(rewriter, op, value);
  return success();
}

void npu::populateResizePatterns(RewritePatternSet &patterns) {
  patterns.add(convertResize);
}
