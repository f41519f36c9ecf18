//===- Slider.cpp - Windows that the hardware lacks -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Slider.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

//===----------------------------------------------------------------------===//
// One axis
//===----------------------------------------------------------------------===//

/// Outputs `first`, `first + every` and so on of a sweep.
static Sweep takeOutputs(Sweep sweep, int64_t first, int64_t count,
                         int64_t every = 1) {
  sweep.start += sweep.step * first * sweep.axis.stride;
  sweep.firstOutput += sweep.outputStep * first;
  sweep.outputStep *= every;
  sweep.axis.stride = count == 1 ? 1 : sweep.axis.stride * every;
  sweep.count = count;
  return sweep;
}

/// A dilated window reads only one phase of the input for each phase of the
/// output. Within those it is dense, or as dilated as the hardware allows.
static SmallVector<Sweep> splitPhases(Sweep sweep, const Limits &own) {
  Axis &axis = sweep.axis;
  int64_t kept = std::min(axis.dilation, own.convDilation.most);
  while (axis.dilation % kept)
    --kept;
  int64_t factor = axis.dilation / kept;
  if (axis.taps == 1) {
    factor = axis.stride > own.stride.most ? axis.stride : 1;
    axis.dilation = factor;
  }
  int64_t phases = factor / std::gcd(factor, axis.stride);
  SmallVector<Sweep> parts;
  for (int64_t phase = 0; phase < std::min(phases, sweep.count); ++phase) {
    Sweep part = takeOutputs(
        sweep, phase, llvm::divideCeil(sweep.count - phase, phases), phases);
    part.step *= factor;
    part.axis.stride = std::max<int64_t>(part.axis.stride / factor, 1);
    part.axis.dilation /= factor;
    parts.push_back(part);
  }
  return parts;
}

/// Gives each output whose window overlaps the padding a smaller window.
static SmallVector<Sweep> splitBorders(Sweep sweep, int64_t size) {
  SmallVector<Sweep> parts;
  int64_t inside = 0;
  for (int64_t index = 0; index < sweep.count; ++index) {
    Sweep part = takeOutputs(sweep, index, 1);
    int64_t end = std::min(part.start + part.axis.taps, size);
    part.start = std::max<int64_t>(part.start, 0);
    part.axis.taps = end - part.start;
    inside = part.axis.taps == sweep.axis.taps ? inside + 1 : 0;
    if (inside > 1)
      parts.back() = takeOutputs(sweep, index + 1 - inside, inside);
    else
      parts.push_back(part);
  }
  return parts;
}

/// Cuts up the sweeps that read more of an axis than one feature map holds.
static SmallVector<Sweep> splitLong(ArrayRef<Sweep> sweeps, int64_t size) {
  SmallVector<Sweep> parts;
  for (const Sweep &sweep : sweeps) {
    int64_t extent = sweep.axis.getExtent(), stride = sweep.axis.stride;
    int64_t most = (kMaxMapExtent + 1 - extent) / stride;
    bool fits = size <= kMaxMapExtent &&
                (sweep.count - 1) * stride + extent <= kMaxMapExtent;
    for (Span outputs : splitEvenly(
             sweep.count, fits || extent > kMaxMapExtent / 2 ? 0 : most))
      parts.push_back(takeOutputs(sweep, outputs.begin, outputs.size()));
  }
  return parts;
}

namespace {
/// The positions that a sweep reads: padding, input, and padding again.
struct Extent {
  Extent(const Sweep &sweep, int64_t size) {
    int64_t total =
        (sweep.count - 1) * sweep.axis.stride + sweep.axis.getExtent();
    auto countBelow = [&](int64_t bound) {
      return llvm::divideCeilSigned(std::max<int64_t>(bound - sweep.start, 0),
                                    sweep.step);
    };
    before = std::min(countBelow(0), total);
    after = total - std::min(countBelow(size), total);
    inputs = total - before - after;
    first = sweep.start + before * sweep.step;
    // A window may leave a remainder, and then reads the tensor as it is.
    if (sweep.step == 1 && size - first - inputs < sweep.axis.stride && inputs)
      inputs = size - first;
  }

  int64_t before, inputs, after;
  int64_t first;
};
} // namespace

//===----------------------------------------------------------------------===//
// Slider
//===----------------------------------------------------------------------===//

void npu::copyWindows(Assembler &assembler, Value map, Axis y, Axis x,
                      Shape output) {
  int64_t depth = getMapShape(map).depth, row = getMapShape(map).width * depth;
  int64_t window = y.taps * x.taps * depth;
  assembler.copy(map, 0, 0,
                 {{output.height, y.stride * row, output.width * window},
                  {output.width, x.stride * depth, window},
                  {y.taps, y.dilation * row, x.taps * depth},
                  {x.taps, x.dilation * depth, depth},
                  {depth, 1, 1}});
}

bool Slider::checkShape(Shape shape) {
  return assembler.check(limits::kDimension.check(
             std::max({shape.height, shape.width, shape.depth}))) &&
         assembler.check(limits::kElements.check(shape.getNumElements()));
}

Value Slider::buildChecked(Value map, WindowAttr window, Shape output,
                           Build build) {
  if (!hasWeights(kind))
    assembler.check(findWindowFault(own, kind, window));
  return checkShape(output) ? build(map, window, output) : nullptr;
}

/// A convolution can read a row of taps as one deep pixel, at any stride. For
/// the rest, the taps of each output are copied side by side.
Value Slider::buildWithLargeStrides(Value map, Axis y, Axis x, Shape output,
                                    Build build) {
  MLIRContext *context = builder.getContext();
  auto [height, width, depth] = getMapShape(map);
  bool mergesTaps = kind == KernelKind::Conv;
  if (mergesTaps && x.dilation == 1 && y.stride <= own.stride.most) {
    Access rows{{height, output.width, x.taps * depth},
                0,
                width * depth,
                x.stride * depth};
    if (!checkShape(rows.shape))
      return nullptr;
    return buildChecked(ExtractOp::createOrReshape(builder, loc, map, rows),
                        WindowAttr::get(context, y), output, build);
  }

  int64_t taps = y.taps * x.taps;
  Shape gathered = mergesTaps
                       ? Shape{output.height, output.width, taps * depth}
                       : Shape{output.height * output.width, taps, depth};
  if (!checkShape(gathered))
    return nullptr;
  Assembler copies(builder, loc,
                   getMapType(gathered, getElementTypeOrSelf(map)));
  copyWindows(copies, map, y, x, output);
  map = copies.finish();
  if (!assembler.check(copies.getFault()))
    return nullptr;
  if (mergesTaps)
    return buildChecked(map, WindowAttr::get(context), output, build);
  map = buildChecked(map, WindowAttr::get(context, {}, {taps}),
                     {gathered.height, 1, output.depth}, build);
  return map ? toMap(builder, loc, map, output) : nullptr;
}

Value Slider::buildPiece(Value input, Shape image, int64_t offset,
                         int64_t padding, std::array<Sweep, 2> sweeps,
                         Build build) {
  auto [y, x] = sweeps;
  Extent rows(y, image.height), columns(x, image.width);
  Shape output{y.count, x.count, channels.size()};
  Shape padded{rows.before + rows.inputs + rows.after,
               columns.before + columns.inputs + columns.after, image.depth};
  int64_t row = image.width * image.depth;
  Access access{{rows.inputs, columns.inputs, image.depth},
                offset + rows.first * row + columns.first * image.depth,
                rows.inputs > 1 ? y.step * row : 0,
                columns.inputs > 1 ? x.step * image.depth : 0};
  if (!checkShape(access.shape))
    return nullptr;

  std::array pad{rows.before, rows.after, columns.before, columns.after};
  bool hasLargeStride =
      std::max(y.axis.stride, x.axis.stride) > own.stride.most;
  auto isTooWide = [&](const Extent &extent, const Sweep &sweep) {
    return std::max(extent.before, extent.after) >
           std::min(own.padding.most, sweep.axis.getExtent() - 1);
  };
  Type element = getElementTypeOrSelf(input);
  Value map;
  if (rows.inputs && columns.inputs)
    map = ExtractOp::createOrReshape(builder, loc, input, access);
  if (!map || isTooWide(rows, y) || isTooWide(columns, x) ||
      (hasLargeStride && padded != access.shape)) {
    if (!checkShape(padded))
      return nullptr;
    RankedTensorType type = getMapType(padded, element);
    if (map)
      map = PadOp::create(
          builder, loc, type, map,
          ArrayRef<int64_t>{pad[0], pad[1], pad[2], pad[3], 0, 0}, padding);
    else
      map = arith::ConstantOp::create(
          builder, loc,
          DenseElementsAttr::get(type,
                                 builder.getIntegerAttr(element, padding)));
    pad = {};
  }
  if (hasLargeStride)
    return buildWithLargeStrides(map, y.axis, x.axis, output, build);
  return buildChecked(
      map, WindowAttr::get(builder.getContext(), y.axis, x.axis, pad), output,
      build);
}

void Slider::slide(Value input, int64_t padding, Sweep y, Sweep x,
                   Build build) {
  ArrayRef<int64_t> shape = getShape(input);
  int64_t images = shape[0];
  Shape image = getMapShape(shape.drop_front());
  std::array sweeps{takeOutputs(y, 0, y.count), takeOutputs(x, 0, x.count)};
  for (const Sweep &sweep : sweeps)
    if (!assembler.check(limits::kDimension.check(
            std::max({sweep.axis.taps, sweep.axis.stride, sweep.axis.dilation,
                      std::abs(sweep.start)}))) ||
        !assembler.check(limits::kElements.check(sweep.count)))
      return;
  // Images can be stacked if each row gives one row.
  if (y.axis.taps == 1 && sweeps[0].axis.stride == 1 && y.start == 0 &&
      y.step == 1 && y.count == image.height &&
      y.count == result.getDimSize(1) && images * y.count <= kMaxMapExtent) {
    sweeps[0].count = image.height *= std::exchange(images, 1);
    // A single row may have come with any step.
    sweeps[0].outputStep = 1;
  }

  auto exceeds = [&](int64_t Axis::*quantity, Limit limit) {
    return std::max(sweeps[0].axis.*quantity, sweeps[1].axis.*quantity) >
           limit.most;
  };
  bool avoidsPadding = kind == KernelKind::AveragePool &&
                       (exceeds(&Axis::taps, own.paddedAverage) ||
                        exceeds(&Axis::stride, own.stride));
  std::array<SmallVector<Sweep>, 2> parts;
  for (auto [part, sweep, size] :
       llvm::zip_equal(parts, sweeps, std::array{image.height, image.width}))
    part = splitLong(avoidsPadding ? splitBorders(sweep, size)
                                   : splitPhases(sweep, own),
                     size);
  if (!assembler.reserve(images * parts[0].size() * parts[1].size()))
    return;

  SmallVector<int64_t> strides = computeStrides(result.getShape());
  for (int64_t index = 0; index < images; ++index) {
    for (const Sweep &rows : parts[0]) {
      for (const Sweep &columns : parts[1]) {
        Value piece = buildPiece(input, image, index * image.getNumElements(),
                                 padding, {rows, columns}, build);
        if (!piece)
          return;
        assembler.place(piece,
                        index * strides[0] + rows.firstOutput * strides[1] +
                            columns.firstOutput * strides[2] + channels.begin,
                        rows.count > 1 ? rows.outputStep * strides[1] : 0,
                        columns.count > 1 ? columns.outputStep * strides[2]
                                          : 0);
      }
    }
  }
}

/// Without the slice, padding after the kept part would be real data.
static Value skipTrimmingSlice(Value input, ArrayRef<int64_t> pad) {
  auto slice = input.getDefiningOp<tosa::SliceOp>();
  if (!slice || !isAddressable(slice.getInput1().getType()) ||
      getShapeValues(slice.getStart()) != SmallVector<int64_t>(4, 0))
    return input;
  ArrayRef<int64_t> whole = getShape(slice.getInput1()), kept = getShape(input);
  bool onlyTrims = whole[0] == kept[0] && whole[3] == kept[3] &&
                   (whole[1] == kept[1] || (whole[1] > kept[1] && !pad[1])) &&
                   (whole[2] == kept[2] || (whole[2] > kept[2] && !pad[3]));
  return onlyTrims ? slice.getInput1() : input;
}

void Slider::slide(Value input, int64_t padding, std::array<Axis, 2> axes,
                   ArrayRef<int64_t> pad, Build build) {
  slide(skipTrimmingSlice(input, pad), padding,
        {axes[0], -pad[0], result.getDimSize(1)},
        {axes[1], -pad[2], result.getDimSize(2)}, build);
}
