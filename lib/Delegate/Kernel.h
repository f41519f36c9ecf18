//===- Kernel.h - The delegate's operators ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DELEGATE_KERNEL_H
#define CARINA_LIB_DELEGATE_KERNEL_H

#include "LiteRT.h"
#include "carina-c/Runtime.h"
#include "carina/Support/Bytes.h"
#include "carina/Support/Result.h"

#include <memory>

namespace carina::delegate {

/// What runs in the place of one custom operator.
class Kernel {
public:
  explicit Kernel(const litert::Node &node)
      : inputs(node.inputs->get().begin(), node.inputs->get().end()),
        outputs(node.outputs->get().begin(), node.outputs->get().end()) {}
  virtual ~Kernel() = default;

  /// Checks the operator while the model is loaded. Its tensors all exist.
  virtual MaybeFailure load(litert::Context &context, ByteSpan options) = 0;
  virtual MaybeFailure prepare(litert::Context &context) {
    return std::nullopt;
  }
  virtual MaybeFailure invoke(litert::Context &context) = 0;

  const std::vector<int> inputs, outputs;

protected:
  /// Empty unless the file has the tensor's data.
  static ByteSpan getConstant(const litert::Tensor &tensor) {
    return tensor.allocationType == litert::kReadOnly && tensor.data
               ? ByteSpan(tensor.data, tensor.bytes)
               : ByteSpan();
  }
};

struct Settings {
  std::optional<std::string> device, cacheDirectory;
  CarinaTier tier = CarinaTierAuto;
};

std::unique_ptr<Kernel> createPackageKernel(const litert::Node &node,
                                            Settings settings);

/// An `ethos-u` operator may leave values there for the next of its subgraph.
using Scratch = std::shared_ptr<std::vector<uint8_t>>;

/// Only in a build with the compiler, whose simulator it uses.
std::unique_ptr<Kernel> createEthosUKernel(const litert::Node &node,
                                           Scratch scratch);

} // namespace carina::delegate

#endif // CARINA_LIB_DELEGATE_KERNEL_H
