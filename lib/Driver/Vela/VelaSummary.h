//===- VelaSummary.h - The files and lines that Vela gives ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_VELA_VELASUMMARY_H
#define CARINA_LIB_DRIVER_VELA_VELASUMMARY_H

#include "carina/Report/Analysis.h"

namespace carina::vela {

/// Rows of a CSV file, with the names of their columns.
class Table {
public:
  void startRow() { rows.emplace_back(); }
  void add(llvm::StringRef column, llvm::StringRef text);
  void add(llvm::StringRef column, double number);
  std::string format() const;

private:
  void addCell(llvm::StringRef column, std::string cell);

  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

/// What each kind of memory has of some figure, in the order of `MemoryKind`.
using ByMemory = std::array<double, 4>;
ByMemory sortByMemory(const ethosu::System &system,
                      std::array<double, 2> byPort);

/// These have Vela's names and units.
std::string formatSummary(const Analysis &analysis, llvm::StringRef network);
std::string formatConsole(const Analysis &analysis, llvm::StringRef network);
std::string formatLayers(const Analysis &analysis);
std::string formatDebugDatabase(const Analysis &analysis,
                                llvm::StringRef network);

} // namespace carina::vela

#endif // CARINA_LIB_DRIVER_VELA_VELASUMMARY_H
