//===- Runnable.h - A model that can be run ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUNNABLE_H
#define CARINA_TOOLS_CARINA_RUNNABLE_H

#include "carina/Support/TensorInfo.h"

#include "llvm/Support/LogicalResult.h"

#include <memory>

namespace carina::tool {

/// A compiled model on the simulator or OpenCL, or a source model on the
/// interpreter. Whatever fails has printed why.
class Runnable {
public:
  virtual ~Runnable() = default;

  /// Goes by the file's content. Null on failure.
  static std::unique_ptr<Runnable> load(llvm::StringRef path);
  /// Refuses a source model.
  static std::unique_ptr<Runnable> loadCompiled(llvm::StringRef path);

  virtual llvm::FailureOr<std::vector<Tensor>>
  run(llvm::ArrayRef<Tensor> values) = 0;

  /// Says what it runs on, as in "the TOSA interpreter".
  virtual std::string describeEngine() const = 0;

  std::vector<TensorInfo> inputs, outputs;
};

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUNNABLE_H
