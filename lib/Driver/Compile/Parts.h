//===- Parts.h - A TFLite model's operators, in parts -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_COMPILE_PARTS_H
#define CARINA_LIB_DRIVER_COMPILE_PARTS_H

#include "carina/Formats/TFLiteFile.h"

#include <map>
#include <set>

namespace carina {

/// Which operators of a sound model's first subgraph need which.
class OperatorGraph {
public:
  explicit OperatorGraph(llvm::ArrayRef<uint8_t> file);

  /// Says why. Call it for all such operators before `divide`.
  void leaveToCpu(int64_t index, llvm::StringRef reason) {
    reasons.try_emplace(index, reason.str());
  }
  const std::string &getReason(int64_t index) const {
    return reasons.at(index);
  }

  using Operators = std::set<int64_t>;

  /// Runs of operators for the CPU, at even positions, and for the GPU. They
  /// can run in this order, and the CPU's keep their own. Constant operators
  /// are in none.
  std::vector<Operators> divide();

  /// `operators`, and the constant ones that they or `tensors` need. Each side
  /// has its own copy of those, so that weights never become inputs.
  Operators withConstants(Operators operators,
                          std::vector<int32_t> tensors = {}) const;

  /// What `operators` read, and neither write nor find in the file.
  std::vector<int32_t> getInputs(const Operators &operators) const;
  /// What they write of `needed`.
  std::vector<int32_t> getOutputs(const Operators &operators,
                                  const std::set<int32_t> &needed) const;

  const tflite::OperatorCode &getCode(int64_t index) const;
  std::string describe(int64_t index) const;
  int64_t size() const { return tflite::getSize(graph.operators()); }
  std::vector<int32_t> getResults() const {
    return tflite::toVector<int32_t>(graph.outputs());
  }

private:
  std::vector<int32_t> getOperands(int64_t index) const;
  /// Whether the file has its data, or it is a variable.
  bool isStored(int32_t tensor) const;

  llvm::ArrayRef<uint8_t> file;
  const tflite::Model &model;
  const tflite::SubGraph &graph;
  std::map<int32_t, int64_t> producers;
  std::map<int64_t, std::string> reasons;
  /// The operators whose results follow from constants and static shapes.
  Operators constants;
};

} // namespace carina

#endif // CARINA_LIB_DRIVER_COMPILE_PARTS_H
