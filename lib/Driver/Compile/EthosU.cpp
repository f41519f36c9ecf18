//===- EthosU.cpp - From a module to an Ethos-U's file --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "carina/Dialect/Model/Entries.h"
#include "carina/Formats/Firmware.h"
#include "carina/Report/Page.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/Error.h"
#include "carina/Target/EthosU.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace carina;
using llvm::Error;

namespace {
class EthosUCompiler {
public:
  EthosUCompiler(ModuleOp module, int64_t operators, StringRef name,
                 const CompileOptions &options)
      : module(module), operators(operators), name(name), options(options),
        loc(FileLineColLoc::get(module.getContext(), name, 0, 0)),
        pipeline(options.ethosU) {
    pipeline.from = findEthosUStage(module);
  }

  FailureOr<Compilation> run();

private:
  LogicalResult refuse(Error error) const {
    return emitError(loc) << toString(std::move(error));
  }
  bool holdsTFLite() const {
    return options.getFormat() == OutputFormat::TFLite ||
           options.getFormat() == OutputFormat::Micro;
  }
  LogicalResult checkEntries() const;
  Error serialise();
  /// Leaves the file and its report in `result`.
  LogicalResult lower(ModuleOp copy, const EthosUOptions &chosen,
                      Timings timings);
  void fitFlash();
  void leaveRoomForMicro();
  LogicalResult checkLimits();
  Error wrapForMicro();
  LogicalResult analyse(ModuleOp unplanned);

  ModuleOp module;
  int64_t operators;
  StringRef name;
  const CompileOptions &options;
  Location loc;
  EthosUOptions pipeline;
  std::vector<CompiledFile> graphs;
  Compilation result;
};
} // namespace

LogicalResult EthosUCompiler::checkEntries() const {
  std::vector<std::string> entries = getEntryNames(module);
  OutputFormat format = options.getFormat();
  if (entries.size() > 1 && format != OutputFormat::TFLite)
    return refuse(makeError("the output format '{0}' holds one entry, but the "
                            "model has {1}; pick one with --entry",
                            format == OutputFormat::Raw ? "raw"
                            : format == OutputFormat::C ? "c"
                                                        : "tflm",
                            listEntries(entries)));
  return success();
}

/// Also replaces several `graphs` by all that the file has.
Error EthosUCompiler::serialise() {
  for (CompiledFile &graph : graphs)
    for (FileOperator &op : graph.operators)
      if (op.program)
        op.program->payloadVersion = options.payloadVersion;
  CompiledFile &file = graphs.front();
  if (graphs.size() > 1 && holdsTFLite()) {
    if (Error error = writeCompiledGraphs(graphs, options.hasDebugInfo)
                          .moveInto(result.bytes))
      return error;
    return completeGraphs(graphs);
  }
  if (holdsTFLite())
    return writeCompiledFile(file, options.hasDebugInfo).moveInto(result.bytes);
  // The other formats hold only a program.
  file.source.clear();
  if (options.getFormat() == OutputFormat::Raw)
    return writeRawFile(file).moveInto(result.bytes);
  llvm::Expected<CSources> sources = writeCSources(file, options.stem);
  if (!sources)
    return sources.takeError();
  result.bytes = llvm::arrayRefFromStringRef(sources->source);
  result.header = std::move(sources->header);
  return Error::success();
}

LogicalResult EthosUCompiler::lower(ModuleOp copy, const EthosUOptions &chosen,
                                    Timings timings) {
  if (failed(runPasses(copy, options, [&](OpPassManager &passes) {
        buildTosaToEthosUPipeline(passes, chosen);
      })))
    return failure();
  FailureOr<std::vector<CompiledFile>> translated =
      translateToEthosUGraphs(copy);
  if (failed(translated))
    return failure();
  graphs = std::move(*translated);
  graphs.front().origins->sourceOperators += operators;
  if (Error error = serialise())
    return refuse(std::move(error));
  if (Error error = makeReport(graphs, *graphs.front().system,
                               std::ssize(result.bytes), {.timings = timings})
                        .moveInto(result.report))
    return refuse(std::move(error));
  if (!holdsTFLite())
    result.report->dropInterpreter();
  return success();
}

/// Gives up what takes commands or padding, until the file fits. If it never
/// does, it keeps the options for the smallest.
void EthosUCompiler::fitFlash() {
  struct Rung {
    StringRef flags;
    bool cascades, doubleBuffers, isForSize;
  };
  static constexpr Rung kLadder[] = {
      {"", true, true, false},
      {"--no-cascades", false, true, false},
      {"--no-double-buffering", true, false, false},
      {"--no-cascades --no-double-buffering", false, false, false},
      {"--no-cascades --no-double-buffering --optimise Size", false, false,
       true}};
  const EthosUOptions given = pipeline;
  int64_t least = INT64_MAX;
  StringRef flags;
  for (const Rung &rung : kLadder) {
    EthosUOptions chosen = given;
    chosen.plan.cascade &= rung.cascades;
    chosen.plan.doubleBuffer &= rung.doubleBuffers;
    if (rung.isForSize)
      chosen.plan.objective = npu::Objective::Size;
    OwningOpRef<ModuleOp> copy = module.clone();
    ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
    bool isLowered = succeeded(lower(*copy, chosen, Timings::Rough));
    if (isLowered && result.report->flashBytes < least)
      std::tie(least, pipeline, flags) =
          std::tie(result.report->flashBytes, chosen, rung.flags);
    if (least <= *options.flashLimit || (!isLowered && rung.flags.empty()))
      break;
  }
  if (least <= *options.flashLimit && !flags.empty())
    emitWarning(loc) << "to meet --flash-limit, it is compiled as with "
                     << flags;
}

/// Takes the interpreter's records off the limit of the plan.
void EthosUCompiler::leaveRoomForMicro() {
  OwningOpRef<ModuleOp> copy = module.clone();
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  if (failed(lower(*copy, pipeline, Timings::Rough)) ||
      errorToBool(wrapForMicro()) || result.report->system.hasDedicatedSram())
    return;
  EthosUOptions tighter = pipeline;
  int64_t &limit = tighter.plan.sramLimit,
          needed = *result.report->microArenaBytes;
  if (needed <= limit)
    return;
  limit =
      std::max<int64_t>(limit - (needed - result.report->getSramBytes()), 0);
  copy = module.clone();
  if (succeeded(lower(*copy, tighter, Timings::Rough)))
    pipeline = tighter;
}

LogicalResult EthosUCompiler::checkLimits() {
  Report &report = *result.report;
  if (int64_t limit = options.ethosU.plan.sramLimit; limit >= 0) {
    report.sramLimit = limit;
    if (report.microArenaBytes > limit && !report.system.hasDedicatedSram())
      return refuse(makeError(
          "the arena takes {0} bytes, more than the --sram-limit of {1}; {2} "
          "of them are TFLite Micro's own, and no plan leaves room for those",
          *report.microArenaBytes, limit,
          *report.microArenaBytes - report.getSramBytes()));
    if (report.getSramBytes() > limit)
      return refuse(makeError("the plan in this IR takes {0} bytes of SRAM, "
                              "more than the --sram-limit of {1}",
                              report.getSramBytes(), limit));
  }
  report.flashLimit = options.flashLimit;
  if (options.flashLimit && report.flashBytes > *options.flashLimit)
    return refuse(makeError("the smallest result takes {0} bytes of flash, "
                            "more than the --flash-limit of {1}; {2} of them "
                            "are the NPU's constants and {3} its commands",
                            report.flashBytes, *options.flashLimit,
                            report.constantBytes, report.commandBytes));
  return success();
}

Error EthosUCompiler::wrapForMicro() {
  Report &report = *result.report;
  llvm::Expected<MicroSources> sources = writeMicroSources(
      graphs.size() == 1 ? graphs.front() : joinGraphs(graphs), result.bytes,
      report.getArenaToProvide() + report.kernelScratchBytes -
          report.stateBytes,
      options.stem);
  if (!sources)
    return sources.takeError();
  for (const std::string &kernel : sources->missingKernels)
    emitWarning(loc) << "TFLite Micro has no kernel for "
                     << makePrintable(kernel)
                     << "; the resolver has room for yours";
  report.microArenaBytes = sources->arenaBytes;
  result.bytes = llvm::arrayRefFromStringRef(sources->source);
  result.header = std::move(sources->header);
  return Error::success();
}

/// Draws the curve from `unplanned`, unless that is null.
LogicalResult EthosUCompiler::analyse(ModuleOp unplanned) {
  Report &report = *result.report;
  if (unplanned) {
    auto curve = exploreTradeOffs(unplanned, pipeline,
                                  report.getSramBytes() + kSramStep);
    if (failed(curve))
      return failure();
    result.curve = std::move(*curve);
  }
  if (Error error = Analysis::create(graphs.size() == 1 ? graphs.front()
                                                        : joinGraphs(graphs),
                                     report, llvm::sys::path::filename(name),
                                     result.curve)
                        .moveInto(result.analysis))
    return refuse(std::move(error));
  report.cyclesByType = result.analysis->report.cyclesByType;
  llvm::raw_string_ostream advice(result.tradeOffAdvice);
  result.analysis->printAdvice(advice, "trade-off");
  if (options.writesPage)
    result.page = writePage(*result.analysis);
  return success();
}

FailureOr<Compilation> EthosUCompiler::run() {
  if (failed(checkEntries()))
    return failure();
  std::vector<std::string> entries = getEntryNames(module);
  warnOfLateOptions(module, name, options, int(pipeline.from));
  bool isPlanned = pipeline.from >= EthosUStage::Scheduled;
  if (isPlanned && options.explores)
    return refuse(makeError("--explore needs IR that has no plan yet"));
  if (options.getFormat() == OutputFormat::Micro &&
      pipeline.plan.sramLimit >= 0 && !isPlanned)
    leaveRoomForMicro();
  if (options.flashLimit && !isPlanned)
    fitFlash();

  bool needsDetail = options.explores || options.writesPage;
  OwningOpRef<ModuleOp> copy =
      needsDetail && !isPlanned ? module.clone() : nullptr;
  if (failed(lower(module, pipeline,
                   options.needsCycles ? Timings::Both : Timings::Rough)))
    return failure();
  if (entries.size() > 1)
    emitWarning(loc) << "the file has the entries " << listEntries(entries)
                     << ", but TFLite Micro plans and runs only a first one; "
                        "for it, compile each with --entry";
  if (Error error = options.getFormat() == OutputFormat::Micro
                        ? wrapForMicro()
                        : Error::success())
    return refuse(std::move(error));
  if (failed(checkLimits()))
    return failure();
  if ((options.needsCycles || needsDetail) && failed(analyse(*copy)))
    return failure();

  llvm::raw_string_ostream summary(result.summary);
  result.report->printSummary(summary);
  if (result.analysis)
    result.analysis->printAdvice(summary, "cpu-time");
  result.json = llvm::formatv(
      "{0:2}\n", llvm::json::Value(needsDetail ? result.analysis->toJson()
                                               : result.report->toJson()));
  if (graphs.size() == 1)
    result.file = std::move(graphs.front());
  return std::move(result);
}

FailureOr<Compilation> carina::compileForEthosU(ModuleOp module,
                                                int64_t operators,
                                                StringRef name,
                                                const CompileOptions &options) {
  return EthosUCompiler(module, operators, name, options).run();
}
