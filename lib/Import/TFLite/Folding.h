//===- Folding.h - Operators on constants -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A model with a dynamic batch works out shapes, indices and initial states
// from the shapes of its tensors, and a loop works them out from its counter.
// Once those are fixed, all of this is constant. Whatever is wrong with an
// operator only keeps it from being folded, and the importer reports it.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_FOLDING_H
#define CARINA_LIB_IMPORT_TFLITE_FOLDING_H

#include "ShapeRules.h"

namespace carina::tflite {

/// Makes the operator's outputs constants if they follow from constants and
/// shapes alone. Returns whether it did.
bool fold(ShapeQuery query, BuiltinOperator code);

/// An operator whose inputs are constant or empty, and whose output `position`
/// has the shape that its rule gives. What goes wrong changes `outcome`.
struct Folder : ShapeQuery {
  using Bytes = std::vector<uint8_t>;
  /// Of elements, from the start of their tensor.
  using Offsets = std::vector<int64_t>;

  /// Null if the input is empty or missing.
  const GraphTensor *findInput(size_t input);
  /// The elements of an input that is a bool, an integer or float32. Those
  /// that a double cannot hold exactly are not folded.
  std::vector<double> getNumbers(size_t input);
  /// The other way, for the output.
  Bytes store(llvm::ArrayRef<double> numbers);

  /// The sums of one offset from each list, with the last changing fastest.
  static Offsets combine(llvm::ArrayRef<Offsets> axes);
  /// For each element of `to`, that of `from` which is repeated there.
  Offsets repeat(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to);

  GraphTensor *output = nullptr;
};

/// The output of an operator that only moves elements, or of one that computes
/// them. Nothing for an operator of another kind.
std::optional<Folder::Bytes> foldMovement(Folder &folder, BuiltinOperator code);
std::optional<Folder::Bytes> foldArithmetic(Folder &folder,
                                            BuiltinOperator code);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_FOLDING_H
