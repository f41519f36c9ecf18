//===- GatherChannels.cpp - Copies that only pick channels ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A channel shuffle, a pad of channels and a space-to-depth fill each pixel in
// the same way, with copies of a few bytes each. A convolution does that in
// whole pixels, with weights of 1. If a convolution follows, that one can read
// the source instead.
//
//===----------------------------------------------------------------------===//

#include "Layers.h"
#include "Reformulate.h"
#include "carina/Dialect/NPU/IR/Builders.h"
#include "carina/Dialect/Utils/Constants.h"

#include <numeric>

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The work of a convolution grows with the square of this.
constexpr int64_t kMaxDepth = 512;

namespace {
/// Each pixel of a map is made of a cell of `rows` x `columns` pixels.
struct Selection {
  static std::optional<Selection> match(AssembleOp op);
  static std::optional<Selection> match(PadOp op);

  /// These are null if the hardware has no such window or zero point.
  Value build(OpBuilder &builder, Value map) const;
  Value foldInto(OpBuilder &builder, ConvOp conv) const;

  Value source;
  Shape in;
  int64_t rows = 1, columns = 1;
  /// For each channel, its element within the cell, or -1 for `fill`.
  SmallVector<int64_t> picks;
  std::optional<int64_t> fill;
};
} // namespace

std::optional<Selection> Selection::match(PadOp op) {
  ArrayRef<int64_t> amounts = op.getAmounts();
  if (llvm::sum_of(amounts.take_front(4)) || !(amounts[4] + amounts[5]))
    return std::nullopt;
  Selection selection{skipReshapes(op.getInput()), getMapShape(op.getInput())};
  selection.picks.assign(getMapShape(op).depth, -1);
  std::iota(&selection.picks[amounts[4]],
            &selection.picks[amounts[4]] + selection.in.depth, 0);
  selection.fill = op.getValue();
  return selection;
}

/// Whether `accept` holds for each element's index in two accesses.
static bool allPairs(const Access &from, const Access &to,
                     function_ref<bool(int64_t, int64_t)> accept) {
  for (int64_t y = 0; y < to.shape.height; ++y)
    for (int64_t x = 0; x < to.shape.width; ++x)
      for (int64_t channel = 0; channel < to.shape.depth; ++channel)
        if (!accept(from.offset + y * from.rowStride + x * from.columnStride +
                        channel,
                    to.offset + y * to.rowStride + x * to.columnStride +
                        channel))
          return false;
  return true;
}

std::optional<Selection> Selection::match(AssembleOp op) {
  auto view = [&](unsigned piece) {
    return findViewed(op.getOperand(piece), getMapShape(op.getOperand(piece)));
  };
  Selection selection{view(0).first, getMapShape(view(0).first)};
  Shape in = selection.in, out = getMapShape(op);
  if (in.height % out.height || in.width % out.width)
    return std::nullopt;
  int64_t rows = selection.rows = in.height / out.height;
  int64_t columns = selection.columns = in.width / out.width;
  int64_t cellRow = columns * in.depth, row = in.width * in.depth;
  selection.picks.assign(out.depth, -1);
  auto note = [&](int64_t from, int64_t to) {
    int64_t pixel = to / out.depth, &pick = selection.picks[to % out.depth];
    int64_t down = from / row - pixel / out.width * rows;
    int64_t across = from % row - pixel % out.width * cellRow;
    int64_t found = down * cellRow + across;
    return down >= 0 && down < rows && across >= 0 && across < cellRow &&
           llvm::is_contained({int64_t(-1), found}, std::exchange(pick, found));
  };
  for (unsigned piece = 0; piece < op.getNumOperands(); ++piece)
    if (view(piece).first != selection.source ||
        !allPairs(view(piece).second, op.getAccess(piece), note))
      return std::nullopt;
  return selection;
}

Value Selection::build(OpBuilder &builder, Value map) const {
  auto window =
      WindowAttr::get(builder.getContext(), {rows, rows}, {columns, columns});
  const Accelerator &hardware = getAcceleratorOrDefault(map.getDefiningOp());
  if (findWindowFault(getLimits(map.getDefiningOp()), KernelKind::Conv,
                      window) ||
      (fill.value_or(0) && getElementBits(map) == 16 &&
       !hardware.fusion.takesZeroPoints16))
    return nullptr;
  int64_t cell = rows * columns * in.depth;
  std::vector<uint8_t> weights(picks.size() * cell);
  for (auto [channel, pick] : llvm::enumerate(picks))
    if (pick >= 0)
      weights[channel * cell + pick] = 1;
  Location loc = map.getLoc();
  Value sums = createConv(
      builder, loc, toMap(builder, loc, source, in), window, getMapShape(map),
      storeWeights(builder.getContext(), weights,
                   {std::ssize(picks), rows, columns, in.depth}),
      /*bias=*/{}, fill.value_or(0));
  return builder.createOrFold<ReshapeOp>(
      loc, map.getType(),
      createUnitRescale(builder, loc, sums, getElementBits(map), 0,
                        fill.value_or(0)));
}

Value Selection::foldInto(OpBuilder &builder, ConvOp conv) const {
  Axis y = conv.getWindow().getAxis(0), x = conv.getWindow().getAxis(1);
  ArrayRef<int64_t> pad = conv.getWindow().getPad();
  auto window = WindowAttr::get(
      builder.getContext(), {y.taps * rows, y.stride * rows},
      {x.taps * columns, x.stride * columns},
      {pad[0] * rows, pad[1] * rows, pad[2] * columns, pad[3] * columns});
  // Two weights for one element might not add up within 8 bits.
  SmallVector<int64_t> sorted(picks);
  llvm::erase(sorted, -1);
  llvm::sort(sorted);
  if (conv.isDepthwise() || y.dilation != 1 || x.dilation != 1 ||
      fill.value_or(conv.getInputZp()) != conv.getInputZp() ||
      std::ranges::adjacent_find(sorted) != sorted.end() ||
      findWindowFault(getLimits(conv), KernelKind::Conv, window))
    return nullptr;

  Shape out = getMapShape(conv);
  int64_t cellRow = columns * in.depth, row = x.taps * cellRow;
  std::vector<uint8_t> old = getElements<uint8_t>(conv.getWeights());
  std::vector<uint8_t> weights(out.depth * y.taps * rows * row,
                               conv.getWeightZp());
  for (int64_t tap = 0; tap < out.depth * y.taps * x.taps; ++tap)
    for (auto [channel, pick] : llvm::enumerate(picks))
      if (pick >= 0)
        weights[(tap / x.taps * rows + pick / cellRow) * row +
                tap % x.taps * cellRow + pick % cellRow] =
            old[tap * picks.size() + channel];
  Location loc = conv.getLoc();
  return createConv(
      builder, loc, toMap(builder, loc, source, in), window, out,
      storeWeights(builder.getContext(), weights,
                   {out.depth, y.taps * rows, x.taps * columns, in.depth}),
      conv.getBias(), conv.getInputZp(), conv.getWeightZp());
}

void npu::gatherChannels(FormChooser &chooser, Operation *op) {
  Value map = op->getResult(0);
  Shape shape = getMapShape(map);
  auto fits = [&](Shape part) {
    return part.depth <= kMaxDepth &&
           std::max(part.height, part.width) <= kMaxMapExtent;
  };
  if (getElementBits(map) > 16 || !fits(shape))
    return;
  auto pad = dyn_cast<PadOp>(op);
  std::optional<Selection> selection =
      pad ? Selection::match(pad) : Selection::match(cast<AssembleOp>(op));
  if (!selection || !fits(selection->in))
    return;

  OpBuilder &builder = chooser.rewriter;
  if (auto conv =
          map.hasOneUse() ? dyn_cast<ConvOp>(*map.user_begin()) : nullptr) {
    builder.setInsertionPoint(conv);
    if (Value folded = selection->foldInto(builder, conv);
        folded && chooser.choose(selection->source, conv, folded))
      return;
  }
  builder.setInsertionPoint(op);
  if (Value picked = selection->build(builder, map))
    chooser.choose(selection->source, map, picked);
}
