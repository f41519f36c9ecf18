//===- FloatChains.h - Float functions between 8-bit tensors ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_FLOATCHAINS_H
#define CARINA_LIB_IMPORT_TFLITE_FLOATCHAINS_H

#include "Graph.h"

#include "llvm/ADT/BitVector.h"

namespace carina::tflite {

/// Converters spell a function that has no 8-bit kernel as DEQUANTIZE, float
/// operators and QUANTIZE. This records on each such float tensor its 256
/// possible values, from which QUANTIZE makes a table. Returns the operators
/// that are then no longer needed. Those that are `excluded` take no part.
llvm::BitVector tabulateFloatChains(const Model &model, Graph &graph,
                                    llvm::function_ref<bool(int64_t)> excluded);

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_FLOATCHAINS_H
