//===- Report.cpp - What a compiled model costs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Report.h"

#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <cmath>
#include <map>

using namespace carina;
using ethosu::Assumptions;
using llvm::formatv;

/// Goes up when a key of the JSON report goes or changes its meaning.
static constexpr int kJsonVersion = 1;

/// TFLite Micro's kernel plans two lists with an entry for each operand: its
/// address and its size, which takes 8 bytes too on a 64-bit host.
static int64_t getKernelScratchBytes(const FileOperator &op) {
  constexpr size_t kFixedOperands = 4;
  size_t operands = kFixedOperands + op.inputs.size() + op.outputs.size();
  return 2 * int64_t(llvm::alignTo(operands * sizeof(uint64_t),
                                   ethosu::kAlignment));
}

/// Appends the cycles of each program to `programCycles`.
static llvm::Expected<Report> measure(const CompiledFile &file,
                                      const ethosu::System &system,
                                      int64_t fileBytes,
                                      const ReportOptions &options,
                                      std::vector<double> &programCycles) {
  Report report = {&file.getAccelerator(), system};
  const ethosu::ArenaRegions &regions = file.getPrograms().front()->regions;
  report.arenaBytes = regions.inputs.value_or(file.getArenaBytes());
  report.stateBytes = regions.getStateBytes(file.getArenaBytes());
  report.stateRegion = regions.getStateRegion();
  report.hasSeparateIo = regions.inputs.has_value();
  report.fileBytes = report.flashBytes = fileBytes;
  report.sourceOperators = file.origins ? file.origins->sourceOperators : 0;
  for (const FileOperator &op : file.operators)
    if (op.program)
      report.kernelScratchBytes =
          std::max(report.kernelScratchBytes, getKernelScratchBytes(op));
    else
      report.cpuOperators.push_back(op.name);
  llvm::append_range(report.cpuOperators, file.getOperatorsElsewhere());
  report.npuOperators = file.getPrograms().size();
  llvm::DenseSet<const uint8_t *> seen;
  llvm::DenseSet<llvm::ArrayRef<uint8_t>> constants;
  for (const NpuProgram *program : file.getPrograms()) {
    int64_t effort = options.timings == Timings::Rough
                         ? 0
                         : options.maxEffort - report.estimate.effort;
    auto estimate = estimateStream(
        *program, system, {options.rules, Assumptions::Fitted, effort});
    if (!estimate)
      return estimate.takeError();
    programCycles.push_back(estimate->cycles);
    if (options.timings == Timings::Both)
      report.pessimisticCycles +=
          cantFail(
              estimateStream(*program, system,
                             {Rules::Ignore, Assumptions::Pessimistic, effort}))
              .cycles;
    if (estimate->usesFastScratch)
      report.fastScratchBytes =
          std::max(report.fastScratchBytes, program->fastScratchBytes);
    report.listedFastScratchBytes =
        std::max(report.listedFastScratchBytes, program->fastScratchBytes);
    report.estimate.append(std::move(*estimate));
    report.commandBytes += program->commands.size() * sizeof(uint32_t);
    // Operators may share their constants.
    if (seen.insert(program->constants.data()).second &&
        constants.insert(program->constants.get()).second)
      report.constantBytes += std::ssize(program->constants);
  }
  return report;
}

llvm::Expected<Report> carina::makeReport(const CompiledFile &file,
                                          const ethosu::System &system,
                                          int64_t fileBytes,
                                          const ReportOptions &options) {
  std::vector<double> programCycles;
  return measure(file, system, fileBytes, options, programCycles);
}

llvm::Expected<Report> carina::makeReport(llvm::ArrayRef<CompiledFile> graphs,
                                          const ethosu::System &system,
                                          int64_t fileBytes,
                                          const ReportOptions &options) {
  if (graphs.size() == 1)
    return makeReport(graphs.front(), system, fileBytes, options);
  std::vector<double> programCycles;
  llvm::Expected<Report> report =
      measure(joinGraphs(graphs), system, fileBytes, options, programCycles);
  if (!report)
    return report;
  // Subgraphs share the planned memory, but each keeps its own state.
  int64_t planned = 0;
  report->stateBytes = 0;
  llvm::ArrayRef<double> rest = programCycles;
  for (const CompiledFile &graph : graphs) {
    std::vector<const NpuProgram *> programs = graph.getPrograms();
    Report::Subgraph row{graph.name, graph.isEntry, graph.getPlannedBytes(),
                         std::ssize(programs),
                         std::ssize(graph.operators) - std::ssize(programs)};
    planned = std::max(planned, graph.origin + row.arenaBytes);
    if (!programs.empty())
      report->stateBytes +=
          programs.front()->regions.getStateBytes(graph.getArenaBytes());
    row.cycles = llvm::sum_of(rest.take_front(programs.size()));
    rest = rest.drop_front(programs.size());
    report->subgraphs.push_back(std::move(row));
  }
  report->arenaBytes = planned + report->stateBytes;
  return report;
}

void Report::dropInterpreter() {
  constexpr int64_t kMaxHeaderBytes = 64;
  needsInterpreter = false;
  flashBytes = constantBytes + commandBytes + npuOperators * kMaxHeaderBytes;
}

int64_t Report::getArenaToProvide() const {
  if (!needsInterpreter)
    return arenaBytes;
  return std::max(arenaBytes - stateBytes, listedFastScratchBytes) + stateBytes;
}

int64_t Report::countMacs() const {
  int64_t macs = 0;
  for (const TimedOperation &operation : estimate.operations)
    macs = int64_t(llvm::SaturatingAdd<uint64_t>(macs, operation.macs) &
                   INT64_MAX);
  return macs;
}

void CycleShares::add(const TimedOperation &operation, double &now) {
  const ethosu::KernelCycles &busy = operation.busy;
  std::array units{busy.mac, busy.output, busy.ports[0], busy.ports[1]};
  // A gather and a kernel operation can run side by side.
  double start = std::max(operation.start, now);
  double end = std::max(operation.end, now);
  shares[llvm::max_element(units) - units.begin()] += end - start;
  shares.back() += start - std::exchange(now, end);
}

static std::string getShareName(size_t index, const ethosu::System &system) {
  if (index == 2 || index == 3)
    return getName(system.ports[index - 2].kind).str();
  return index == 0 ? "the MACs"
         : index == 1
             ? "the output stage"
             : "waits for " +
                   getName(system.getMemory(ethosu::Region::Constants).kind)
                       .str();
}

std::string CycleShares::getBound(const ethosu::System &system) const {
  return getShareName(llvm::max_element(shares) - shares.begin(), system);
}

std::string CycleShares::describe(const ethosu::System &system) const {
  std::array<size_t, 5> order = {0, 1, 2, 3, 4};
  llvm::stable_sort(
      order, [&](size_t lhs, size_t rhs) { return shares[lhs] > shares[rhs]; });
  std::vector<std::string> parts;
  for (size_t index : order)
    if (shares[index] > getTotal() / 50)
      parts.push_back(formatv("{0} ({1:P0})", getShareName(index, system),
                              shares[index] / getTotal()));
  return parts.empty() ? "nothing" : llvm::join(parts, ", ");
}

CycleShares Report::getCycleShares() const {
  CycleShares shares;
  double now = 0;
  for (const TimedOperation &operation : estimate.operations)
    if (operation.computes)
      shares.add(operation, now);
  return shares;
}

/// "2 ADD, 1 MUL", for a list of operators.
static std::string countNames(llvm::ArrayRef<std::string> names) {
  std::map<llvm::StringRef, int64_t> counts;
  for (const std::string &name : names)
    ++counts[name];
  std::string text;
  llvm::ListSeparator separator;
  for (auto [name, count] : counts)
    text += formatv("{0}{1} {2}", llvm::StringRef(separator), count,
                    makePrintable(name));
  return text;
}

void Report::printSummary(llvm::raw_ostream &os) const {
  ScopedCLocale locale;
  auto printSize = [&](llvm::StringRef label, int64_t bytes,
                       std::optional<ethosu::Region> region) {
    os << formatv("{0,-14}{1,12:F1} KiB", label, bytes / 1024.0);
    if (region)
      os << " in " << getName(system.getMemory(*region).kind);
    std::optional<int64_t> limit =
        sramLimit ? sramLimit : system.arenaCacheBytes;
    if (region == system.getSramRegion() && limit > 0)
      os << formatv(
          ", {0:P0} of the {1} of {2:F1} KiB", double(bytes) / double(*limit),
          sramLimit ? "limit" : "arena_cache_size", double(*limit) / 1024);
    os << "\n";
  };
  os << formatv("{0}, {1}, {2}\n", accelerator->name, system.name,
                system.memoryMode);
  printSize("Arena", getArenaToProvide(), ethosu::Region::Arena);
  if (fastScratchBytes)
    printSize("Fast scratch", fastScratchBytes, ethosu::Region::FastScratch);
  printSize("Constants", constantBytes, ethosu::Region::Constants);
  printSize("Commands", commandBytes, ethosu::Region::Constants);
  printSize("File", needsInterpreter ? fileBytes : flashBytes, std::nullopt);
  if (flashLimit)
    os << formatv("{0,-14}{1,12:F1} KiB, {2:P0} of the limit of {3:F1} KiB\n",
                  "Flash", double(flashBytes) / 1024,
                  double(flashBytes) / double(*flashLimit),
                  double(*flashLimit) / 1024);
  os << formatv("{0,-14}{1,12:N} estimated, {2:F3} ms at {3:F0} MHz{4}\n",
                "Cycles", std::llround(estimate.cycles),
                1e3 * estimate.cycles / system.coreClock,
                system.coreClock / 1e6,
                subgraphs.empty() ? "" : ", if each subgraph runs once");
  os << formatv("{0,26:N} if pessimistic\n", std::llround(pessimisticCycles));
  if (estimate.roughOperations)
    os << formatv("{0,26:N} operation(s) too large to time closely\n",
                  estimate.roughOperations);
  os << formatv("{0,-14}{1}\n", "Bound by", getCycleShares().describe(system));
  if (!cyclesByType.empty()) {
    constexpr size_t kListed = 4;
    auto parts = llvm::map_range(
        llvm::ArrayRef(cyclesByType).take_front(kListed),
        [&](const auto &type) {
          return formatv("{0} ({1:P0})", makePrintable(type.first),
                         type.second / estimate.cycles)
              .str();
        });
    os << formatv("{0,-14}{1}\n", "Spent on", llvm::join(parts, ", "));
  }
  os << formatv("{0,-14}", "On the NPU");
  if (sourceOperators > std::ssize(cpuOperators))
    os << formatv("{0} of {1} operators, as ",
                  sourceOperators - std::ssize(cpuOperators), sourceOperators);
  os << formatv("{0:N} operations and {1:N} DMA transfers",
                estimate.kernelOperations, estimate.dmaTransfers);
  if (npuOperators > 1)
    os << formatv(" in {0} programs", npuOperators);
  os << formatv("\n{0,-14}{1}\n", "On the CPU",
                cpuOperators.empty()
                    ? "nothing"
                    : countNames(cpuOperators) + ", not costed");

  for (const Subgraph &row : subgraphs)
    if (row.isEntry || row.npuOperators)
      os << formatv(
          "{0,-14}{1}: {2:N} cycles in {3} program(s), {4} CPU operator(s)\n",
          row.isEntry ? "Entry" : "Subgraph", makePrintable(row.name),
          std::llround(row.cycles), row.npuOperators, row.cpuOperators);

  std::vector<std::string> needs;
  if (microArenaBytes)
    needs.push_back(formatv("an arena of {0:N} bytes, aligned to 16, which "
                            "holds the interpreter's records too",
                            *microArenaBytes));
  else if (needsInterpreter)
    needs.push_back(formatv("an arena of {0:N} bytes, aligned to 16, plus {1} "
                            "for the kernel ethos-u ({2:N} in all) and the "
                            "interpreter's own records",
                            getArenaToProvide(), kernelScratchBytes,
                            getArenaToProvide() + kernelScratchBytes));
  else
    needs.push_back(
        formatv("an arena of {0:N} bytes, aligned to 16 and to the cache line",
                arenaBytes - stateBytes));
  if (stateBytes && !needsInterpreter)
    needs.push_back(formatv("{0:N} bytes for the state, as region {1}",
                            stateBytes, stateRegion));
  if (stateBytes && system.regionPorts[1] != 0)
    needs.push_back(
        formatv("a driver whose NPU_REGIONCFG_{0}, for the state, is "
                "as its NPU_REGIONCFG_1",
                stateRegion));
  if (fastScratchBytes)
    needs.push_back(
        formatv("{0:N} bytes of fast memory for the driver", fastScratchBytes));
  if (hasSeparateIo)
    needs.emplace_back("a region for the inputs and one for the outputs");
  if (needsInterpreter)
    needs.emplace_back(
        cpuOperators.empty()
            ? "the kernel ethos-u"
            : "the kernel ethos-u, and those of the CPU operators");
  os << formatv("{0,-14}{1}\n", "Provide",
                llvm::join(needs, ";\n              "));
}

void Report::printTrace(llvm::raw_ostream &os,
                        llvm::ArrayRef<std::string> names) const {
  ScopedCLocale locale;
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
    for (auto [index, op] : llvm::enumerate(estimate.operations))
      json.value(llvm::json::Object{
          {"name", names.empty() || names[index].empty()
                       ? op.summary
                       : toUtf8(names[index])},
          {"ph", "X"},
          {"pid", 0},
          {"tid", int(op.isTransfer)},
          {"ts", op.start * microseconds},
          {"dur", (op.end - op.start) * microseconds},
          {"args", llvm::json::Object{
                       {"command", op.command},
                       {"operation", op.summary},
                       {"cycles", std::llround(op.end - op.start)},
                       {"macs", op.macs},
                       {"mac_cycles", std::llround(op.busy.mac)},
                       {"output_cycles", std::llround(op.busy.output)},
                       {"axi0_cycles", std::llround(op.busy.ports[0])},
                       {"axi1_cycles", std::llround(op.busy.ports[1])}}}});
  });
  os << "\n";
}

llvm::json::Object Report::toJson() const {
  llvm::json::Array rows;
  for (const Subgraph &row : subgraphs)
    rows.push_back(llvm::json::Object{{"name", toUtf8(row.name)},
                                      {"is_entry", row.isEntry},
                                      {"arena_bytes", row.arenaBytes},
                                      {"cycles", std::llround(row.cycles)},
                                      {"npu_operators", row.npuOperators},
                                      {"cpu_operators", row.cpuOperators}});
  double constantReadCycles =
      ethosu::Accelerator::fromName(accelerator->name)
          ->createTimingModel(system, Assumptions::Fitted)
          ->estimateCommandFetch((constantBytes + commandBytes) / 4);
  return llvm::json::Object{
      {"subgraphs", std::move(rows)},
      {"version", kJsonVersion},
      {"accelerator", accelerator->name},
      {"system_config", toUtf8(system.name)},
      {"memory_mode", toUtf8(system.memoryMode)},
      {"clock_hz", std::llround(system.coreClock)},
      {"arena_bytes", getArenaToProvide()},
      {"state_bytes", stateBytes},
      {"fast_scratch_bytes", fastScratchBytes},
      {"sram_bytes", getSramBytes()},
      {"constant_bytes", constantBytes},
      {"command_bytes", commandBytes},
      {"file_bytes", fileBytes},
      {"flash_bytes", flashBytes},
      {"cycles", std::llround(estimate.cycles)},
      {"pessimistic_cycles", std::llround(pessimisticCycles)},
      {"rough_operations", estimate.roughOperations},
      {"axi0_read_beats", std::llround(estimate.beats[0].read)},
      {"axi0_write_beats", std::llround(estimate.beats[0].written)},
      {"axi1_read_beats", std::llround(estimate.beats[1].read)},
      {"axi1_write_beats", std::llround(estimate.beats[1].written)},
      {"bound", getCycleShares().getBound(system)},
      {"macs", countMacs()},
      {"constant_read_cycles", std::llround(constantReadCycles)},
      {"kernel_cycles", std::llround(estimate.kernelCycles)},
      {"dma_cycles", std::llround(estimate.dmaCycles)},
      {"kernel_operations", estimate.kernelOperations},
      {"dma_transfers", estimate.dmaTransfers},
      {"source_operators", sourceOperators},
      {"npu_operators", npuOperators},
      {"cpu_operators", cpuOperators.size()},
      {"cpu_operator_names",
       llvm::json::Array(llvm::map_range(cpuOperators, toUtf8))}};
}
