//===- OperatorTable.h - What the importer takes ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_IMPORT_OPERATORTABLE_H
#define CARINA_IMPORT_OPERATORTABLE_H

#include "llvm/Support/raw_ostream.h"

namespace carina {

/// Prints the importer's rules for TFLite operators as a Markdown table.
void printTFLiteOperators(llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_IMPORT_OPERATORTABLE_H
