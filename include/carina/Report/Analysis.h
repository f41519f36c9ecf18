//===- Analysis.h - Where memory and time go, and why -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_ANALYSIS_H
#define CARINA_REPORT_ANALYSIS_H

#include "carina/Report/Report.h"
#include "carina/Simulator/Profile.h"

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
  /// "memory", "time", "trade-off", "channels" or "cpu".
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

} // namespace carina

#endif // CARINA_REPORT_ANALYSIS_H
