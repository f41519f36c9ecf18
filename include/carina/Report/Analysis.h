//===- Analysis.h - Where memory and time go, and why -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_ANALYSIS_H
#define CARINA_REPORT_ANALYSIS_H

#include "carina/Report/Report.h"
#include "carina/Simulator/Profile.h"

#include <cmath>

namespace carina {

/// A point on the curve of cycles against SRAM.
struct TradeOff {
  /// The SRAM limit under which `Performance` gives this result.
  int64_t limit = 0;
  int64_t sramBytes = 0;
  double cycles = 0;
};

/// Advice says what so much more SRAM would buy.
constexpr int64_t kSramStep = int64_t(100) * 1024;

/// A source operator, or a layer if the file does not know its origins.
struct OperatorCosts {
  std::string name;
  /// What the NPU runs for it.
  std::string work;
  CycleShares cycles;
  /// For how long the MACs work, some of it during the operator before.
  double macCycles = 0;
  int64_t macs = 0, bytesMoved = 0, weights = 0, weightBytes = 0;
  /// As in the source, or else what the NPU runs.
  std::string type;
  /// The number of the first TFLite operator in it, or -1.
  int64_t sourceIndex = -1;
  /// The same as `macCycles` for each port, and when it starts and ends.
  std::array<double, 2> portCycles = {};
  double start = INFINITY, end = 0;
};

/// The moment at which the most bytes of a region are in use.
struct Peak {
  double time = 0;
  int64_t bytes = 0;
  /// What runs then, and the buffers, largest first.
  std::string during;
  bool isOnCpu = false;
  std::vector<size_t> buffers;
};

struct Advice {
  /// "memory", "time", "trade-off", "channels", "cpu" or "cpu-time".
  llvm::StringRef topic;
  /// Any lines after the first are a list.
  std::string text;
};

struct Analysis {
  /// `curve` may be empty.
  static llvm::Expected<Analysis> create(const CompiledFile &file,
                                         Report report, llvm::StringRef title,
                                         llvm::ArrayRef<TradeOff> curve = {});

  const std::string &getName(int64_t layer) const {
    return operators[layerRows[layer]].name;
  }
  std::string describe(const ProfiledBuffer &buffer) const;
  double getMacUse(const OperatorCosts &costs) const;
  Peak findPeak(ethosu::Region region) const;

  /// The summary, the operators that take longest, and the advice.
  void print(llvm::raw_ostream &os) const;
  /// The advice on one topic, or on all.
  void printAdvice(llvm::raw_ostream &os, llvm::StringRef topic = "") const;
  /// The keys of the report, and those of the analysis.
  llvm::json::Object toJson() const;

  std::string title;
  Report report;
  Profile profile;
  std::vector<OperatorCosts> operators;
  /// For each layer, a position in `operators`.
  std::vector<size_t> layerRows;
  std::vector<TradeOff> curve;
  std::vector<Advice> advice;
};

/// The main figures of two files, side by side.
void printComparison(const Analysis &first, const Analysis &second,
                     llvm::raw_ostream &os);

/// By how much figures may grow from one file to the next.
class GrowthLimits {
public:
  /// Reads `5%`, or a list such as `arena=0,file=4KiB,cycles=2.5%`.
  static llvm::Expected<GrowthLimits> parse(llvm::StringRef text);

  /// Fails with all figures that have grown by more.
  llvm::Error check(const Report &old, const Report &current) const;

private:
  struct Limit {
    llvm::StringRef figure;
    double amount = 0;
    bool isPercentage = false;
  };
  std::vector<Limit> limits;
};

} // namespace carina

#endif // CARINA_REPORT_ANALYSIS_H
