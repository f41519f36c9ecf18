//===- HostControl.h - WHILE and IF around compiled subgraphs ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_RUN_HOSTCONTROL_H
#define CARINA_LIB_DRIVER_RUN_HOSTCONTROL_H

#include "carina/Driver/Runnable.h"

#include <variant>

namespace carina {

/// Runs a WHILE or an IF of a compiled file, and its subgraphs on the
/// simulator.
class HostControl {
public:
  /// Whether `op` is one whose subgraphs may hold `ethos-u` operators.
  static bool takes(const CompiledFile &file, const FileOperator &op);

  /// Fails if a subgraph cannot run.
  static llvm::Expected<std::unique_ptr<HostControl>>
  create(const CompiledFile &file, const FileOperator &op,
         const EntryChoice &entry);

  /// `inputs` are those that the `FileOperator` lists.
  llvm::Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs,
                                          int64_t maxTurns);

private:
  llvm::Error readArguments(const CompiledFile &file, const FileOperator &op);

  bool isLoop = false;
  std::vector<std::unique_ptr<Runnable>> callees;
  /// A position among the inputs, or a constant.
  std::vector<std::variant<size_t, Tensor>> arguments;
  /// The last error of a callee.
  std::string problem;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_RUN_HOSTCONTROL_H
