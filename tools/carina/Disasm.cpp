//===- Disasm.cpp - carina disasm -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Packages.h"
#include "carina/Report/PackageReport.h"
#include "carina/Simulator/Disassembler.h"
#include "carina/Support/Files.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command
    command("disasm",
            "Print the command stream or the OpenCL C of a compiled model",
            run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));

static ExitStatus run() {
  auto bytes = readFile(path);
  if (!bytes)
    return refuse(bytes.takeError());
  if (isPackageFile(path)) {
    auto package = readPackage(*bytes);
    if (!package)
      return refuse(path, package.takeError());
    disassemble(*package, llvm::outs());
    return ExitStatus::Success;
  }
  auto file = readCompiledFile(*bytes);
  if (!file)
    return refuse(path, file.takeError());
  for (auto [index, op] : llvm::enumerate(file->operators)) {
    if (file->operators.size() > 1)
      llvm::outs() << "; operator " << index << ": "
                   << (op.program ? "ethos-u" : op.name + " on the CPU")
                   << "\n";
    if (!op.program)
      continue;
    if (llvm::Error error = disassemble(*op.program, llvm::outs())) {
      llvm::outs().flush();
      return refuse(path, std::move(error));
    }
  }
  return ExitStatus::Success;
}
