//===- Compile.h - From a model's bytes to a compiled file's ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_COMPILE_H
#define CARINA_DRIVER_COMPILE_H

#include "carina/Driver/Explore.h"
#include "carina/Driver/Messages.h"
#include "carina/Import/LoadModel.h"
#include "carina/Pipelines/OpenCL.h"
#include "carina/Report/Analysis.h"

#include <map>

namespace carina {

enum class OutputFormat { TFLite, Raw, C, Micro, Package };

struct CompileOptions {
  static constexpr llvm::StringLiteral kOpenCL = "opencl";

  /// Takes an option under its name on the command line of `carina compile`.
  /// That of a flag has an empty value.
  llvm::Error set(llvm::StringRef name, llvm::StringRef value);
  /// Fails if there is no target, or if options contradict each other.
  llvm::Error check() const;

  /// The options of every target, and those that only one has.
  void declareCommon(OptionList &list);
  void declareForEthosU(OptionList &list);
  void declareForOpenCL(OptionList &list);
  /// Those for OpenCL without the delegate's.
  void declareForPackage(OptionList &list);
  OptionList declareAll();

  bool isOpenCL = false;
  ImportOptions import;
  /// Whether a TFLite model loses the conversions from and to float at its
  /// ends.
  bool quantisesIo = false;
  /// Whether the interpreter compares results before and after each pass.
  bool verifiesPasses = false;
  bool writesPage = false;

  EthosUOptions ethosU;
  bool explores = false;
  /// Whether the file keeps its `Origins`.
  bool hasDebugInfo = false;
  /// Whether anybody reads the report's cycles, which take time to find.
  bool needsCycles = true;
  int payloadVersion = 1;
  std::optional<int64_t> flashLimit;
  /// By default a package for OpenCL, and otherwise a .tflite.
  std::optional<OutputFormat> format;
  OutputFormat getFormat() const {
    return format.value_or(isOpenCL ? OutputFormat::Package
                                    : OutputFormat::TFLite);
  }
  bool writesSources() const {
    return format == OutputFormat::C || format == OutputFormat::Micro;
  }
  /// What C sources are named after.
  std::string stem = "model";

  OpenCLOptions openCL;
  /// About what a CPU computes while a GPU is started and waited for.
  int64_t minPartWork = 1'000'000;

  /// Hears the name of each pass as it starts.
  std::function<void(llvm::StringRef)> progress;
  /// Hears when the bytes of the model are no longer needed.
  std::function<void()> releaseModel;
  /// The options of the target that `set` has taken, with their last stages.
  std::map<std::string, int> given;

private:
  /// An option that was set, for each kind of target.
  std::string ethosUOption, openCLOption;
};

/// Reads `[NAME=]1x8x8x3`.
llvm::Expected<InputShape> parseInputShape(llvm::StringRef text);

struct Compilation {
  std::vector<uint8_t> bytes;
  /// For C sources, what `bytes` includes.
  std::string header;
  /// The report as text and as JSON.
  std::string summary, json;
  /// If the options ask for it.
  std::string page;

  /// The rest is only for an Ethos-U.
  /// It is absent if several subgraphs are compiled.
  std::optional<CompiledFile> file;
  std::optional<Report> report;
  /// Only if the options need cycles.
  std::optional<Analysis> analysis;
  std::vector<TradeOff> curve;
  /// What more or less SRAM than this file's would change, if there is a curve.
  std::string tradeOffAdvice;
};

/// Runs the target's pipeline on a model, or on IR from where that has come to.
/// Messages call it `name`. Nothing is printed or written.
mlir::FailureOr<Compilation> compile(llvm::ArrayRef<uint8_t> model,
                                     llvm::StringRef name,
                                     const CompileOptions &options,
                                     const MessageHandler &handler);

/// What `--io-type quantised` makes of a model.
mlir::FailureOr<std::vector<uint8_t>> quantiseIo(llvm::ArrayRef<uint8_t> model,
                                                 llvm::StringRef name,
                                                 const ImportOptions &options,
                                                 const MessageHandler &handler);

/// The page of supported operators and limits, in Markdown.
void printOperators(llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_DRIVER_COMPILE_H
