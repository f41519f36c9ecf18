//===- ConvKernel.h - The kernel of a convolution ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A work-item keeps the sums of a few pixels of one row, for a few vectors of
// channels, in registers. For each tap it picks a pointer per pixel, to the
// input or to a row of zero points, so that the innermost loop has no test.
//
// A transposed convolution is the same kernel. Results that lie a stride apart
// use the same taps, so a tile takes its pixels from one such phase and steps
// through that phase's taps only. No product is ever made with an inserted
// zero.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_KERNELS_CONVOLUTION_CONVKERNEL_H
#define CARINA_LIB_DIALECT_CLGPU_KERNELS_CONVOLUTION_CONVKERNEL_H

#include "../KernelBuilder.h"

namespace carina::clgpu {

/// One spatial axis. Tap k of result o meets the input at
/// `(o * stride + k * step - padding) / phases`, if that is a whole number.
template <typename T>
struct Axis {
  T inputs, outputs, taps, stride, step, padding, phases;
};

/// A kernel that is being built: its parameters, and how it finds its inputs
/// and weights. What is `known` is a number, which a generic kernel may use
/// only for its launch.
class ConvKernel {
public:
  ConvKernel(ConvOp conv, PlanAttr plan);

  /// Visits the taps that reach `output`, with the input's position for each.
  using TapBody =
      llvm::function_ref<Numbers(Number tap, Number position, const Numbers &)>;
  Numbers loopOverTaps(const Axis<Number> &axis, Number output,
                       const Numbers &sums, TapBody body);
  /// Visits the window's rows that are in the input, with a pointer to each.
  Numbers loopOverRows(
      const Numbers &sums,
      llvm::function_ref<Numbers(Number, mlir::Value, const Numbers &)> body);
  /// The pixel in `column` of `row`, or the padding. `reach` bounds the column.
  mlir::Value getPixel(mlir::Value row, Number column, Bounds reach);
  /// Bounds the input's column for one pixel of any tile, and any tap.
  Bounds getReach(int64_t pixel);

  Number loadInput(mlir::Value pointer, Number index, int64_t count);
  Number loadWeights(mlir::Value pointer, Number index);
  mlir::Value getWeights(Number channel);
  Number multiplyAdd(Number lhs, Number rhs, Number sum);
  Numbers getZeros(int64_t count);

  ConvOp conv;
  PlanAttr plan;
  KernelBuilder builder;
  int64_t lanes, vectors, pixels;
  mlir::Type sumType;
  bool useHalf = false;

  Axis<int64_t> knownRows, knownColumns;
  int64_t knownChannels, knownDepth, knownTiles;

  Axis<Number> rows, columns;
  Number inChannels, outChannels;
  /// The step through the weights to the next input channel.
  Number depthStride;
  mlir::Value output;
  /// Where the work-item is, which the grid says before any tile is made.
  Number image, outputRow;

private:
  Axis<Number> getParameters(const Axis<int64_t> &axis);
  mlir::Value getPadding();

  Number inputZp, weightZp;
  /// Steps through the weights: to the next block of output channels, and to
  /// the next image's.
  Number blockStride, imageStride;
  mlir::Value input, weights, padding;
};

/// The sums of the tile that starts at `column` and `channel`, pixel by pixel.
/// A depthwise tile has one vector for each.
Numbers sumDenseTile(ConvKernel &kernel, Number column, Number channel);
Numbers sumDepthwiseTile(ConvKernel &kernel, Number column, Number channel);

/// Computes the layer's body on those sums that are in range, and stores them.
void finishTile(ConvKernel &kernel, const Numbers &sums, Number column,
                Number channel);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_CONVOLUTION_CONVKERNEL_H
