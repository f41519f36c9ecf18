//===- TFLiteFile.h - Checked access to a .tflite ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A flatbuffer that verifies can still hold indices that lead nowhere. These
// functions follow the indices and report those that do.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TFLITEFILE_H
#define CARINA_FORMATS_TFLITEFILE_H

#include "carina/Formats/TFLite_generated.h"
#include "carina/Support/TensorInfo.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace carina::tflite {

/// The only version of the format that is in use.
constexpr uint32_t kSchemaVersion = 3;

/// Stands for an optional input that an operator does not have.
constexpr int32_t kLeftOut = -1;

/// Whether `file` says that it is a TFLite file. It may still be damaged.
bool hasIdentifier(llvm::ArrayRef<uint8_t> file);

/// Verifies the flatbuffer and returns its root, which points into `file` and
/// has at least one subgraph.
llvm::Expected<const Model *> readModel(llvm::ArrayRef<uint8_t> file);

/// The number of elements of a vector that may be absent.
template <typename T>
int64_t getSize(const flatbuffers::Vector<T> *vector) {
  return vector ? vector->size() : 0;
}

/// The elements of a vector that may be absent.
template <typename To, typename From>
std::vector<To> toVector(const flatbuffers::Vector<From> *vector) {
  return vector ? std::vector<To>(vector->begin(), vector->end())
                : std::vector<To>();
}

/// The text of a string that may be absent.
llvm::StringRef toStringRef(const flatbuffers::String *string);

/// The entry of the model's operator codes that `op` refers to.
llvm::Expected<const OperatorCode *> getOperatorCode(const Model &model,
                                                     const Operator &op);

/// The operator that `code` stands for, whichever of its fields holds it.
BuiltinOperator getBuiltinOperator(const OperatorCode &code);

/// A name for messages: "CONV_2D", or a custom operator's own.
std::string getOperatorName(const OperatorCode &code);

/// False only for the operators that are known not to.
bool mayCallSubgraphs(BuiltinOperator code);

/// A variable tensor of `op` that the first subgraph uses elsewhere too. Such
/// operators must all see the same memory, so none can be taken by itself.
std::optional<int32_t> findSharedVariable(const Model &model,
                                          const Operator &op);

/// The bytes of buffer `index`, inside the flatbuffer or behind it.
llvm::Expected<llvm::ArrayRef<uint8_t>>
getBufferData(llvm::ArrayRef<uint8_t> file, const Model &model, uint32_t index);

/// Describes tensor `index` of the first subgraph, with its name in the
/// signature if it has one. Fails unless its type is an `ElementType`, its size
/// is below 2 GiB and it has as many scales as zero points.
llvm::Expected<TensorInfo> getTensorInfo(const Model &model, int64_t index);

/// Fails if a signature or metadata names something that does not exist.
llvm::Error checkSurroundings(llvm::ArrayRef<uint8_t> file, const Model &model);

/// The key of the first subgraph's signature; empty if it has none.
llvm::StringRef getSignatureKey(const Model &model);

/// The format's name for an element type.
TensorType getTensorType(ElementType type);

} // namespace carina::tflite

#endif // CARINA_FORMATS_TFLITEFILE_H
