//===- VelaSummary.cpp - Vela's summary -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "VelaSummary.h"

#include "carina/Support/Names.h"
#include "carina/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::vela;
using llvm::formatv;
using llvm::StringRef;

/// In the order of `MemoryKind`.
static constexpr StringRef kTitles[] = {"SRAM", "DRAM", "On-chip Flash",
                                        "Off-chip Flash"};
static constexpr StringRef kKeys[] = {"sram", "dram", "on_chip_flash",
                                      "off_chip_flash"};
static constexpr Region kRegions[] = {Region::Constants, Region::Arena,
                                      Region::FastScratch};

void Table::addCell(StringRef column, std::string cell) {
  if (rows.size() == 1)
    columns.push_back(column.str());
  rows.back().push_back(std::move(cell));
}

void Table::add(StringRef column, StringRef text) {
  // A spreadsheet would take it for a formula.
  std::string cell =
      (text.find_first_of("=+-@\t\r") == 0 ? "'" : "") + toUtf8(text);
  if (text.find_first_of(",\"\r\n") != StringRef::npos)
    cell = '"' + llvm::join(llvm::split(cell, '"'), "\"\"") + '"';
  addCell(column, std::move(cell));
}

void Table::add(StringRef column, double number) {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.15g", number);
  addCell(column, std::move(text));
}

std::string Table::format() const {
  std::string text = llvm::join(columns, ",") + "\n";
  for (const std::vector<std::string> &row : rows)
    text += llvm::join(row, ",") + "\n";
  return text;
}

ByMemory vela::sortByMemory(const System &system,
                            std::array<double, 2> byPort) {
  ByMemory sums = {};
  for (auto [memory, value] : llvm::zip_equal(system.ports, byPort))
    sums[llvm::to_underlying(memory.kind)] += value;
  return sums;
}

/// Vela counts constants that are in SRAM as being in on-chip flash.
static size_t getKind(const System &system, Region region) {
  MemoryKind kind = system.getMemory(region).kind;
  return llvm::to_underlying(region == Region::Constants &&
                                     kind == MemoryKind::Sram
                                 ? MemoryKind::OnChipFlash
                                 : kind);
}

/// In KiB.
static ByMemory getMemoryUsed(const Report &report) {
  ByMemory used = {};
  for (auto [region, bytes] : llvm::zip_equal(
           kRegions, std::array{report.constantBytes, report.arenaBytes,
                                report.fastScratchBytes}))
    used[getKind(report.system, region)] += double(bytes) / 1024;
  return used;
}

/// In GiB a second. A memory that the system lacks counts as running at its
/// clock.
static ByMemory getBandwidths(const Report &report) {
  double peak = report.system.coreClock *
                (report.accelerator->product == "Ethos_U55" ? 8 : 16) / 0x1p30;
  ByMemory bandwidths = {peak, peak, peak, peak};
  for (const Memory &memory : report.system.ports)
    bandwidths[llvm::to_underlying(memory.kind)] =
        peak * memory.clockScale *
        double(std::max<int64_t>(memory.portsUsed, 1));
  return bandwidths;
}

static std::string getAcceleratorName(const Report &report) {
  return formatv("{0}_{1}", report.accelerator->product,
                 report.accelerator->macs);
}

static int64_t countNpuOperators(const Report &report) {
  return std::max(report.sourceOperators - std::ssize(report.cpuOperators),
                  report.npuOperators);
}

static void addTraffic(const Analysis &analysis, Table &table) {
  for (auto [kind, key] : llvm::enumerate(kKeys)) {
    std::array<double, 5> sums = {};
    for (auto [region, own] :
         llvm::zip_equal(kRegions, analysis.profile.traffic))
      for (auto [index, bytes] :
           llvm::enumerate(std::array{own.mapsRead, own.mapsWritten,
                                      own.constantsRead, own.constantsWritten}))
        sums[index] +=
            getKind(analysis.report.system, region) == kind ? double(bytes) : 0;
    sums.back() = llvm::sum_of(sums);
    for (auto [part, sum] :
         llvm::zip_equal(std::array{"feature_map_read", "feature_map_write",
                                    "weight_read", "weight_write", "total"},
                         sums))
      table.add(formatv("{0}_{1}_bytes", key, part).str(), sum);
  }
}

std::string vela::formatSummary(const Analysis &analysis, StringRef network) {
  const Report &report = analysis.report;
  const System &system = report.system;
  double cycles = std::round(report.estimate.cycles);
  double rate = cycles > 0 ? system.coreClock / cycles : 0;
  auto macs = double(report.countMacs());
  int64_t weights = 0, weightBytes = 0;
  std::array<double, 2> portCycles = {};
  for (const OperatorCosts &row : analysis.operators) {
    weights += row.weights;
    weightBytes += row.weightBytes;
  }
  for (const TimedOperation &op : report.estimate.operations)
    std::ranges::transform(portCycles, op.busy.ports, portCycles.begin(),
                           std::plus());

  Table table;
  auto addEach = [&](const char *column, const ByMemory &values) {
    for (auto [key, value] : llvm::zip_equal(kKeys, values))
      table.add(formatv(column, key).str(), value);
  };
  table.startRow();
  table.add("experiment", "default");
  table.add("network", network);
  table.add("accelerator_configuration", getAcceleratorName(report));
  table.add("system_config", system.name);
  table.add("memory_mode", system.memoryMode);
  table.add("core_clock", system.coreClock);
  table.add("arena_cache_size",
            double(system.arenaCacheBytes.value_or(int64_t(1) << 32)) / 1024);
  addEach("{0}_bandwidth", getBandwidths(report));
  table.add("weights_storage_area",
            kTitles[getKind(system, Region::Constants)]);
  table.add("feature_map_storage_area",
            kTitles[getKind(system, Region::Arena)]);
  table.add("inferences_per_second", rate);
  table.add("batch_size", 1);
  table.add("inference_time", cycles / system.coreClock);
  table.add("passes_before_fusing", double(report.sourceOperators));
  table.add("passes_after_fusing",
            double(analysis.operators.size() + report.cpuOperators.size()));
  addEach("{0}_memory_used", getMemoryUsed(report));
  table.add("total_original_weights", double(weights));
  table.add("total_npu_encoded_weights", double(weightBytes));
  addTraffic(analysis, table);
  table.add("nn_macs", macs);
  table.add("nn_tops", 2 * macs * rate / 1e12);
  table.add("cycles_npu", std::round(report.estimate.kernelCycles));
  addEach("cycles_{0}_access",
          sortByMemory(system,
                       {std::round(portCycles[0]), std::round(portCycles[1])}));
  table.add("cycles_total", cycles);
  return table.format();
}

std::string vela::formatConsole(const Analysis &analysis, StringRef network) {
  const Report &report = analysis.report;
  const System &system = report.system;
  std::string text;
  llvm::raw_string_ostream os(text);
  if (system.arenaCacheBytes && report.getSramBytes() > *system.arenaCacheBytes)
    os << formatv("Warning: SRAM target for arena memory area exceeded. Target "
                  "= {0} Bytes, Actual = {1} Bytes\n",
                  *system.arenaCacheBytes, report.getSramBytes());
  os << "\nNetwork summary for " << makePrintable(network) << "\n";
  os << formatv("{0,-33}{1,20}\n", "Accelerator configuration",
                getAcceleratorName(report));
  os << formatv("{0,-33}{1,20}\n", "System configuration", system.name);
  os << formatv("{0,-33}{1,20}\n", "Memory mode", system.memoryMode);
  os << formatv("{0,-33}{1,20:F0} MHz\n", "Accelerator clock",
                system.coreClock / 1e6);
  ByMemory used = getMemoryUsed(report), bandwidths = getBandwidths(report);
  for (auto [title, kib, bandwidth] :
       llvm::zip_equal(kTitles, used, bandwidths))
    if (kib > 0)
      os << formatv("{0,-41}{1,12:F2} GB/s\n",
                    "Design peak " + title + " bandwidth", bandwidth);
  os << "\n";
  for (auto [title, kib] : llvm::zip_equal(kTitles, used))
    if (kib > 0 || title == kTitles[0])
      os << formatv("{0,-41}{1,12:F2} KiB\n", "Total " + title + " used", kib);
  int64_t onCpu = std::ssize(report.cpuOperators),
          onNpu = countNpuOperators(report);
  os << "\n";
  for (auto [place, count] : {std::pair("CPU", onCpu), {"NPU", onNpu}})
    os << formatv("{0} operators = {1} ({2:P1})\n", place, count,
                  double(count) / double(std::max<int64_t>(onCpu + onNpu, 1)));
  os << formatv("\n{0,-41}{1,12} MACs/batch\n", "Neural network macs",
                report.countMacs());
  os << formatv("{0,-41}{1,12} cycles/batch\n", "Total cycles",
                std::llround(report.estimate.cycles));
  double seconds = report.estimate.cycles / system.coreClock;
  os << formatv("\nBatch Inference time {0,20:F2} ms, {1,7:F2} inferences/s "
                "(batch size 1)\n\n",
                1e3 * seconds, seconds > 0 ? 1 / seconds : 0);
  return text;
}
