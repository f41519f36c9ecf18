//===- Signature.h - Attributes of many arguments ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_SIGNATURE_H
#define CARINA_DIALECT_UTILS_SIGNATURE_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace carina {

// The context keeps each list of attributes that a function ever had, so
// changing arguments or results one by one takes quadratic memory.

using EditAttrs = llvm::function_ref<void(unsigned, mlir::NamedAttrList &)>;

void editArgAttrs(mlir::FunctionOpInterface function, EditAttrs edit);
void editResultAttrs(mlir::FunctionOpInterface function, EditAttrs edit);

} // namespace carina

#endif // CARINA_DIALECT_UTILS_SIGNATURE_H
