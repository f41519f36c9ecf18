//===- Products.h - Sums of products ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The hardware multiplies only by 8-bit weights that are encoded ahead of time.
// Computed factors are multiplied element by element instead, and then summed.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATONPU_PRODUCTS_H
#define CARINA_LIB_CONVERSION_TOSATONPU_PRODUCTS_H

#include "MapBuilder.h"

namespace carina::npu {

/// A convolution's weights and bias.
struct Filter {
  /// What `Slider` asks for. Null after a fault, which `faults` is told.
  mlir::Value build(mlir::OpBuilder &builder, mlir::Location loc,
                    Assembler &faults, mlir::Value map, WindowAttr window,
                    ethosu::Shape output) const;
  /// Some output channels of a constant filter that is not depthwise.
  Filter slice(Span channels) const;
  /// With a large sum of magnitudes in a channel, an accumulator may overflow.
  std::optional<std::string> findFault(mlir::OpBuilder &builder) const;

  bool isDepthwise = false;
  /// Either, in the order of `npu.conv`. Computed ones have the input's type.
  mlir::ElementsAttr weights;
  mlir::Value computedWeights;
  /// The constant for each channel, and what is added besides, if anything is.
  mlir::DenseElementsAttr bias;
  mlir::Value computedBias;
  int64_t inputZp = 0, weightZp = 0;
};

} // namespace carina::npu

#endif // CARINA_LIB_CONVERSION_TOSATONPU_PRODUCTS_H
