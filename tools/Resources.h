//===- Resources.h - Running out of memory or disk --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_RESOURCES_H
#define CARINA_TOOLS_RESOURCES_H

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstdlib>

namespace carina::tool {

/// Makes a lack of memory, or a limit on the size of files, an error and not a
/// crash. It must follow `InitLLVM`, which takes both for crashes.
inline void reportExhaustion() {
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_out_of_memory_new_handler();
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    llvm::errs() << "error: out of memory\n";
    std::_Exit(1);
  });
}

} // namespace carina::tool

#endif // CARINA_TOOLS_RESOURCES_H
