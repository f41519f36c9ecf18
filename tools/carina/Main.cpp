//===- Main.cpp - The carina program --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Program.h"
#include "Command.h"
#include "Packages.h"
#include "carina/Import/Tosa.h"

using namespace carina::tool;

static ExitStatus dispatch(int argc, char **argv) {
  if (std::optional<ExitStatus> status = handOver({argv, argv + argc}))
    return *status;
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "Carina " CARINA_VERSION "\n"; });
  cl::HideUnrelatedOptions(getCategory());
  if (!cl::ParseCommandLineOptions(
          argc, argv,
          "Compiles neural networks for Arm Ethos-U NPUs and OpenCL\n",
          &llvm::errs()))
    return ExitStatus::Usage;
  for (Command *command : Command::all())
    if (*command)
      return command->run();
  return refuseUsage("no command is given; 'carina --help' lists them");
}

int main(int argc, char **argv) {
  // Before the handlers for crashes, since here one is an answer.
  if (argc == 2 && argv[1] == carina::kPrintBytecodeFlag) {
    carina::printBytecode(carina::createContext(carina::printMessage).get());
    return 0;
  }
  InitProgram init(argc, argv);
  return static_cast<int>(dispatch(argc, argv));
}
