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
  ResourceVariableWriter(ModelWriter &model,
                         llvm::ArrayRef<TensorInfo> variables)
      : model(model), variables(variables) {}

  /// These take a position in `variables`, and numbers of tensors in the model.
  void read(size_t variable, llvm::ArrayRef<int32_t> tensors);
  void assign(size_t variable, int32_t tensor);

  /// A subgraph of its own, which must come after those of the source. It
  /// sets all variables, so that it is the same for every entry.
  void addInitializer();

private:
  int32_t addHandle(size_t variable);

  ModelWriter &model;
  llvm::ArrayRef<TensorInfo> variables;
  std::map<size_t, int32_t> handles;
  std::deque<carina::Tensor> initialValues;
};

} // namespace carina::tflite

#endif // CARINA_LIB_FORMATS_RESOURCEVARIABLES_H
