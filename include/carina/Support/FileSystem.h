//===- FileSystem.h - Files, for code that links no LLVM --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_FILESYSTEM_H
#define CARINA_SUPPORT_FILESYSTEM_H

#include "carina/Support/Bytes.h"
#include "carina/Support/Result.h"

#include <functional>

namespace carina {

struct OutputFile {
  std::string path;
  ByteSpan bytes;
  /// For a name that the user has not given: whether an earlier file with this
  /// content is ours to replace.
  std::function<bool(std::string_view)> isOurs;
};

/// Files.h has these for code that uses LLVM, and explains them.
namespace standalone {

using Paths = std::span<const std::string>;

Result<std::vector<uint8_t>> readFile(const std::string &path);
MaybeFailure checkOutputPaths(Paths outputs, Paths inputs);
MaybeFailure writeFiles(std::span<const OutputFile> files, Paths inputs);

} // namespace standalone
} // namespace carina

#endif // CARINA_SUPPORT_FILESYSTEM_H
