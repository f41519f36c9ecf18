//===- TFLiteExcerpt.h - Part of a model as a model -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TFLITEEXCERPT_H
#define CARINA_FORMATS_TFLITEEXCERPT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <vector>

namespace carina::tflite {

/// Operators and tensors of a model's first subgraph, by number.
struct Excerpt {
  std::vector<int64_t> operators;
  std::vector<int32_t> inputs, outputs;
  /// Data for tensors that the model computes from its constants.
  std::map<int32_t, llvm::ArrayRef<uint8_t>> constants;
  /// Shapes that replace the declared ones.
  std::map<int32_t, std::vector<int64_t>> shapes;
  /// Inputs and outputs, each with the tensor whose name in a signature it
  /// takes.
  std::map<int32_t, int32_t> standIns;
};

/// A model that has only these operators, unchanged, and the tensors that they
/// need. It keeps the signatures, the metadata other than a memory plan, and
/// the other subgraphs if anything may call them.
llvm::Expected<std::vector<uint8_t>> extractModel(llvm::ArrayRef<uint8_t> file,
                                                  const Excerpt &excerpt);

/// The model, or its only `entry`, without the QUANTIZE behind float inputs and
/// the DEQUANTIZE before float outputs.
llvm::Expected<std::vector<uint8_t>>
quantiseInterface(llvm::ArrayRef<uint8_t> file, llvm::StringRef entry);

} // namespace carina::tflite

#endif // CARINA_FORMATS_TFLITEEXCERPT_H
