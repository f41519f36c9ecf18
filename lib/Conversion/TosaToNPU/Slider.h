//===- Slider.h - Windows that the hardware lacks ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_SLIDER_H
#define CARINA_LIB_CONVERSION_TOSATONPU_SLIDER_H

#include "Patterns.h"

namespace carina::npu {

/// How a window moves along one axis, for some or all outputs. Tap k of output
/// j is at `start + step * (j * stride + k * dilation)`, which may be padding.
struct Sweep {
  ethosu::Axis axis;
  int64_t start = 0;
  int64_t count = 1;
  int64_t step = 1;
  /// Output j is number `firstOutput + outputStep * j` of the result.
  int64_t firstOutput = 0;
  int64_t outputStep = 1;
};

/// Builds the NHWC result of a windowed operation from hardware operations. It
/// cuts up batches, strides, dilations and padding that are beyond them.
class Slider {
public:
  /// Makes one hardware operation. Several taps may have been merged into one
  /// of more channels, or put in one row, but they keep their order.
  using Build = llvm::function_ref<mlir::Value(mlir::Value map, WindowAttr,
                                               ethosu::Shape output)>;

  Slider(mlir::OpBuilder &builder, mlir::Location loc,
         mlir::RankedTensorType result, ethosu::KernelKind kind)
      : assembler(builder, loc, result), builder(builder), loc(loc),
        result(result), kind(kind), own(getAccelerator(builder).limits) {
    assembler.check(findMissingOperation(builder, kind));
  }

  /// `padding` is the value that stands for no contribution.
  void slide(mlir::Value input, int64_t padding, Sweep y, Sweep x, Build build);

  Assembler assembler;

private:
  mlir::Value buildPiece(mlir::Value input, ethosu::Shape image, int64_t offset,
                         int64_t padding, std::array<Sweep, 2> sweeps,
                         Build build);
  mlir::Value buildWithLargeStrides(mlir::Value map, ethosu::Axis y,
                                    ethosu::Axis x, ethosu::Shape output,
                                    Build build);
  mlir::Value buildChecked(mlir::Value map, WindowAttr window,
                           ethosu::Shape output, Build build);
  bool checkShape(ethosu::Shape shape);

  mlir::OpBuilder &builder;
  mlir::Location loc;
  mlir::RankedTensorType result;
  ethosu::KernelKind kind;
  /// The hardware's limits.
  const ethosu::Limits &own;
};

/// Slides a TOSA convolution's or pool's window over its first operand, and
/// replaces it with a result of `bits` bits.
mlir::LogicalResult replaceWindowed(mlir::PatternRewriter &rewriter,
                                    mlir::Operation *op,
                                    ethosu::KernelKind kind,
                                    std::array<ethosu::Axis, 2> axes,
                                    llvm::ArrayRef<int64_t> pad,
                                    int64_t padding, Slider::Build build);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_SLIDER_H
