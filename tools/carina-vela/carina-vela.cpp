//===- carina-vela.cpp - Carina under Vela's command line -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Program.h"
#include "carina/Driver/Vela.h"

int main(int argc, char **argv) {
  carina::tool::InitProgram init(argc, argv);
  llvm::SmallVector<llvm::StringRef> arguments(argv + 1, argv + argc);
  return carina::runAsVela(arguments, llvm::outs(), carina::printMessage);
}
