//===- TFLiteAssembly.h - A model from parts of subgraphs -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TFLITEASSEMBLY_H
#define CARINA_FORMATS_TFLITEASSEMBLY_H

#include "carina/Formats/TFLiteFile.h"

namespace carina::tflite {

/// A new first subgraph for a model, of tensors and operators that may come
/// from any of its subgraphs, and any number of times.
struct Assembly {
  /// A tensor or an operator of the source.
  struct Place {
    int32_t subgraph, index;
  };

  struct Tensor {
    /// What it is a copy of. Without that, it is a list of int32.
    std::optional<Place> original;
    /// Whether it has the original's name and data, or these.
    bool isVerbatim = false;
    std::string name;
    llvm::ArrayRef<uint8_t> data;
    /// If this is given, it is final.
    std::optional<std::vector<int64_t>> shape;
  };

  struct Operator {
    /// A copy has as many inputs and outputs as its original.
    std::optional<Place> original;
    /// These are for an operator that is no copy.
    BuiltinOperator code = BuiltinOperator::CUSTOM;
    BuiltinOptionsUnion options;
    /// Positions in `tensors`, or `kLeftOut`.
    std::vector<int32_t> inputs, outputs;
  };

  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<int32_t> inputs, outputs;
  /// Whether the signatures and the metadata still describe the model. Its
  /// inputs and outputs then stand for those of the source, in order.
  bool keepsInterface = true;
};

llvm::Expected<std::vector<uint8_t>> assembleModel(llvm::ArrayRef<uint8_t> file,
                                                   const Model &model,
                                                   const Assembly &assembly);

} // namespace carina::tflite

#endif // CARINA_FORMATS_TFLITEASSEMBLY_H
