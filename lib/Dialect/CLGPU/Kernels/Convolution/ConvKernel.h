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

/// Elements at a constant distance from a pointer, which a load has for free.
struct Address {
  mlir::Value pointer;
  int64_t offset = 0;
};
using Addresses = llvm::SmallVector<Address>;

/// A row of the input.
struct Row {
  Number firstPixel;
  /// Null if it is known to be inside.
  mlir::Value isInside;
};

/// How a convolution multiplies and adds.
enum class Arithmetic {
  /// In the type of the body's sum.
  Plain,
  /// Four products in f16, which then join a sum in f32.
  HalfProducts,
  HalfSums,
  /// With `clgpu.dot`, on bytes as they are stored.
  Dots,
};

/// How work-items make their products together.
enum class Team {
  None,
  /// By `clgpu.matrix_product`, each with a quarter of the input channels.
  Matrix,
  /// A work-group takes chunks of its inputs and weights through local memory.
  Local,
};

/// A kernel that is being built: its parameters, and how it finds its inputs
/// and weights. What is `known` is a number, which a generic kernel may use
/// only for its launch.
class ConvKernel {
public:
  /// Without `groupPixels`, the convolution has the kernel and its tile alone.
  ConvKernel(KernelBuilder &builder, ConvOp conv, PlanAttr plan,
             const Buffer &output, int64_t groupPixels = 0);

  /// Whether a turn of the innermost loop has no registers for its usual loads,
  /// since the pixels under a window need pointers of their own.
  bool takesShortTurns() const {
    return builder.getGPU()->hasFewRegisters &&
           knownRows.taps * knownColumns.taps > 1;
  }

  /// Says where the work-item is, among the rows of all images.
  void setRow(Number row);
  /// The first tap that reaches `output`, which is also its phase.
  static Number getFirstTap(const Axis<Number> &axis, Number output);

  /// Visits the taps that reach `output`, with the input's position for each.
  using TapBody =
      llvm::function_ref<Numbers(Number tap, Number position, const Numbers &)>;
  Numbers loopOverTaps(const Axis<Number> &axis, Number output,
                       const Numbers &sums, TapBody body);
  /// Visits the window's rows. Only dot products need those outside the input.
  Numbers loopOverRows(
      const Numbers &sums,
      llvm::function_ref<Numbers(Number, const Row &, const Numbers &)> body);
  /// From `channel` on, the pixels that lie `shifts` beyond `column` in `row`,
  /// or the padding. `reach` bounds the column.
  Addresses getPixels(const Row &row, Number column, Bounds reach,
                      const Numbers &shifts, Number channel = 0);
  /// The same from the first tap of the tile that starts at the result's
  /// `column`.
  Addresses getWindowPixels(const Row &row, Number column,
                            const Numbers &shifts, Number channel = 0);
  /// The tile's pixels for the tap that its first one has at `column`.
  Addresses getTilePixels(const Row &row, Number column, Number channel = 0);
  /// The weights of each vector of the tile, for the first tap.
  Addresses getFilters(Number channel);
  Addresses advance(Addresses addresses, Number elements);

  /// Visits all input channels of one tap, `step` at a time and then the rest.
  /// The body gets the first of its channels in the addresses, and their
  /// number.
  using DepthBody = llvm::function_ref<Numbers(
      const Addresses &pixels, const Addresses &filters, int64_t first,
      int64_t count, Numbers sums)>;
  Numbers loopOverDepth(Addresses pixels, Addresses filters, int64_t step,
                        Numbers sums, DepthBody body);

  /// Factors, less their zero points and in the type of the products.
  Number loadInput(Address pixel, int64_t channel, int64_t count);
  Number loadWeights(Address filter, int64_t row);
  Number loadGenericWeights(Address filter, Number row);
  Number multiplyAdd(Number lhs, Number rhs, Number sum);
  /// What the sums of the tile at `column` and `channel` start at.
  Numbers startSums(Number column, Number channel);

  ConvOp conv;
  PlanAttr plan;
  KernelBuilder &builder;
  Buffer output;
  int64_t lanes, vectors, pixels;
  Arithmetic arithmetic;
  /// The type in which the loops keep their sums.
  mlir::Type sumType;

  Axis<int64_t> knownRows, knownColumns;
  int64_t knownChannels, knownDepth, knownTiles;
  /// Whether the last tile of a row moves back to end with it, so that no load
  /// needs a test. It does not store its first `skipped` pixels.
  bool movesBack;
  Number skipped;
  int64_t maxSkipped = 0;
  /// The last column at which a tile starts.
  int64_t lastColumn;
  /// Of `parts` work-items that share each sum, this is `part`.
  int64_t parts = 1;
  Number part;
  /// If one work-item takes the parts in turn, the sums of those before. An
  /// input with a pitch holds only the current part.
  Numbers earlier;
  Team team = Team::None;
  /// In a matrix team, `part` is only that of the inputs.
  Number weightPart;

  Axis<Number> rows, columns;
  Number inChannels, outChannels;
  /// The steps through the weights to their next row, which is the next input
  /// channel or word of those, and to the next tap.
  Number depthStride, tapStride;
  Number image, outputRow;

private:
  Axis<Number> getParameters(const Axis<int64_t> &axis);
  mlir::Value getPadding();

  void findWeights();
  Number asFactor(Number weights);

  Number inputZp, weightZp;
  /// Steps through the weights: to the next output channel, to the next block
  /// of those, and to the next image's.
  Number laneStride, blockStride, imageStride;
  /// In a generic kernel whose weights may be words: their bits, or 0.
  Number weightBits;
  Buffer input;
  mlir::Value weights, padding;
};

/// The sums of the tile that starts at `column` and `channel`, pixel by pixel.
/// A depthwise tile has one vector for each.
Numbers sumTile(ConvKernel &kernel, Number column, Number channel);

/// The same before `widenSums`, as the kernel's arithmetic keeps them.
Numbers sumRawTile(ConvKernel &kernel, Number column, Number channel);
Numbers widenSums(ConvKernel &kernel, Numbers sums);

/// Its cases.
Numbers sumDenseTile(ConvKernel &kernel, Number column, Number channel);
Numbers sumDepthwiseTile(ConvKernel &kernel, Number column, Number channel);
Numbers sumDotProducts(ConvKernel &kernel, Number column, Number channel);

/// For each vector of a pixel, what cancels the input's zero point in those.
Numbers loadZeroPointSums(ConvKernel &kernel, Number column, Number channel);

/// Visits each tap of a dense tile, with its pixels and its weights.
Numbers loopOverWindow(
    ConvKernel &kernel, Number column, Number channel, const Numbers &sums,
    llvm::function_ref<Numbers(const Addresses &pixels,
                               const Addresses &filters, const Numbers &sums)>
        body);

/// Visits each input of a depthwise tile once, with the weights of its row's
/// taps and the pairs of a pixel and a tap that use it.
using Uses = llvm::ArrayRef<std::pair<int64_t, int64_t>>;
Numbers
slideWindow(ConvKernel &kernel, Number column, Number channel,
            const Numbers &sums,
            llvm::function_ref<Number(Address filter, int64_t tap)> loadWeights,
            llvm::function_ref<void(Address input, const Numbers &weights,
                                    Uses uses, Numbers &sums)>
                body);

/// The first column of a tile.
Number placeTile(ConvKernel &kernel, Number tile, Number phase);

/// The whole kernel, if its plan and its tile suit a team.
std::optional<Kernel> generateTeam(ConvKernel &kernel,
                                   std::array<int64_t, 3> items);

/// `ConvKernel::loopOverDepth` for a local team.
Numbers loopOverChunks(ConvKernel &kernel, const Addresses &pixels,
                       const Addresses &filters, int64_t step,
                       const Numbers &sums, ConvKernel::DepthBody body);

/// A matrix team's product of a scalar and each lane, or of four bytes.
Number addMatrixProduct(CodeBuilder &builder, Number inputs, Number weights,
                        Number sum);

/// Computes the layer's body on those sums that are in range, and stores them.
void finishTile(ConvKernel &kernel, const Numbers &sums, Number column,
                Number channel);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_CONVOLUTION_CONVKERNEL_H
