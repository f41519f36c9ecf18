//===- Fallback.h - The operators behind imported TOSA ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A target may refuse what the importer has translated. This records which
// operations stand for which TFLite operator, so that partitioning can put the
// operator back. Locations would not do: printed IR usually has none.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_FALLBACK_H
#define CARINA_DIALECT_MODEL_FALLBACK_H

#include "mlir/IR/Block.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace carina {

/// The content of `carina.fallback`.
struct Fallback {
  /// In `values`: the tensor has no value.
  static constexpr int32_t kNone = -1;
  /// In `values`: the uint8 tensor is only there as int8, in value `number`.
  /// This is its own inverse.
  static constexpr int32_t onlySigned(int32_t number) { return -2 - number; }

  /// Nothing if the attribute is malformed.
  static std::optional<Fallback> read(mlir::Attribute attr);
  mlir::Attribute getAttr() const;

  /// Changes with any operation, type or constant of `body`, and with the
  /// fields below. Printing and parsing keep it.
  uint64_t computeDigest(mlir::Block &body) const;

  /// A TFLite model with all operators, their shapes inferred, as i8.
  mlir::ElementsAttr model;
  /// As i32, how many operations each operator became. They follow each other.
  mlir::ElementsAttr counts;
  /// As i32, for each input and then each output of each operator, the number
  /// of its value. The arguments count first, and then all results.
  mlir::ElementsAttr values;
  /// Of the function as it was imported, for which alone the numbers hold.
  uint64_t digest = 0;
};

} // namespace carina

#endif // CARINA_DIALECT_MODEL_FALLBACK_H
