//===- Program.h - What each program does first -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_PROGRAM_H
#define CARINA_TOOLS_PROGRAM_H

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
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

/// For the programs that hold the compiler.
struct InitProgram : llvm::InitLLVM {
  InitProgram(int &argc, char **&argv) : InitLLVM(argc, argv) {
    llvm::setBugReportMsg("This is a bug in Carina. Please report it.\n");
    reportExhaustion();
  }
};

} // namespace carina::tool

#endif // CARINA_TOOLS_PROGRAM_H
