//===- HostVariables.h - Runs resource variables ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_RUN_HOSTVARIABLES_H
#define CARINA_LIB_DRIVER_RUN_HOSTVARIABLES_H

#include "carina/Driver/Runnable.h"
#include "carina/Formats/CompiledFile.h"
#include "carina/Formats/TFLiteFile.h"

#include <map>

namespace carina {

/// Runs a file's VAR_HANDLE, CALL_ONCE, READ_VARIABLE and ASSIGN_VARIABLE.
class HostVariables {
public:
  HostVariables(const CompiledFile &file, VariableValues &values)
      : file(file), values(values) {}

  static bool takes(const FileOperator &op);

  /// Gets an operator ready, in the file's order, or says why it cannot run.
  llvm::Error prepare(const FileOperator &op);
  /// Whether a prepared operator is one of those that Carina adds for state.
  bool isOwn(const FileOperator &op) const;

  llvm::Expected<std::vector<Tensor>> run(const FileOperator &op,
                                          llvm::ArrayRef<Tensor> inputs);

  /// A container and a name.
  using Name = std::pair<std::string, std::string>;
  const VariableValues &getValues() const { return values; }

private:
  /// By the number of a handle in its subgraph.
  using Handles = std::map<int32_t, Name>;

  struct Access {
    Name variable;
    /// What it assigns, if that is a constant.
    llvm::ArrayRef<uint8_t> data;
  };
  llvm::Expected<Access> readAccess(const tflite::SubGraph &graph,
                                    const tflite::Operator &op, Handles &known);
  /// Runs the subgraph of a CALL_ONCE, and returns its last access.
  llvm::Expected<Access> initialise(const tflite::Operator &op);

  const CompiledFile &file;
  const tflite::Model *model = nullptr;
  Handles handles;
  /// By the operator's number in the source.
  std::map<int64_t, Access> accesses;
  VariableValues &values;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_RUN_HOSTVARIABLES_H
