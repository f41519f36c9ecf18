//===- VelaSummary.cpp - The table that SDKs read -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "VelaSummary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using llvm::StringRef;

namespace {
struct Table {
  void add(StringRef column, StringRef text) {
    columns.push_back(column.str());
    if (text.find_first_of(",\"\r\n") == StringRef::npos)
      cells.push_back(text.str());
    else
      cells.push_back('"' + llvm::join(llvm::split(text, '"'), "\"\"") + '"');
  }
  void add(StringRef column, double number) {
    std::string text;
    llvm::raw_string_ostream(text) << llvm::format("%.15g", number);
    add(column, text);
  }

  std::vector<std::string> columns, cells;
};
} // namespace

/// Vela counts constants that are in SRAM as being in on-chip flash.
static MemoryKind getKind(const System &system, Region region) {
  MemoryKind kind = system.getMemory(region).kind;
  return region == Region::Constants && kind == MemoryKind::Sram
             ? MemoryKind::OnChipFlash
             : kind;
}

std::string carina::formatVelaSummary(const Report &report, StringRef network) {
  // In the order of `MemoryKind`.
  static constexpr StringRef kTitles[] = {"SRAM", "DRAM", "On-chip Flash",
                                          "Off-chip Flash"};
  static constexpr StringRef kUsed[] = {"sram_memory_used", "dram_memory_used",
                                        "on_chip_flash_memory_used",
                                        "off_chip_flash_memory_used"};
  const System &system = report.system;
  auto getIndex = [&](Region region) {
    return llvm::to_underlying(getKind(system, region));
  };
  std::array<int64_t, std::size(kUsed)> bytes = {};
  bytes[getIndex(Region::Constants)] += report.constantBytes;
  bytes[getIndex(Region::Arena)] += report.arenaBytes;
  bytes[getIndex(Region::FastScratch)] += report.fastScratchBytes;
  double cycles = std::round(report.estimate.cycles);
  double rate = cycles > 0 ? system.coreClock / cycles : 0;
  double macs = double(report.countMacs());

  Table table;
  table.add("experiment", "default");
  table.add("network", network);
  table.add("accelerator_configuration",
            report.accelerator->product.str() + "_" +
                std::to_string(report.accelerator->macs));
  table.add("system_config", system.name);
  table.add("memory_mode", system.memoryMode);
  table.add("core_clock", system.coreClock);
  table.add("arena_cache_size",
            double(system.arenaCacheBytes.value_or(int64_t(1) << 32)) / 1024);
  table.add("weights_storage_area", kTitles[getIndex(Region::Constants)]);
  table.add("feature_map_storage_area", kTitles[getIndex(Region::Arena)]);
  table.add("inferences_per_second", rate);
  table.add("batch_size", 1);
  table.add("inference_time", cycles / system.coreClock);
  for (auto [column, used] : llvm::zip_equal(kUsed, bytes))
    table.add(column, double(used) / 1024);
  table.add("nn_macs", macs);
  table.add("nn_tops", 2 * macs * rate / 1e12);
  table.add("cycles_npu", std::round(report.estimate.kernelCycles));
  table.add("cycles_total", cycles);
  return llvm::join(table.columns, ",") + "\n" + llvm::join(table.cells, ",") +
         "\n";
}
