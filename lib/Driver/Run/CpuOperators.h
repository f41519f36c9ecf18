//===- CpuOperators.h - Runs a compiled file's CPU operators ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H
#define CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H

#include "HostVariables.h"
#include "SourceModel.h"
#include "carina/Formats/CompiledFile.h"

#include <map>

namespace carina {

/// Imports each CPU operator as a model of its own, for the interpreter.
class CpuOperators {
public:
  explicit CpuOperators(const CompiledFile &file)
      : file(file), variables(file) {}

  /// Gets the operator with this index ready, or says why it cannot run.
  llvm::Error prepare(size_t index);
  /// Whether it is one of those that Carina adds to keep the state.
  bool keepsOwnState(size_t index) const {
    return variables.isOwn(file.operators[index]);
  }

  llvm::Expected<std::vector<Tensor>> run(size_t index,
                                          llvm::ArrayRef<Tensor> inputs);

  Runnable::State getState() const;

private:
  const CompiledFile &file;
  const tflite::Model *source = nullptr;
  HostVariables variables;
  std::shared_ptr<mlir::MLIRContext> context;
  std::map<size_t, std::unique_ptr<SourceModel>> models;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H
