//===- DotProducts.h - Each vendor's dot product ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_TARGET_OPENCL_DOTPRODUCTS_H
#define CARINA_LIB_TARGET_OPENCL_DOTPRODUCTS_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace carina::clgpu {

/// One extension's dot product of bytes. Kernels call a macro, and a build
/// option picks its definition, so that one source serves every extension.
struct DotSpelling {
  llvm::StringLiteral extension;
  bool isUnsigned;
  /// The built-in on `a`, `b` and `sum`.
  llvm::StringLiteral call;
  /// Khronos's is the default, and needs OpenCL C 3.0.
  llvm::StringLiteral options;
};

/// In order of preference.
llvm::SmallVector<DotSpelling> getDotSpellings(bool isUnsigned);

inline llvm::StringRef getDotMacro(bool isUnsigned) {
  return isUnsigned ? "DOT_UNSIGNED" : "DOT_SIGNED";
}

/// The lines that define that macro.
std::string defineDotMacro(bool isUnsigned);

} // namespace carina::clgpu

#endif // CARINA_LIB_TARGET_OPENCL_DOTPRODUCTS_H
