//===- Description.cpp - The facts about an NPU ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Description.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina::ethosu;

std::optional<std::string> Limit::check(int64_t value) const {
  if (value <= most)
    return std::nullopt;
  return llvm::formatv("its {0} is {1}, but the NPU allows at most {2}",
                       quantity, value, most);
}

const NativeOperation *Description::findOperation(KernelKind kind) const {
  auto found = std::ranges::find(operations, kind, &NativeOperation::kind);
  return found == operations.end() ? nullptr : &*found;
}

bool Description::canCompute(KernelKind kind, int64_t inputBits,
                             int64_t resultBits) const {
  auto allows = [](Widths widths, int64_t bits) {
    return widths != (bits < 32 ? Widths::Wide : Widths::Narrow);
  };
  const NativeOperation *operation = findOperation(kind);
  return operation && allows(operation->inputs, inputBits) &&
         allows(operation->results, resultBits);
}

bool Description::readsBricks(KernelKind kind) const {
  const NativeOperation *operation = findOperation(kind);
  return operation && operation->readsBricks;
}

bool Description::writesBricks(KernelKind kind) const {
  const NativeOperation *operation = findOperation(kind);
  return operation && operation->writesBricks;
}
