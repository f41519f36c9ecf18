//===- Command.h - What the subcommands have in common ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each subcommand is one file that defines a `Command` and its options:
//
//   static ExitStatus run();
//   static Command command("name", "What it does", run);
//   static cl::opt<bool> flag("flag", cl::sub(command),
//   cl::cat(getCategory()));
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_COMMAND_H
#define CARINA_TOOLS_CARINA_COMMAND_H

#include "carina/Driver/Compile.h"
#include "carina/Driver/Runnable.h"

#include "llvm/Support/CommandLine.h"

#include <memory>

namespace carina::tool {

namespace cl = llvm::cl;

enum class ExitStatus { Success = 0, Refused = 1, Usage = 2 };

class Command : public cl::SubCommand {
public:
  Command(llvm::StringRef name, llvm::StringRef description,
          ExitStatus (*run)());

  /// Every command that the program has.
  static std::vector<Command *> &all();

  ExitStatus (*const run)();
};

/// The category of the options that `--help` shows.
cl::OptionCategory &getCategory();

/// Print "error: ..." and return the exit status that goes with it.
ExitStatus refuse(llvm::Error error);
ExitStatus refuse(llvm::StringRef file, llvm::Error error);
ExitStatus refuseUsage(const llvm::Twine &message);

void warn(const llvm::Twine &message);

/// If `options` ask for a part of a model or for other types at its ends,
/// replaces its file with that, and resets them. Fails with a message printed.
bool applyCut(std::vector<uint8_t> &file, llvm::StringRef path,
              CompileOptions &options);

/// `Runnable::create` for a file, with messages printed.
std::unique_ptr<Runnable> loadRunnable(llvm::StringRef path,
                                       CompileOptions options);

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_COMMAND_H
