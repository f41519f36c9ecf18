//===- Report.h - What a compiled model costs -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_REPORT_H
#define CARINA_REPORT_REPORT_H

#include "carina/Formats/CompiledFile.h"
#include "carina/Simulator/Timeline.h"

#include "llvm/Support/JSON.h"

namespace carina {

/// Time, split by what bounds it.
struct CycleShares {
  /// Adds an operation and the wait for it since `now`, which it moves on.
  void add(const TimedOperation &operation, double &now);
  double getTotal() const { return llvm::sum_of(shares); }
  /// The largest share, as in "bound by the MACs".
  std::string getBound(const ethosu::System &system) const;
  /// All that matter, with their percentages.
  std::string describe(const ethosu::System &system) const;

  /// The MACs, the output stage, each port, and waiting.
  std::array<double, 5> shares = {};
};

/// Measured from the compiled bytes alone, whichever compiler made them.
struct Report {
  const ethosu::Description *accelerator = nullptr;
  ethosu::System system;
  /// The scratch and the state, and how much of that the state's region takes.
  int64_t arenaBytes = 0;
  int64_t stateBytes = 0;
  int64_t stateRegion = 0;
  /// What TFLite Micro plans besides: region 2, and the kernel's own lists.
  int64_t listedFastScratchBytes = 0;
  int64_t kernelScratchBytes = 0;
  /// 0 if no stream uses the fast scratch, even if the file declares one.
  int64_t fastScratchBytes = 0;
  int64_t constantBytes = 0;
  int64_t commandBytes = 0;
  int64_t fileBytes = 0;
  /// Summed over the `ethos-u` operators. Time on the CPU is not included.
  StreamEstimate estimate;
  /// The same cycles under `Assumptions::Pessimistic`.
  double pessimisticCycles = 0;
  int64_t npuOperators = 0;
  /// Empty unless several subgraphs are compiled. The other figures are then of
  /// them all, as if each ran once.
  struct Subgraph {
    std::string name;
    bool isEntry = false;
    int64_t arenaBytes = 0, npuOperators = 0, cpuOperators = 0;
    double cycles = 0;
  };
  std::vector<Subgraph> subgraphs;
  /// Of all subgraphs.
  std::vector<std::string> cpuOperators;

  /// Known during a compile, or from debug information; else 0.
  int64_t sourceOperators = 0;
  /// Known during a compile.
  std::optional<int64_t> sramLimit;
  std::optional<int64_t> flashLimit;
  /// What the model takes of the firmware's image.
  int64_t flashBytes = 0;
  /// TFLite Micro's whole arena, if its sources were written.
  std::optional<int64_t> microArenaBytes;
  /// From an `Analysis`: the cycles by type of operator, the most first.
  std::vector<std::pair<std::string, double>> cyclesByType;
  bool needsInterpreter = true;
  bool hasSeparateIo = false;

  /// For a format of which firmware holds only the payloads and the constants.
  void dropInterpreter();

  /// An interpreter plans the fast scratch in the arena too, even where the
  /// driver replaces it.
  int64_t getArenaToProvide() const;
  int64_t countMacs() const;
  CycleShares getCycleShares() const;
  /// What `--sram-limit` bounds.
  int64_t getSramBytes() const {
    return system.hasDedicatedSram() ? fastScratchBytes : arenaBytes;
  }

  void printSummary(llvm::raw_ostream &os) const;
  llvm::json::Object toJson() const;
  /// The timeline in the Trace Event format, which Perfetto opens. Operations
  /// are called by `names`, where those are given and not empty.
  void printTrace(llvm::raw_ostream &os,
                  llvm::ArrayRef<std::string> names = {}) const;
};

/// How much time is spent on the cycles.
enum class Timings {
  /// Every operation is only sketched, for those who need the rest.
  Rough,
  /// `pessimisticCycles` stays 0.
  Fitted,
  Both
};

struct ReportOptions {
  Rules rules = Rules::Enforce;
  Timings timings = Timings::Both;
  /// For all streams together.
  int64_t maxEffort = kMaxPlayingEffort;
};

llvm::Expected<Report> makeReport(const CompiledFile &file,
                                  const ethosu::System &system,
                                  int64_t fileBytes,
                                  const ReportOptions &options = {});

/// The same for what `readCompiledGraphs` gives.
llvm::Expected<Report> makeReport(llvm::ArrayRef<CompiledFile> graphs,
                                  const ethosu::System &system,
                                  int64_t fileBytes,
                                  const ReportOptions &options = {});

} // namespace carina

#endif // CARINA_REPORT_REPORT_H
