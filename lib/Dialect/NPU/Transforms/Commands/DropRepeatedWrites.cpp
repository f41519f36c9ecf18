//===- DropRepeatedWrites.cpp - Shortens the stream -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/NPU.h"

namespace carina::npu {
#define GEN_PASS_DEF_DROPREPEATEDWRITESPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static void dropRepeatedWrites(ProgramOp program) {
  // Nothing is known about a register until the stream has written it.
  DenseMap<unsigned, Command> registers;
  auto forget = [&](ArrayRef<uint16_t> codes) {
    for (uint16_t code : codes)
      registers.erase(code);
  };
  const Accelerator *accelerator = findAccelerator(program);
  ArrayRef<uint16_t> spoiled;
  for (IssueOp issue : program.getOps<IssueOp>()) {
    SmallVector<Command> commands = issue.getCommands();
    ArrayRef<uint16_t> before = spoiled;
    if (accelerator && accelerator->startsKernel(commands.back()))
      spoiled = accelerator->getSpoiledRegisters(commands);
    forget(spoiled);
    llvm::erase_if(commands, [&](const Command &command) {
      return command.isRegister() &&
             std::exchange(registers[command.code], command) == command;
    });
    issue.setCommands(commands);
    forget(before);
    forget(spoiled);
  }
}

namespace {
struct DropRepeatedWritesPass
    : npu::impl::DropRepeatedWritesPassBase<DropRepeatedWritesPass> {
  void runOnOperation() override {
    if (failed(verifyLevel(getOperation(), Level::Commands)))
      return signalPassFailure();
    llvm::for_each(getOperation().getOps<ProgramOp>(), dropRepeatedWrites);
  }
};
} // namespace
