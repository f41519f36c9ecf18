//===- EntryFlag.h - The flag that both importers have ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_ENTRYFLAG_H
#define CARINA_LIB_IMPORT_ENTRYFLAG_H

#include "llvm/Support/CommandLine.h"

namespace carina {

/// `carina-translate --entry`, which the first call registers.
inline const std::string &getEntryFlag() {
  static llvm::cl::opt<std::string> entry(
      "entry", llvm::cl::value_desc("NAME"),
      llvm::cl::desc("The only signature or public function to import"));
  return entry.getValue();
}

} // namespace carina

#endif // CARINA_LIB_IMPORT_ENTRYFLAG_H
