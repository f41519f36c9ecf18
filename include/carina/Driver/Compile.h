//===- Compile.h - From a model's bytes to a compiled file's ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_COMPILE_H
#define CARINA_DRIVER_COMPILE_H

#include "carina/Dialect/CLGPU/Utils/Tuning.h"
#include "carina/Driver/Messages.h"
#include "carina/Pipelines/Explore.h"
#include "carina/Pipelines/OpenCL.h"
#include "carina/Report/Report.h"

namespace carina {

/// Names a system as Vela's options do.
struct SystemChoice {
  /// Paths of .ini files. `Arm/vela.ini` stands for the built-in systems.
  std::vector<std::string> configs;
  std::string systemConfig, memoryMode;

  /// Reads the files. What is left open is as in `recorded`, or else the
  /// accelerator's default.
  llvm::Expected<ethosu::System>
  resolve(const ethosu::Accelerator &accelerator, const MessageHandler &handler,
          const std::optional<ethosu::System> &recorded = std::nullopt) const;
  llvm::Expected<std::vector<ethosu::ConfigFile>> readConfigs() const;
};

enum class OutputFormat { TFLite, Raw, C };

struct CompileOptions {
  static constexpr llvm::StringLiteral kOpenCL = "opencl";

  /// Takes an option under its name on the command line of `carina compile`.
  /// That of a flag has an empty value.
  llvm::Error set(llvm::StringRef name, llvm::StringRef value);
  /// Fails if there is no target, or if options contradict each other.
  llvm::Error check() const;

  /// Null for OpenCL.
  const ethosu::Accelerator *accelerator = nullptr;
  bool isOpenCL = false;
  std::vector<InputShape> inputShapes;
  /// Whether the interpreter compares results before and after each pass.
  bool verifiesPasses = false;

  SystemChoice system;
  /// Replaces the memory mode's `arena_cache_size`.
  std::optional<int64_t> arenaCacheBytes;
  npu::PlannerOptions planner;
  bool explores = false;
  /// Whether the file keeps its `Origins`, and whether a page is written.
  bool hasDebugInfo = false;
  bool writesPage = false;
  /// TFLite operators, such as CONV_2D, that stay on the CPU.
  std::vector<std::string> ignoredOperators;
  int64_t tensorAlignment = ethosu::kAlignment;
  bool separatesIo = false;
  /// Whether resource variables keep the state, and not a region of its own.
  bool usesResourceVariables = false;
  int payloadVersion = 1;
  OutputFormat format = OutputFormat::TFLite;
  /// What C sources are named after.
  std::string stem = "model";

  OpenCLOptions openCL;
  /// The file that `carina tune` has written.
  std::string tuningPath;

  /// Hears the name of each pass as it starts.
  std::function<void(llvm::StringRef)> progress;

private:
  /// An option that was set, for each kind of target.
  std::string ethosUOption, openCLOption;
};

/// Reads `[NAME=]1x8x8x3`.
llvm::Expected<InputShape> parseInputShape(llvm::StringRef text);

struct Compilation {
  std::vector<uint8_t> bytes;
  /// With `OutputFormat::C`, what `bytes` includes.
  std::string header;
  /// The report as text and as JSON.
  std::string summary, json;
  /// If the options ask for it.
  std::string page;

  /// The rest is only for an Ethos-U.
  std::optional<CompiledFile> file;
  std::optional<Report> report;
  std::vector<TradeOff> curve;
  /// What more or less SRAM than this file's would change, if there is a curve.
  std::string tradeOffAdvice;
};

/// Compiles whatever `loadModel` reads. Messages call it `name`. Nothing is
/// printed or written.
mlir::FailureOr<Compilation> compile(llvm::ArrayRef<uint8_t> model,
                                     llvm::StringRef name,
                                     const CompileOptions &options,
                                     const MessageHandler &handler);

/// Reports a file that cannot be used as an error of `context`.
mlir::FailureOr<clgpu::Tuning> loadTuning(llvm::StringRef path,
                                          mlir::MLIRContext *context);

/// The page of supported operators and limits, in Markdown.
void printOperators(llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_DRIVER_COMPILE_H
