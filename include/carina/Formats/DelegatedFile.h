//===- DelegatedFile.h - A .tflite with parts for the GPU -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_DELEGATEDFILE_H
#define CARINA_FORMATS_DELEGATEDFILE_H

#include "carina/Formats/TFLiteFile.h"

#include "llvm/Support/JSON.h"

#include <variant>

namespace carina {

/// Tensors are those of the source's first subgraph.
struct PackageOperator {
  std::vector<uint8_t> package;
  std::vector<int32_t> inputs, outputs;
  bool hasState = false;
};

/// Such an operator, or the number of one of the source's.
using DelegatedOperator = std::variant<PackageOperator, int64_t>;

/// What went where, and why.
struct Placement {
  struct Part {
    std::string entry;
    /// As messages name them.
    std::vector<std::string> operators;
    /// Why the CPU has them. Empty if the GPU does.
    std::string reason;
    int64_t work = 0, transferBytes = 0, packageBytes = 0;
  };

  llvm::json::Value toJson() const;
  void print(llvm::raw_ostream &os) const;

  std::vector<Part> parts;
};

/// `source`, with these operators in its first subgraph.
llvm::Expected<std::vector<uint8_t>>
writeDelegatedFile(llvm::ArrayRef<uint8_t> source,
                   llvm::ArrayRef<DelegatedOperator> operators,
                   const Placement &placement);

/// Nothing unless `writeDelegatedFile` has made the file.
llvm::Expected<std::optional<Placement>>
readPlacement(llvm::ArrayRef<uint8_t> file);

} // namespace carina

#endif // CARINA_FORMATS_DELEGATEDFILE_H
