//===- EntryNames.h - Choosing an entry by its name -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_ENTRYNAMES_H
#define CARINA_SUPPORT_ENTRYNAMES_H

#include "carina/Support/Error.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringExtras.h"

namespace carina {

/// What an entry is called if its file gives it no name.
constexpr llvm::StringLiteral kDefaultEntryName = "main";

/// Each is compiled by itself, and may be as large as the whole file.
constexpr size_t kMaxEntries = 64;

/// "'prefill', 'decode'".
inline std::string listEntries(llvm::ArrayRef<std::string> names) {
  return "'" + llvm::join(llvm::map_range(names, makePrintable), "', '") + "'";
}

/// The position of `wanted` among `names`. An empty name means the first.
inline llvm::Expected<size_t> findEntry(llvm::ArrayRef<std::string> names,
                                        llvm::StringRef wanted) {
  const std::string *found =
      wanted.empty() ? names.begin() : llvm::find(names, wanted);
  if (found == names.end())
    return makeError("the model has no entry '{0}'; it has {1}",
                     makePrintable(wanted), listEntries(names));
  return found - names.begin();
}

} // namespace carina

#endif // CARINA_SUPPORT_ENTRYNAMES_H
