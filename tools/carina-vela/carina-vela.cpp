//===- carina-vela.cpp - Carina under Vela's command line -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Resources.h"
#include "carina/Driver/Vela.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("This is a bug in Carina. Please report it.\n");
  carina::tool::reportExhaustion();
  llvm::SmallVector<llvm::StringRef> arguments(argv + 1, argv + argc);
  return carina::runAsVela(arguments, llvm::outs(), carina::printMessage);
}
