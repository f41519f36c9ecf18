//===- Report.cpp - What a compiled model costs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Report.h"

#include "carina/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <cmath>
#include <map>

using namespace carina;
using llvm::formatv;

/// Goes up when a key of the JSON report goes or changes its meaning.
static constexpr int kJsonVersion = 1;

llvm::Expected<Report> carina::makeReport(const CompiledFile &file,
                                          const ethosu::System &system,
                                          int64_t fileBytes, Rules rules) {
  Report report = {&file.getAccelerator(), system};
  const auto &ioRegions = file.getPrograms().front()->ioRegions;
  report.arenaBytes = ioRegions ? ioRegions->inputs : file.getArenaBytes();
  report.fileBytes = fileBytes;
  for (const FileOperator &op : file.operators)
    if (!op.program)
      report.cpuOperators.push_back(op.name);
  report.npuOperators = file.getPrograms().size();
  std::vector<llvm::ArrayRef<uint8_t>> constants;
  for (const NpuProgram *program : file.getPrograms()) {
    auto estimate = estimateStream(*program, system, rules);
    if (!estimate)
      return estimate.takeError();
    if (estimate->usesFastScratch)
      report.fastScratchBytes =
          std::max(report.fastScratchBytes, program->fastScratchBytes);
    report.estimate.append(std::move(*estimate));
    report.commandBytes += program->commands.size() * sizeof(uint32_t);
    // Operators may share their constants.
    if (!llvm::is_contained(constants, llvm::ArrayRef(program->constants)))
      report.constantBytes += constants.emplace_back(program->constants).size();
  }
  return report;
}

int64_t Report::countMacs() const {
  int64_t macs = 0;
  for (const TimedOperation &operation : estimate.operations)
    macs = int64_t(llvm::SaturatingAdd<uint64_t>(macs, operation.macs) &
                   INT64_MAX);
  return macs;
}

/// "2 ADD, 1 MUL", for a list of operators.
static std::string countNames(llvm::ArrayRef<std::string> names) {
  std::map<llvm::StringRef, int64_t> counts;
  for (const std::string &name : names)
    ++counts[name];
  std::string text;
  llvm::ListSeparator separator;
  for (auto [name, count] : counts)
    text += formatv("{0}{1} {2}", llvm::StringRef(separator), count, name);
  return text;
}

void Report::printSummary(llvm::raw_ostream &os) const {
  auto printSize = [&](llvm::StringRef label, int64_t bytes,
                       std::optional<ethosu::Region> region) {
    os << formatv("{0,-14}{1,12:F1} KiB", label, bytes / 1024.0);
    if (region)
      os << " in " << getName(system.getMemory(*region).kind);
    os << "\n";
  };
  os << formatv("{0}, {1}, {2}\n", accelerator->name, system.name,
                system.memoryMode);
  printSize("Arena", arenaBytes, ethosu::Region::Arena);
  if (fastScratchBytes)
    printSize("Fast scratch", fastScratchBytes, ethosu::Region::FastScratch);
  printSize("Constants", constantBytes, ethosu::Region::Constants);
  printSize("Commands", commandBytes, ethosu::Region::Constants);
  printSize("File", fileBytes, std::nullopt);
  os << formatv("{0,-14}{1,12:N} estimated, {2:F3} ms at {3:F0} MHz\n",
                "Cycles", std::llround(estimate.cycles),
                1e3 * estimate.cycles / system.coreClock,
                system.coreClock / 1e6);
  os << formatv("{0,-14}{1,12:N} and {2:N} DMA transfers\n", "NPU operations",
                estimate.kernelOperations, estimate.dmaTransfers);
  if (npuOperators > 1)
    os << formatv("{0,-14}{1,12:N}\n", "NPU programs", npuOperators);
  os << formatv("{0,-14}{1,12:N}", "CPU operators", cpuOperators.size());
  if (!cpuOperators.empty())
    os << formatv(" not in the estimate: {0}", countNames(cpuOperators));
  os << "\n";
}

void Report::printTrace(llvm::raw_ostream &os) const {
  double microseconds = 1e6 / system.coreClock;
  llvm::json::OStream json(os);
  json.array([&] {
    for (auto [lane, name] : {std::pair(0, "Kernels"), std::pair(1, "DMA")})
      json.value(
          llvm::json::Object{{"name", "thread_name"},
                             {"ph", "M"},
                             {"pid", 0},
                             {"tid", lane},
                             {"args", llvm::json::Object{{"name", name}}}});
    for (const TimedOperation &op : estimate.operations)
      json.value(llvm::json::Object{
          {"name", op.summary},
          {"ph", "X"},
          {"pid", 0},
          {"tid", int(op.isTransfer)},
          {"ts", op.start * microseconds},
          {"dur", (op.end - op.start) * microseconds},
          {"args", llvm::json::Object{
                       {"command", op.command},
                       {"cycles", std::llround(op.end - op.start)},
                       {"macs", op.macs},
                       {"mac_cycles", std::llround(op.busy.mac)},
                       {"output_cycles", std::llround(op.busy.output)},
                       {"axi0_cycles", std::llround(op.busy.ports[0])},
                       {"axi1_cycles", std::llround(op.busy.ports[1])}}}});
  });
  os << "\n";
}

void Report::printJson(llvm::raw_ostream &os) const {
  // A damaged file can hold any bytes as a name.
  auto text = [](const std::string &name) {
    return llvm::json::isUTF8(name) ? name : llvm::json::fixUTF8(name);
  };
  llvm::json::OStream json(os, /*IndentSize=*/2);
  json.object([&] {
    json.attribute("version", kJsonVersion);
    json.attribute("accelerator", accelerator->name);
    json.attribute("system_config", text(system.name));
    json.attribute("memory_mode", text(system.memoryMode));
    json.attribute("clock_hz", std::llround(system.coreClock));
    json.attribute("arena_bytes", arenaBytes);
    json.attribute("fast_scratch_bytes", fastScratchBytes);
    json.attribute("sram_bytes", getSramBytes());
    json.attribute("constant_bytes", constantBytes);
    json.attribute("command_bytes", commandBytes);
    json.attribute("file_bytes", fileBytes);
    json.attribute("cycles", std::llround(estimate.cycles));
    json.attribute("macs", countMacs());
    json.attribute(
        "constant_read_cycles",
        std::llround(ethosu::estimateCommandFetch(
            *accelerator, system, (constantBytes + commandBytes) / 4)));
    json.attribute("kernel_cycles", std::llround(estimate.kernelCycles));
    json.attribute("dma_cycles", std::llround(estimate.dmaCycles));
    json.attribute("kernel_operations", estimate.kernelOperations);
    json.attribute("dma_transfers", estimate.dmaTransfers);
    json.attribute("npu_operators", npuOperators);
    json.attribute("cpu_operators", cpuOperators.size());
    json.attributeArray("cpu_operator_names", [&] {
      for (const std::string &name : cpuOperators)
        json.value(text(name));
    });
  });
  os << "\n";
}
