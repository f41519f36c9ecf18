//===- InputLimits.h - The largest input that is read -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_INPUTLIMITS_H
#define CARINA_SUPPORT_INPUTLIMITS_H

#include "carina/Support/Limits.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace carina {

llvm::Error checkFileSize(uint64_t bytes);

/// `expanded` counts each shared part of a flatbuffer as often as it is used.
llvm::Error checkExpansion(int64_t expanded, int64_t fileBytes);

/// Refuses JSON and MLIR that would exhaust the stack of a parser or a printer,
/// and MLIR that leaves its resources open.
llvm::Error checkNesting(llvm::StringRef text);

} // namespace carina

#endif // CARINA_SUPPORT_INPUTLIMITS_H
