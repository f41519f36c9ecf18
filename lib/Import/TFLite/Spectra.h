//===- Spectra.h - Fourier transforms whose results become real -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SPECTRA_H
#define CARINA_LIB_IMPORT_TFLITE_SPECTRA_H

#include "Operators.h"

namespace carina::tflite {

/// A transform is a product with a stored matrix, which has about this many
/// rows and columns.
constexpr int64_t kMaxFourierLength = 4096;

/// TOSA has no complex tensors. So an RFFT2D is imported only if its result is
/// at most reshaped on the way to COMPLEX_ABS, REAL or IMAG. These then stand
/// for the operators before them.
class Spectra {
public:
  Spectra(const Model &model, Graph &graph, TosaBuilder &builder,
          llvm::function_ref<bool(int64_t)> isExcluded);

  /// Returns whether operator `index` is one of them, and is now imported.
  bool import(int64_t index);

private:
  /// What an operator makes of the transform of `signal`. If it is complex,
  /// there is no `output`.
  struct Step {
    BuiltinOperator code;
    const GraphTensor *signal;
    int64_t height, width;
    GraphTensor *output = nullptr;
  };

  std::optional<Step> readTransform(const Operator &op);

  Graph &graph;
  TosaBuilder &builder;
  std::map<int64_t, Step> steps;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SPECTRA_H
