//===- Invoke.cpp - carina invoke -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"
#include "Flags.h"
#include "carina/Board/Counters.h"
#include "carina/EthosU/SystemChoice.h"
#include "carina/Support/Files.h"

using namespace carina;
using namespace carina::tool;

static ExitStatus run();
static Command
    command("invoke",
            "Answer a call of the stand-in for Arm's driver, on the simulator",
            run);
static cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("CALL"),
                                 cl::sub(command));
static cl::opt<std::string> outputPath("o", cl::Required,
                                       cl::value_desc("FILE"),
                                       cl::desc("Where to write the answer"),
                                       cl::sub(command),
                                       cl::cat(getCategory()));
static Flags flags(command,
                   {"board", "config", "system-config", "memory-mode"});

static ExitStatus run() {
  CompileOptions options;
  if (llvm::Error error = flags.applyTo(options))
    return refuseUsage(toString(std::move(error)));
  llvm::Expected<std::vector<uint8_t>> call = readFile(path);
  if (!call)
    return refuse(call.takeError());
  const npu::SetTargetPassOptions &target = options.ethosU.target;
  auto answer = board::answerDriverCall(
      *call, [&](const ethosu::Description &accelerator) {
        return ethosu::SystemChoice{target.configs, target.systemConfig,
                                    target.memoryMode}
            .resolve(accelerator);
      });
  if (!answer)
    return refuse(path, answer.takeError());
  llvm::SmallVector<llvm::StringRef> inputs = {path};
  llvm::append_range(inputs, target.configs);
  if (llvm::Error error = writeFiles(OutputFile{outputPath, *answer}, inputs))
    return refuse(std::move(error));
  return ExitStatus::Success;
}
