//===- Command.cpp - What the subcommands have in common ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Command.h"

#include "carina/Pipelines/Registration.h"
#include "carina/Support/Files.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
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
  WithColor::error() << toString(std::move(error)) << "\n";
  return ExitStatus::Refused;
}

ExitStatus tool::refuse(StringRef file, llvm::Error error) {
  WithColor::error() << file << ": " << toString(std::move(error)) << "\n";
  return ExitStatus::Refused;
}

ExitStatus tool::refuseUsage(const llvm::Twine &message) {
  WithColor::error() << message << "\n";
  return ExitStatus::Usage;
}

void tool::warn(const llvm::Twine &message) {
  WithColor::warning() << message << "\n";
}

/// The first name or position in `location`, followed by a colon.
static std::string describe(mlir::Location location) {
  if (auto named = location->findInstanceOf<mlir::NameLoc>())
    return named.getName().str() + ": ";
  auto position = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!position)
    return "";
  if (position.getLine() == 0)
    return position.getFilename().str() + ": ";
  return llvm::formatv("{0}:{1}:{2}: ", position.getFilename().getValue(),
                       position.getLine(), position.getColumn());
}

static llvm::raw_ostream &startMessage(mlir::DiagnosticSeverity severity) {
  switch (severity) {
  case mlir::DiagnosticSeverity::Error:
    return WithColor::error();
  case mlir::DiagnosticSeverity::Warning:
    return WithColor::warning();
  case mlir::DiagnosticSeverity::Remark:
    return WithColor::remark();
  case mlir::DiagnosticSeverity::Note:
    return WithColor::note();
  }
  llvm_unreachable("unknown severity");
}

static void print(mlir::Diagnostic &diagnostic) {
  startMessage(diagnostic.getSeverity())
      << describe(diagnostic.getLocation()) << diagnostic << "\n";
  for (mlir::Diagnostic &note : diagnostic.getNotes())
    print(note);
}

std::unique_ptr<mlir::MLIRContext> tool::createContext() {
  mlir::DialectRegistry registry;
  registerAllDialects(registry);
  auto context = std::make_unique<mlir::MLIRContext>(
      registry, mlir::MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  context->getDiagEngine().registerHandler(
      [](mlir::Diagnostic &diagnostic) { print(diagnostic); });
  return context;
}

//===----------------------------------------------------------------------===//
// SystemOptions
//===----------------------------------------------------------------------===//

SystemOptions::SystemOptions(Command &command)
    : configs(
          "config", cl::value_desc("FILE"),
          cl::desc("An .ini file of system configurations and memory modes"),
          cl::sub(command), cl::cat(getCategory())),
      systemConfig("system-config", cl::value_desc("NAME"),
                   cl::desc("The clock and the memories, such as "
                            "Ethos_U55_High_End_Embedded"),
                   cl::sub(command), cl::cat(getCategory())),
      memoryMode("memory-mode", cl::value_desc("NAME"),
                 cl::desc("Which memory holds what, such as Sram_Only, "
                          "Shared_Sram or Dedicated_Sram"),
                 cl::sub(command), cl::cat(getCategory())) {}

llvm::Expected<ethosu::System>
SystemOptions::resolve(const ethosu::Accelerator &accelerator,
                       const std::optional<ethosu::System> &recorded) const {
  std::vector<ethosu::ConfigFile> files;
  for (const std::string &path : configs) {
    // Vela's name for the configurations that are built in here.
    if (path == "Arm/vela.ini" && !llvm::sys::fs::exists(path))
      continue;
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    files.push_back({path, llvm::toStringRef(*bytes).str()});
  }

  StringRef config = systemConfig, mode = memoryMode;
  if (recorded && config.empty() && mode.empty() && files.empty())
    return *recorded;
  if (recorded) {
    config = config.empty() ? recorded->name : config;
    mode = mode.empty() ? recorded->memoryMode : mode;
  }
  std::vector<std::string> warnings;
  auto system = resolveSystem(accelerator, config, mode, files, &warnings);
  for (const std::string &warning : warnings)
    warn(warning);
  return system;
}
