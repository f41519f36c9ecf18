//===- Subgraphs.h - One subgraph as a function -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_SUBGRAPHS_H
#define CARINA_LIB_IMPORT_TFLITE_SUBGRAPHS_H

#include "carina/Import/TFLite.h"

#include <memory>
#include <set>

namespace carina::tflite {

/// What a subgraph must know of the model's others.
struct Sharing {
  /// The resource variables that several entries use, by `getVariableName`.
  std::set<std::string> variables;
  /// Whether all resource variables must be left to the CPU.
  bool isOnCpu = false;

  /// What the names of the functions that it runs start with.
  std::string name = "main";
  /// How many loops and branches are around it, and how many more subgraphs of
  /// those the model may have compiled.
  int depth = 0;
  std::shared_ptr<int64_t> calleesLeft = std::make_shared<int64_t>(256);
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
