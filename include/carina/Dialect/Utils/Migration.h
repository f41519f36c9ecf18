//===- Migration.h - Text that a release has saved --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_UTILS_MIGRATION_H
#define CARINA_DIALECT_UTILS_MIGRATION_H

#include "llvm/ADT/StringExtras.h"

namespace carina {

/// Renames the properties of MLIR's generic form that have changed their names.
/// MLIR drops a property that it does not know before any dialect sees it.
inline std::string migrateGenericForm(llvm::StringRef text) {
  return llvm::join(llvm::split(text, "second_core = array<"),
                    "stream_starts = array<");
}

} // namespace carina

#endif // CARINA_DIALECT_UTILS_MIGRATION_H
