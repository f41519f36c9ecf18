//===- Counters.h - What a board has measured -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_BOARD_COUNTERS_H
#define CARINA_BOARD_COUNTERS_H

#include "carina/Board/SelfTest.h"
#include "carina/Report/Analysis.h"

#include <map>

namespace carina::board {

/// Active cycles, beats read and written on port 0, and beats read on port 1.
using Counters = std::array<double, 4>;
constexpr std::array<llvm::StringLiteral, 4> kCounterNames = {
    "cycles", "axi0_read", "axi0_write", "axi1_read"};
Counters getCounters(const StreamEstimate &estimate);

struct Log {
  /// The last run of that self-test that is whole or has failed, or else the
  /// last that has measured the model. Without any self-test, the counters that
  /// Arm's evaluation kit prints.
  static llvm::Expected<Log> read(llvm::StringRef file, uint32_t identity);

  bool isWhole() const { return hasEnded && std::ssize(rows) == layers + 1; }
  bool isWrong() const;
  /// Nothing if no layer is known to be wrong.
  std::optional<int64_t> findFirstWrongLayer() const;

  struct Row {
    /// -1 for one that is not in the log.
    Counters counters = {-1, -1, -1, -1};
    /// Counts from 1, and is 0 if all its results were right.
    uint64_t firstWrongStep = 0;
  };
  /// By layer, and under -1 the whole model.
  std::map<int64_t, Row> rows;
  /// Only a self-test has one.
  std::optional<uint32_t> identity;
  int64_t layers = 0;
  bool hasEnded = false, hasFailed = false;
  /// Why the test gave up, if it did.
  std::string stop;
};

/// A log beside the estimates for the same streams.
class Comparison {
public:
  /// Refers to `analysis`, which is that of `file`.
  static llvm::Expected<Comparison> create(const CompiledFile &file,
                                           const Analysis &analysis,
                                           llvm::StringRef console);

  /// Finds latencies and bandwidths with which the estimates come closest.
  void fit();

  void print(llvm::raw_ostream &os) const;
  llvm::json::Object toJson() const;

  Log log;
  std::optional<ethosu::System> fitted;

private:
  Comparison(const Analysis &analysis, SelfTest test, Log log);

  /// For the rows of the log.
  using Estimates = std::map<int64_t, Counters>;
  Estimates estimate(const ethosu::System &system) const;
  std::string describeVerdict() const;
  void printFit(llvm::raw_ostream &os) const;

  const Analysis *analysis;
  SelfTest test;
  Estimates before, after;
};

/// Answers the stand-in for Arm's driver; docs/formats.md has both formats.
/// `getSystem` hears which NPU the call is for.
llvm::Expected<std::vector<uint8_t>>
answerDriverCall(llvm::ArrayRef<uint8_t> call,
                 llvm::function_ref<llvm::Expected<ethosu::System>(
                     const ethosu::Description &)>
                     getSystem);

} // namespace carina::board

#endif // CARINA_BOARD_COUNTERS_H
