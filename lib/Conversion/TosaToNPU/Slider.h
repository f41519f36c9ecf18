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
  /// of more channels, or put in one row, but they keep their order. A
  /// convolution's kernel may be too large for the hardware. Null after a
  /// fault.
  using Build = llvm::function_ref<mlir::Value(mlir::Value map, WindowAttr,
                                               ethosu::Shape output)>;

  Slider(mlir::OpBuilder &builder, mlir::Location loc,
         mlir::RankedTensorType result, ethosu::KernelKind kind)
      : assembler(builder, loc, result), channels{0, result.getShape().back()},
        builder(builder), loc(loc), result(result), kind(kind),
        own(getAccelerator(builder).limits) {}

  /// `padding` is the value that stands for no contribution.
  void slide(mlir::Value input, int64_t padding, Sweep y, Sweep x, Build build);
  /// The same for all of the result, with TOSA's amounts of padding.
  void slide(mlir::Value input, int64_t padding,
             std::array<ethosu::Axis, 2> axes, llvm::ArrayRef<int64_t> pad,
             Build build);

  Assembler assembler;
  /// The channels of the result that the next calls make.
  Span channels;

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

/// Copies the taps of each output side by side. `map` holds its own padding.
void copyWindows(Assembler &assembler, mlir::Value map, ethosu::Axis y,
                 ethosu::Axis x, ethosu::Shape output);

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_SLIDER_H
