//===- Expressions.h - Operations as C expressions --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_TARGET_OPENCL_EXPRESSIONS_H
#define CARINA_LIB_TARGET_OPENCL_EXPRESSIONS_H

#include "mlir/IR/Operation.h"

#include <optional>
#include <set>
#include <string>

namespace carina::clgpu {

/// The name of a type in OpenCL C, if it has one. A bool is an `int` that is 1
/// for true, but -1 in a vector, as OpenCL's comparisons give them.
std::optional<std::string> getTypeName(mlir::Type type);

/// The expression for an operation without regions, if there is one. The
/// `operands` are names, literals or in parentheses.
std::optional<std::string> getExpression(mlir::Operation *op,
                                         llvm::ArrayRef<std::string> operands);

/// Whether `pointer` moves by bytes that are counted in 32 bits, as in a kernel
/// that is aligned for a GPU. Its compiler would add up indices and scale them
/// in 64. There an argument also gets its start at each use, not for good in
/// two registers.
bool countsBytes(mlir::Value pointer);

/// `pointer`, whose text is `base`, moved on by `index` elements.
std::string getMoved(mlir::Value pointer, llvm::StringRef base,
                     llvm::StringRef index);

/// Adds what a kernel must declare for `op`'s expression.
void addDeclarations(mlir::Operation *op, std::set<std::string> &lines);

} // namespace carina::clgpu

#endif // CARINA_LIB_TARGET_OPENCL_EXPRESSIONS_H
