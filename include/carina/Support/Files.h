//===- Files.h - Reading and writing whole files ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_FILES_H
#define CARINA_SUPPORT_FILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <vector>

namespace carina {

/// Refuses a file beyond `kMaxFileBytes`. "-" is the standard input.
llvm::Expected<std::vector<uint8_t>> readFile(llvm::StringRef path);

/// Replaces the file in one step, so that a failure leaves the old one whole.
/// Devices and pipes are written in place, and "-" is the standard output.
llvm::Error writeFile(llvm::StringRef path, llvm::ArrayRef<uint8_t> bytes);

struct OutputFile {
  std::string path;
  llvm::ArrayRef<uint8_t> bytes;
};

/// Replaces no file until all are written, so that a failure leaves the old
/// ones matching each other. Those without a path are left out.
llvm::Error writeFiles(llvm::ArrayRef<OutputFile> files);

} // namespace carina

#endif // CARINA_SUPPORT_FILES_H
