//===- Text.h - Text as people type and save it -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_TEXT_H
#define CARINA_SUPPORT_TEXT_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace carina {

/// A file's text in UTF-8, without a byte-order mark. Windows' shells save
/// UTF-16, which has one.
std::string decodeText(llvm::StringRef file);

/// Without the underscores between digits, as in `400_000_000`.
std::string dropDigitSeparators(llvm::StringRef number);

/// Reads `65536`, `0x10000`, `64K`, `64 KiB` or `1.5MB`. Units are powers of
/// 1024 however they are spelt, as the sizes of memories are.
std::optional<double> parseBytes(llvm::StringRef text);

} // namespace carina

#endif // CARINA_SUPPORT_TEXT_H
