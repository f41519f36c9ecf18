//===- ResourceVariables.h - State in resource variables --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_RESOURCEVARIABLES_H
#define CARINA_LIB_FORMATS_RESOURCEVARIABLES_H

#include "TFLiteWriter.h"
#include "carina/Formats/CompiledFile.h"

#include <deque>

namespace carina::tflite {

/// Writes the operators that carry state between the arena and resource
/// variables, and the subgraph that gives those their first values.
class ResourceVariableWriter {
public:
  explicit ResourceVariableWriter(ModelWriter &model) : model(model) {}

  /// These take the numbers of tensors in the model. Variables are counted in
  /// the order in which they are read.
  void read(const TensorInfo &info, llvm::ArrayRef<int32_t> tensors);
  void assign(size_t variable, int32_t tensor);

  /// A subgraph of its own, which must come after those of the source.
  void addInitializer();

private:
  int32_t addHandle(size_t variable);

  ModelWriter &model;
  std::vector<int32_t> handles;
  std::deque<std::pair<TensorInfo, carina::Tensor>> initialValues;
};

} // namespace carina::tflite

#endif // CARINA_LIB_FORMATS_RESOURCEVARIABLES_H
