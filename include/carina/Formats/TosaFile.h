//===- TosaFile.h - Checked access to a .tosa -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_TOSAFILE_H
#define CARINA_FORMATS_TOSAFILE_H

#include "carina/Formats/TOSA_generated.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace carina::tosafile {

/// Whether `file` says that it is a TOSA flatbuffer. It may still be damaged.
bool hasIdentifier(llvm::ArrayRef<uint8_t> file);

/// Checks the version, verifies the flatbuffer and returns the block that the
/// graph starts in, which points into `file`.
llvm::Expected<const Block *> readMainBlock(llvm::ArrayRef<uint8_t> file);

/// The block of this name, or the first in the region of this name. `file` must
/// have passed `readMainBlock`.
llvm::Expected<const Block *> findBlock(llvm::ArrayRef<uint8_t> file,
                                        llvm::StringRef name);

/// The bytes of `tensor`, inside the flatbuffer or behind it.
llvm::Expected<llvm::ArrayRef<uint8_t>> getData(llvm::ArrayRef<uint8_t> file,
                                                const Tensor &tensor);

/// The elements of a vector that may be absent.
template <typename T>
auto getElements(const flatbuffers::Vector<T> *vector) {
  std::vector<typename flatbuffers::Vector<T>::return_type> elements;
  for (unsigned index = 0; vector && index < vector->size(); ++index)
    elements.push_back(vector->Get(index));
  return elements;
}

/// The text of a string that may be absent.
inline llvm::StringRef getText(const flatbuffers::String *string) {
  return string ? llvm::StringRef(string->c_str(), string->size()) : "";
}

} // namespace carina::tosafile

#endif // CARINA_FORMATS_TOSAFILE_H
