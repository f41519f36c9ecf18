//===- Report.h - What a compiled model costs -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_REPORT_H
#define CARINA_REPORT_REPORT_H

#include "carina/Formats/CompiledFile.h"
#include "carina/Simulator/Timeline.h"

namespace carina {

/// Measured from the compiled bytes alone, whichever compiler made them.
struct Report {
  const ethosu::Accelerator *accelerator = nullptr;
  ethosu::System system;
  int64_t arenaBytes = 0;
  /// 0 if no stream uses the fast scratch, even if the file declares one.
  int64_t fastScratchBytes = 0;
  int64_t constantBytes = 0;
  int64_t commandBytes = 0;
  int64_t fileBytes = 0;
  /// Summed over the `ethos-u` operators. Time on the CPU is not included.
  StreamEstimate estimate;
  int64_t npuOperators = 0;
  std::vector<std::string> cpuOperators;

  int64_t countMacs() const;
  /// What `--sram-limit` bounds.
  int64_t getSramBytes() const {
    return system.hasDedicatedSram() ? fastScratchBytes : arenaBytes;
  }

  void printSummary(llvm::raw_ostream &os) const;
  void printJson(llvm::raw_ostream &os) const;
  /// The timeline in the Trace Event format, which Perfetto opens.
  void printTrace(llvm::raw_ostream &os) const;
};

llvm::Expected<Report> makeReport(const CompiledFile &file,
                                  const ethosu::System &system,
                                  int64_t fileBytes,
                                  Rules rules = Rules::Enforce);

} // namespace carina

#endif // CARINA_REPORT_REPORT_H
