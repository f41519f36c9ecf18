//===- Files.h - Reading and writing whole files ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_FILES_H
#define CARINA_SUPPORT_FILES_H

#include "carina/Support/FileSystem.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace carina {

/// Refuses a file beyond `kMaxFileBytes`. "-" is the standard input.
llvm::Expected<std::vector<uint8_t>> readFile(llvm::StringRef path);

/// Replaces the file in one step, so that a failure leaves the old one whole.
/// Devices and pipes are written in place, and "-" is the standard output.
llvm::Error writeFile(llvm::StringRef path, llvm::ArrayRef<uint8_t> bytes);

/// Fails if an output is an input or another output, through whatever links and
/// spellings. Empty paths are left out.
llvm::Error checkOutputPaths(llvm::ArrayRef<llvm::StringRef> outputs,
                             llvm::ArrayRef<llvm::StringRef> inputs);

/// Replaces no file until all are written, so that a failure leaves the old
/// ones matching each other. Those without a path are left out. Nothing is
/// written if one of `inputs`, or a file that is not ours, is in the way.
llvm::Error writeFiles(llvm::ArrayRef<OutputFile> files,
                       llvm::ArrayRef<llvm::StringRef> inputs = {});

} // namespace carina

#endif // CARINA_SUPPORT_FILES_H
