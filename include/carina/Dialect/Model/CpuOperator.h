//===- CpuOperator.h - A TFLite operator inside TOSA ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// An operator that is not translated is a `tosa.custom` of the domain "tflite".
// The operator itself is in a small TFLite model on the function, along with
// its constants and the source's other subgraphs, signatures and metadata.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_CPUOPERATOR_H
#define CARINA_DIALECT_MODEL_CPUOPERATOR_H

#include "carina/Dialect/Model/ModelDialect.h"

#include "mlir/IR/Operation.h"

namespace carina {

constexpr llvm::StringLiteral kTFLiteDomain = "tflite";

/// The attributes of such an operation.
struct CpuOperator {
  /// Its number in that model.
  int64_t index = 0;
  /// Which of its inputs and outputs the operands and results are. The others
  /// are constants, variables, repeats, or no arrays of numbers.
  llvm::SmallVector<int32_t> inputs, outputs;
  /// Whether it may have effects, and so keeps its place among its like.
  bool isOrdered = false;
  /// Why it was not translated.
  std::string reason;

  void attachTo(mlir::Operation *op) const;
  /// Nothing if the attributes are malformed.
  static std::optional<CpuOperator> read(mlir::DictionaryAttr attrs);
  /// Emits an error unless `attrs` describe an operator such as `op`.
  static mlir::LogicalResult verify(mlir::Operation *op,
                                    mlir::DictionaryAttr attrs);
};

} // namespace carina

#endif // CARINA_DIALECT_MODEL_CPUOPERATOR_H
