//===- Idle.h - Models that leave the NPU nothing ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Such a model is an error for the compiler, but Vela lets it pass. So these
// are the ways in which the error can start.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_UTILS_IDLE_H
#define CARINA_DIALECT_NPU_UTILS_IDLE_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace carina::npu::idle {

constexpr llvm::StringLiteral kOnlyFloats =
    "the model computes with floats, but an Ethos-U has only integers";
constexpr llvm::StringLiteral kOnlyCpuOperators =
    "the NPU can run none of the model's operators";
constexpr llvm::StringLiteral kNoOperators = "the NPU has nothing to do";

inline bool isSaidBy(llvm::StringRef message) {
  return llvm::any_of(
      std::array{kOnlyFloats, kOnlyCpuOperators, kNoOperators},
      [&](llvm::StringRef cause) { return message.contains(cause); });
}

} // namespace carina::npu::idle

#endif // CARINA_DIALECT_NPU_UTILS_IDLE_H
