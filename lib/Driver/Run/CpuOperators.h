//===- CpuOperators.h - Runs a compiled file's CPU operators ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H
#define CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H

#include "HostControl.h"
#include "HostVariables.h"
#include "SourceModel.h"
#include "carina/Formats/CompiledFile.h"

#include <map>

namespace carina {

/// Imports each CPU operator as a model of its own, for the interpreter.
class CpuOperators {
public:
  CpuOperators(const CompiledFile &file, const EntryChoice &entry)
      : file(file), entry(entry), variables(file, *entry.variables) {}

  /// Gets the operator with this index ready, or says why it cannot run.
  llvm::Error prepare(size_t index);
  /// Whether it is one of those that Carina adds to keep the state.
  bool keepsOwnState(size_t index) const {
    return variables.isOwn(file.operators[index]);
  }

  llvm::Expected<std::vector<Tensor>>
  run(size_t index, llvm::ArrayRef<Tensor> inputs, int64_t maxLoopTurns);

  Runnable::State getState() const;

private:
  const CompiledFile &file;
  const tflite::Model *source = nullptr;
  EntryChoice entry;
  HostVariables variables;
  std::map<size_t, std::unique_ptr<HostControl>> controls;
  std::shared_ptr<mlir::MLIRContext> context;
  std::map<size_t, std::unique_ptr<SourceModel>> models;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_RUN_CPUOPERATORS_H
