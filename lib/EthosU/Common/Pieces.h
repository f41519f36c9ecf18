//===- Pieces.h - How the hardware divides its work -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_COMMON_PIECES_H
#define CARINA_LIB_ETHOSU_COMMON_PIECES_H

#include "carina/EthosU/Timing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <utility>

namespace carina::ethosu {

/// For positive numbers, and signed so that it mixes with shapes.
constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return ceilDiv(a, b) * b; }

/// A larger window is worked off in several sub-kernels.
constexpr int64_t kMaxSubKernelExtent = 8;
/// The input channels that the MAC array takes at once.
constexpr int64_t kInputGroup = 8;

constexpr int64_t getMaxSubKernelTaps(int64_t dilation) {
  return std::max<int64_t>(1, kMaxSubKernelExtent / dilation);
}

struct Range {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
};

/// Calls `visit` with the pieces of `range`, each `step` long but the last.
template <typename Visitor>
void forEachStep(Range range, int64_t step, Visitor visit) {
  for (int64_t begin = range.begin; begin < range.end; begin += step)
    visit(Range{begin, std::min(begin + step, range.end)});
}

/// Cuts `total` into pieces of `size` and a rest, and calls `visit` with the
/// size and the number of each sort.
template <typename Visitor>
void forEachPiece(int64_t total, int64_t size, Visitor visit) {
  if (total <= size)
    return visit(total, 1);
  visit(size, total / size);
  if (int64_t rest = total % size)
    visit(rest, 1);
}

/// Calls `visit` with the taps and the number of each sort of sub-kernel.
template <typename Visitor>
void forEachSubKernel(const Axis &y, const Axis &x, Visitor visit) {
  forEachPiece(y.taps, getMaxSubKernelTaps(y.dilation),
               [&](int64_t height, int64_t m) {
                 forEachPiece(x.taps, getMaxSubKernelTaps(x.dilation),
                              [&](int64_t width, int64_t n) {
                                visit(height * width, m * n);
                              });
               });
}

/// Sums `getCycles`, a function of a block's micro-blocks in height and width,
/// over all positions of the block.
template <typename Function>
int64_t sumOverPositions(const Shape &ofm, Shape block, Shape microBlock,
                         Function getCycles) {
  int64_t sum = 0;
  forEachPiece(ofm.height, block.height, [&](int64_t height, int64_t rows) {
    forEachPiece(ofm.width, block.width, [&](int64_t width, int64_t columns) {
      sum += rows * columns *
             getCycles(ceilDiv(height, microBlock.height) *
                       ceilDiv(width, microBlock.width));
    });
  });
  return sum;
}

/// Unlike `std::max` of a list, this stays in registers.
template <typename... Doubles>
double getMost(double first, Doubles... others) {
  ((first = std::max(first, others)), ...);
  return first;
}

/// The rows, columns or channels that all blocks together touch on one axis,
/// and the number of separate pieces that they do it in.
struct Span {
  int64_t length;
  int64_t pieces;
};

/// What the blocks of an operation read from or write to one feature map.
struct Access {
  Span rows, columns, channels;
};

/// One axis, cut into equal pieces and a last one that may be smaller.
struct Cut {
  Cut(int64_t total, int64_t size)
      : span{total, total <= size ? 1 : ceilDiv(total, size)},
        full(std::min(total, size)), last(total - (span.pieces - 1) * size),
        count(double(span.pieces)) {
    if (span.pieces == 1)
      return;
    fullShare = double(full) / double(total);
    lastShare = 1 - (count - 1) * fullShare;
  }
  bool isEven() const { return last == full; }

  Span span;
  int64_t full, last;
  double count, fullShare = 1, lastShare = 1;
};

/// The multiples of `step` up to `limit`, in rising order, that cut `total`
/// into fewer pieces than any smaller one. The others only make the last piece
/// smaller.
inline llvm::SmallVector<int64_t, 16> getEvenCuts(int64_t total, int64_t step,
                                                  int64_t limit) {
  llvm::SmallVector<int64_t, 16> sides;
  for (int64_t side = step; side <= limit;) {
    sides.push_back(side);
    if (side >= total)
      break;
    side = roundUp(ceilDiv(total, ceilDiv(total, side) - 1), step);
  }
  return sides;
}

/// The blocks of one depth that fit and cannot usefully grow in height or in
/// width, from the flattest to the tallest.
template <typename Predicate>
llvm::SmallVector<Shape, 16> getLargestBlocks(llvm::ArrayRef<int64_t> heights,
                                              llvm::ArrayRef<int64_t> widths,
                                              int64_t depth, Predicate fits) {
  llvm::SmallVector<Shape, 16> blocks;
  for (int64_t height : heights) {
    while (!widths.empty() && !fits(Shape{height, widths.back(), depth}))
      widths = widths.drop_back();
    if (widths.empty())
      break;
    if (!blocks.empty() && blocks.back().width == widths.back())
      blocks.pop_back();
    blocks.push_back({height, widths.back(), depth});
  }
  return blocks;
}

/// An operation of very few blocks loads, computes and stores one after the
/// other. This halves `block`, in height while it can, until they overlap.
inline Shape getOverlappingBlock(const Shape &ofm, Shape block,
                                 llvm::ArrayRef<int64_t> heights,
                                 llvm::ArrayRef<int64_t> widths) {
  constexpr int64_t kEnoughBlocks = 4;
  auto halve = [](int64_t &side, llvm::ArrayRef<int64_t> sides) {
    int64_t half = *llvm::lower_bound(sides, side / 2);
    return std::exchange(side, half) != half;
  };
  while (countStreamReads(ofm, block) * ceilDiv(ofm.depth, block.depth) <
         kEnoughBlocks)
    if (!halve(block.height, heights) && !halve(block.width, widths))
      break;
  return block;
}

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_COMMON_PIECES_H
