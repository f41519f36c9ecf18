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
#include "carina/Support/Names.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command
    command("disasm",
            "Print the command stream or the OpenCL C of a compiled model",
            run);
static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("COMPILED"), cl::sub(command));

static llvm::Error print(const CompiledFile &graph) {
  for (auto [index, op] : llvm::enumerate(graph.operators)) {
    if (graph.operators.size() > 1 || !op.program)
      llvm::outs() << "; operator " << index << ": "
                   << (op.program ? "ethos-u" : op.name + " on the CPU")
                   << "\n";
    if (op.program)
      if (llvm::Error error = disassemble(*op.program, llvm::outs()))
        return error;
  }
  return llvm::Error::success();
}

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
  auto graphs = readCompiledGraphs(*bytes);
  if (!graphs)
    return refuse(path, graphs.takeError());
  for (auto [index, graph] : llvm::enumerate(*graphs)) {
    if (graphs->size() > 1)
      llvm::outs() << "; subgraph " << index << ": "
                   << makePrintable(graph.name) << "\n";
    if (llvm::Error error = print(graph)) {
      llvm::outs().flush();
      return refuse(path, std::move(error));
    }
  }
  return ExitStatus::Success;
}
