//===- Product.h - Weighted sums and their scales ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_PRODUCT_H
#define CARINA_LIB_IMPORT_TFLITE_PRODUCT_H

#include "Operators.h"

namespace carina::tflite {

/// What convolutions and matrix products share: the operands of a weighted sum
/// as TOSA wants them, and the way from the sum to the operator's output.
struct Product {
  /// A range of output channels.
  struct Channels {
    int64_t first, count;
  };

  /// Fails unless the types, zero points and channels fit together.
  mlir::LogicalResult check() const;
  mlir::LogicalResult checkQuantizedBias() const;
  /// Whether the reference takes a kernel that has no scales per channel.
  bool hasOneMultiplier() const;

  mlir::Value getWeights(Channels channels,
                         llvm::ArrayRef<int64_t> shape) const;
  mlir::Value getBias(Channels channels) const;
  mlir::Value getZeroPoint(const GraphTensor &operand) const;

  /// Leaves floats as they are.
  mlir::FailureOr<mlir::Value> requantize(mlir::Value sums,
                                          Channels channels) const;

  OperatorImporter &op;
  const GraphTensor &input, &weights;
  /// May be null.
  const GraphTensor *bias;
  mlir::Type accumulator;
  /// The axis of the weights along which the output channels lie.
  int64_t channelAxis = 0;
  /// Whether it belongs to FULLY_CONNECTED or BATCH_MATMUL.
  bool isMatrix = false;
  /// With 16-bit activations, the reference sums in the type of the bias.
  bool sumsIn32Bits = false;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_PRODUCT_H
