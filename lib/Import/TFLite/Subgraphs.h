//===- Subgraphs.h - One subgraph as a function -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SUBGRAPHS_H
#define CARINA_LIB_IMPORT_TFLITE_SUBGRAPHS_H

#include "carina/Import/TFLite.h"

#include <set>

namespace carina::tflite {

/// What an entry must know of the model's other entries.
struct Sharing {
  /// The resource variables that several entries use, by `getVariableName`.
  std::set<std::string> variables;
  /// Whether all resource variables must be left to the CPU.
  bool isOnCpu = false;
};

inline std::string getVariableName(llvm::StringRef container,
                                   llvm::StringRef name) {
  return (container + (container.empty() ? "" : "/") + name).str();
}

/// A module whose `@main` is the first subgraph of `file`.
mlir::OwningOpRef<mlir::ModuleOp>
importFirstSubgraph(llvm::ArrayRef<uint8_t> file, llvm::StringRef fileName,
                    mlir::MLIRContext *context, const ImportOptions &options,
                    const Sharing &sharing = {});

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_SUBGRAPHS_H
