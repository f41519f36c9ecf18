//===- Rows.h - Products, resizing and data movement ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_INTERPRETER_NPU_ROWS_H
#define CARINA_LIB_INTERPRETER_NPU_ROWS_H

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Interpreter/Array.h"

#include "llvm/Support/Error.h"

namespace carina::interpreter {

/// Fills a `result` of zeros for an operation that `readsWholeRows`. A unary
/// one ignores `second`. Fails on an index that is out of range.
llvm::Error computeRows(ethosu::KernelKind kind, const Array &first,
                        const Array &second, Array &result);

/// As `npu.resize`.
void resize(const Array &input, ethosu::KernelKind kind, npu::WindowAttr window,
            Array &result);

} // namespace carina::interpreter

#endif // CARINA_LIB_INTERPRETER_NPU_ROWS_H
