//===- TFLiteSubgraphs.h - Models of several subgraphs ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The rest of Carina looks only at the first subgraph of a model. Any other is
// extracted as a model of its own, and compiled models are linked again.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TFLITESUBGRAPHS_H
#define CARINA_FORMATS_TFLITESUBGRAPHS_H

#include "carina/Formats/TFLiteFile.h"

#include <map>

namespace carina::tflite {

/// A way to run a model: a signature, or the first subgraph if it has none.
struct Entry {
  std::string name;
  int32_t subgraph = 0;
  const SignatureDef *signature = nullptr;
};

/// In the order of their subgraphs, which need not exist.
std::vector<Entry> getEntries(const Model &model);
std::vector<std::string> getEntryNames(const Model &model);

/// By the tensor's name or that in the signature. The subgraph must exist.
bool hasInput(const Model &model, const Entry &entry, llvm::StringRef name);

/// The subgraphs that an operator of `file` runs: for WHILE the condition and
/// the body, and for IF the two branches. Fails unless they exist.
llvm::Expected<std::vector<int32_t>> getCallees(llvm::ArrayRef<uint8_t> file,
                                                const Model &model,
                                                const Operator &op);

/// A subgraph that goes into a linked model.
struct LinkedGraph {
  llvm::ArrayRef<uint8_t> file;
  int32_t subgraph = 0;
  /// One of the file's, which then names the copy.
  const SignatureDef *signature = nullptr;
  /// Is added to the offsets that the file's memory plan gives its tensors.
  int64_t shift = 0;
  /// By operator, the linked graphs that it runs instead of the file's own.
  std::map<int64_t, std::vector<int32_t>> callees;
};

/// A model of these subgraphs, followed by any others that they run. Equal
/// buffers are stored once, and so are equal subgraphs of CALL_ONCE. It has the
/// metadata of the first graph's file, and a memory plan if that has one.
llvm::Expected<std::vector<uint8_t>>
linkGraphs(llvm::ArrayRef<LinkedGraph> graphs);

/// A model whose first subgraph is this one.
inline llvm::Expected<std::vector<uint8_t>>
extractSubgraph(llvm::ArrayRef<uint8_t> file, int32_t subgraph,
                const SignatureDef *signature = nullptr) {
  return linkGraphs(LinkedGraph{file, subgraph, signature});
}

} // namespace carina::tflite

#endif // CARINA_FORMATS_TFLITESUBGRAPHS_H
