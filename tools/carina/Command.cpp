//===- Command.cpp - What the subcommands have in common ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"

#include "carina/Support/Files.h"

#include "llvm/Support/WithColor.h"

using namespace carina;
using namespace carina::tool;
using llvm::StringRef;
using llvm::WithColor;

Command::Command(StringRef name, StringRef description, ExitStatus (*run)())
    : SubCommand(name, description), run(run) {
  all().push_back(this);
}

std::vector<Command *> &Command::all() {
  static std::vector<Command *> commands;
  return commands;
}

cl::OptionCategory &tool::getCategory() {
  static cl::OptionCategory category("Options");
  return category;
}

//===----------------------------------------------------------------------===//
// Messages
//===----------------------------------------------------------------------===//

ExitStatus tool::refuse(llvm::Error error) {
  printMessage(Message::fromError(std::move(error), ""));
  return ExitStatus::Refused;
}

ExitStatus tool::refuse(StringRef file, llvm::Error error) {
  printMessage(Message::fromError(std::move(error), file));
  return ExitStatus::Refused;
}

ExitStatus tool::refuseUsage(const llvm::Twine &message) {
  WithColor::error() << message << "\n";
  return ExitStatus::Usage;
}

void tool::warn(const llvm::Twine &message) {
  WithColor::warning() << message << "\n";
}

bool tool::applyCut(std::vector<uint8_t> &file, StringRef path,
                    CompileOptions &options) {
  if (std::exchange(options.quantisesIo, false)) {
    auto quantised = quantiseIo(file, path, options.import, printMessage);
    if (failed(quantised))
      return false;
    file = std::move(*quantised);
  }
  if (options.import.cut.empty())
    return true;
  auto part = cutModel(file, path, createContext(printMessage, path).get(),
                       std::exchange(options.import, {}));
  if (succeeded(part))
    file = std::move(*part);
  return succeeded(part);
}

std::unique_ptr<Runnable> tool::loadRunnable(StringRef path,
                                             CompileOptions options) {
  auto bytes = readFile(path);
  if (!bytes)
    refuse(bytes.takeError());
  else if (applyCut(*bytes, path, options))
    return Runnable::create(*bytes, path, printMessage,
                            options.import.inputShapes, nullptr,
                            {options.import.entry});
  return nullptr;
}
