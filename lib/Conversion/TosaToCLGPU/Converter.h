//===- Converter.h - Shared state of the conversion -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_CONVERSION_TOSATOCLGPU_CONVERTER_H
#define CARINA_LIB_CONVERSION_TOSATOCLGPU_CONVERTER_H

#include "carina/Dialect/CLGPU/Utils/Layers.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/IRMapping.h"

namespace carina::clgpu {

/// Builds the layers for one TOSA operation. Its methods take TOSA's values,
/// which all stay until the end, so that an operation can look at its producer.
class Converter : public LayerBuilder {
public:
  Converter(mlir::Operation *op, const mlir::IRMapping &mapping)
      : LayerBuilder(op), op(op), mapping(mapping) {}

  /// The tensor that stands for a TOSA value.
  mlir::Value lookUp(mlir::Value value) const {
    return mapping.lookupOrDefault(value);
  }
  mlir::RankedTensorType getResultType() const {
    return getTensorType(op->getResult(0));
  }

  /// The element at `coordinates`, with axes of size 1 broadcast. Unsigned
  /// integers are zero-extended.
  Number element(mlir::Value value,
                 llvm::ArrayRef<mlir::AffineExpr> coordinates,
                 bool isUnsigned = false);
  /// The only element of a tensor.
  Number scalar(mlir::Value value, bool isUnsigned = false);

  /// The value of a constant that has one, if it is an integer or zero.
  std::optional<int64_t> getInteger(mlir::Value value) const;

  /// A constant vector, placed before the layer that is being built.
  template <typename T>
  mlir::Value table(mlir::Type type, llvm::ArrayRef<T> values) {
    return constant(mlir::DenseElementsAttr::get(
        mlir::RankedTensorType::get(std::ssize(values), type), values));
  }

  /// An integer in as many bits as the result is computed with.
  Number widen(Number value) const {
    return value.resize(getComputeType(getResultType()));
  }

  /// Limits an integer to the range of the result's type.
  Number saturate(Number value);

  // Each of these gives null for an operation that is not of its kind, and
  // fails after a diagnostic.
  mlir::FailureOr<mlir::Value> convertConvolution();
  mlir::FailureOr<mlir::Value> convertDataMovement();
  mlir::FailureOr<mlir::Value> convertElementwise();
  mlir::FailureOr<mlir::Value> convertReduction();

private:
  mlir::Operation *op;
  const mlir::IRMapping &mapping;
};

/// The values of a `tosa.const_shape`, which the pass has checked it to be.
llvm::SmallVector<int64_t> getShapeValues(mlir::Value shape);

} // namespace carina::clgpu

#endif // CARINA_LIB_CONVERSION_TOSATOCLGPU_CONVERTER_H
