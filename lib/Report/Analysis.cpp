//===- Analysis.cpp - Where memory and time go, and why -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Analysis.h"

#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include "Advice.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <map>

using namespace carina;
using ethosu::Region;
using llvm::formatv;
using llvm::StringRef;
namespace json = llvm::json;

/// In the order of `ProfiledBuffer::Kind`.
static constexpr StringRef kKinds[] = {"input",  "output",  "state",
                                       "result", "rolling", "constants"};

static std::string describeWork(const ProfiledLayer &layer) {
  auto [height, width, depth] = layer.output;
  if (ethosu::isTransfer(layer.kind))
    return formatv("{0} of {1} rows of {2} bytes", layer.description, height,
                   depth);
  return formatv("{0} to {1}x{2}x{3}", layer.description, height, width, depth);
}

/// Reads the names of TFLite's operators, as in "operator 3 (ADD 'sum') + ...".
static void findType(OperatorCosts &row) {
  std::vector<StringRef> types;
  for (StringRef part : llvm::split(row.name, " + ")) {
    int64_t index = 0;
    if (!part.consume_front("operator ") || part.consumeInteger(10, index) ||
        !part.consume_front(" ("))
      continue;
    if (types.empty())
      row.sourceIndex = index;
    types.push_back(
        part.take_until([](char c) { return c == ' ' || c == ')'; }));
  }
  if (!types.empty())
    row.type = llvm::join(types, " + ");
}

static std::vector<std::pair<std::string, double>>
addUpTypes(llvm::ArrayRef<OperatorCosts> operators) {
  std::map<std::string, double> sums;
  for (const OperatorCosts &row : operators)
    sums[row.type] += row.cycles.getTotal();
  std::vector<std::pair<std::string, double>> types(sums.begin(), sums.end());
  llvm::stable_sort(
      types, [](auto &lhs, auto &rhs) { return lhs.second > rhs.second; });
  return types;
}

llvm::Expected<Analysis> Analysis::create(const CompiledFile &file,
                                          Report report, StringRef title,
                                          llvm::ArrayRef<TradeOff> curve) {
  ScopedCLocale locale;
  Analysis analysis{title.str(), std::move(report)};
  analysis.curve = curve;
  const StreamEstimate &estimate = analysis.report.estimate;
  if (llvm::Error error =
          makeProfile(file, estimate).moveInto(analysis.profile))
    return error;

  // The simulator keeps separate inputs and outputs behind the arena.
  llvm::erase_if(analysis.profile.buffers, [&](const ProfiledBuffer &buffer) {
    return buffer.region == Region::Arena &&
           buffer.begin >= analysis.report.arenaBytes;
  });

  std::map<int64_t, size_t> rows;
  std::vector<int64_t> layerCounts;
  for (auto [index, layer] : llvm::enumerate(analysis.profile.layers)) {
    auto [entry, isNew] = rows.try_emplace(
        layer.origin < 0 ? ~int64_t(index) : layer.origin, rows.size());
    if (isNew) {
      layerCounts.push_back(0);
      analysis.operators.push_back(
          {layer.origin < 0
               ? formatv("layer {0} ({1})", index, layer.description).str()
               : file.origins->operators[layer.origin]});
      analysis.operators.back().type = layer.description;
      findType(analysis.operators.back());
    }
    analysis.layerRows.push_back(entry->second);
    OperatorCosts &row = analysis.operators[entry->second];
    int64_t count = ++layerCounts[entry->second];
    row.work =
        count > 1 ? formatv("{0} layers", count).str() : describeWork(layer);
    row.bytesMoved += layer.bytesMoved;
    row.weights += layer.weights;
    row.weightBytes += layer.weightBytes;
  }
  double now = 0;
  for (auto [op, layer] :
       llvm::zip_equal(estimate.operations, analysis.profile.operationLayers)) {
    if (layer < 0)
      continue;
    OperatorCosts &row = analysis.operators[analysis.layerRows[layer]];
    row.cycles.add(op, now);
    row.macCycles += op.busy.mac;
    row.macs += op.macs;
    std::ranges::transform(row.portCycles, op.busy.ports,
                           row.portCycles.begin(), std::plus());
    row.start = std::min(row.start, op.start);
    row.end = std::max(row.end, op.end);
  }
  analysis.report.cyclesByType = addUpTypes(analysis.operators);
  if (file.origins) {
    for (auto [op, reason] :
         llvm::zip(analysis.profile.cpuOperators, file.origins->cpuReasons)) {
      OperatorCosts row = {reason};
      findType(row);
      op.sourceIndex = row.sourceIndex;
    }
  }
  analysis.advice = giveAdvice(file, analysis);
  return analysis;
}

std::string Analysis::describe(const ProfiledBuffer &buffer) const {
  if (!buffer.name.empty())
    return formatv("{0} '{1}'", kKinds[buffer.kind], shortenName(buffer.name));
  if (buffer.layer < 0)
    return "a copy";
  StringRef what = buffer.kind == ProfiledBuffer::Constants ? "constants"
                   : buffer.kind == ProfiledBuffer::Rolling ? "some rows"
                                                            : "the result";
  return formatv("{0} of {1}", what, getName(buffer.layer));
}

double Analysis::getMacUse(const OperatorCosts &costs) const {
  return double(costs.macs) /
         std::max({costs.cycles.getTotal(), costs.macCycles, 1.0}) /
         double(report.accelerator->macs);
}

namespace {
/// Counts the bytes that lie in at least one of some buffers.
class Coverage {
public:
  /// Adds a buffer, or with a `change` of -1 removes it.
  void add(const ProfiledBuffer &buffer, int change) {
    if (buffer.begin >= buffer.end)
      return;
    auto first = split(buffer.begin), last = split(buffer.end);
    for (auto run = first; run != last; ++run) {
      int64_t length = std::next(run)->first - run->first;
      bytes -= run->second > 0 ? length : 0;
      run->second += change;
      bytes += run->second > 0 ? length : 0;
    }
    for (auto run : {first, last})
      if (run->second == std::prev(run)->second)
        counts.erase(run);
  }
  int64_t getBytes() const { return bytes; }

private:
  std::map<int64_t, int>::iterator split(int64_t address) {
    int count = std::prev(counts.upper_bound(address))->second;
    return counts.emplace(address, count).first;
  }

  /// How many buffers cover each run of bytes, by its start.
  std::map<int64_t, int> counts = {{INT64_MIN, 0}};
  int64_t bytes = 0;
};
} // namespace

Peak Analysis::findPeak(Region region) const {
  std::vector<size_t> waiting;
  for (auto [index, buffer] : llvm::enumerate(profile.buffers))
    if (buffer.region == region)
      waiting.push_back(index);
  auto sortBy = [&](std::vector<size_t> &list, auto key) {
    std::ranges::stable_sort(
        list, {}, [&](size_t index) { return key(profile.buffers[index]); });
  };
  sortBy(waiting, [](const ProfiledBuffer &buffer) { return -buffer.from; });
  std::vector<size_t> all(waiting.rbegin(), waiting.rend());

  std::vector<Peak> moments;
  for (auto [op, layer] :
       llvm::zip_equal(report.estimate.operations, profile.operationLayers))
    if (layer >= 0)
      moments.push_back(
          {.time = (op.start + op.end) / 2, .during = getName(layer)});
  for (const ProfiledCpuOperator &op : profile.cpuOperators)
    moments.push_back(
        {.time = op.time, .during = op.name + " on the CPU", .isOnCpu = true});
  std::ranges::stable_sort(moments, {}, &Peak::time);

  Peak peak;
  Coverage coverage;
  std::multimap<double, const ProfiledBuffer *> alive;
  for (const Peak &moment : moments) {
    double time = moment.time;
    for (; !waiting.empty() && profile.buffers[waiting.back()].from <= time;
         waiting.pop_back()) {
      const ProfiledBuffer &buffer = profile.buffers[waiting.back()];
      alive.emplace(buffer.to, &buffer);
      coverage.add(buffer, 1);
    }
    while (!alive.empty() && alive.begin()->first < time)
      coverage.add(*alive.extract(alive.begin()).mapped(), -1);
    if (coverage.getBytes() > peak.bytes)
      peak = {time, coverage.getBytes(), moment.during, moment.isOnCpu};
  }
  for (size_t index : all)
    if (peak.bytes > 0 && profile.buffers[index].from <= peak.time &&
        peak.time <= profile.buffers[index].to)
      peak.buffers.push_back(index);
  sortBy(peak.buffers, [](const ProfiledBuffer &buffer) {
    return std::pair(buffer.begin - buffer.end, buffer.begin);
  });
  return peak;
}

static void printWrapped(StringRef lead, StringRef text,
                         llvm::raw_ostream &os) {
  constexpr size_t kColumns = 108;
  std::string indent(lead.size(), ' ');
  for (; !text.empty(); lead = indent) {
    size_t length =
        text.size() <= kColumns ? text.size() : text.rfind(' ', kColumns);
    os << lead << text.take_front(length) << "\n";
    text = text.substr(length).ltrim(' ');
  }
}

void Analysis::print(llvm::raw_ostream &os) const {
  ScopedCLocale locale;
  constexpr size_t kRows = 10;
  report.printSummary(os);
  auto rows = llvm::to_vector(llvm::make_pointer_range(operators));
  llvm::stable_sort(rows, [](auto *lhs, auto *rhs) {
    return lhs->cycles.getTotal() > rhs->cycles.getTotal();
  });
  os << "\n     Cycles  Share  MAC use  Bound by                Operator\n";
  for (const OperatorCosts *row : llvm::ArrayRef(rows).take_front(kRows))
    os << formatv("{0,11:N}{1,7:P0}{2,9:P0}  {3,-24}{4}\n",
                  std::llround(row->cycles.getTotal()),
                  row->cycles.getTotal() / report.estimate.cycles,
                  getMacUse(*row), row->cycles.getBound(report.system),
                  makePrintable(row->name));
  if (rows.size() > kRows)
    os << formatv("and {0} more, which --html and --json list\n",
                  rows.size() - kRows);
  os << "\n";
  printAdvice(os);
}

void Analysis::printAdvice(llvm::raw_ostream &os, StringRef topic) const {
  for (const Advice &item : advice)
    if (topic.empty() || item.topic == topic)
      for (StringRef line : llvm::split(item.text, '\n'))
        printWrapped(line.data() == item.text.data() ? "- " : "  - ",
                     makePrintable(line), os);
}

json::Object Analysis::toJson() const {
  json::Array rows, regions, points, notes;
  for (const OperatorCosts &row : operators)
    rows.push_back(
        json::Object{{"name", toUtf8(row.name)},
                     {"work", row.work},
                     {"type", toUtf8(row.type)},
                     {"cycles", std::llround(row.cycles.getTotal())},
                     {"waiting_cycles", std::llround(row.cycles.shares.back())},
                     {"bound", row.cycles.getBound(report.system)},
                     {"macs", row.macs},
                     {"mac_use", getMacUse(row)},
                     {"bytes_moved", row.bytesMoved},
                     {"weights", row.weights},
                     {"weight_bytes", row.weightBytes}});
  for (auto [region, name, bytes] :
       {std::tuple(Region::Arena, "arena", report.arenaBytes),
        {Region::FastScratch, "fast scratch", report.fastScratchBytes}}) {
    json::Array buffers;
    for (const ProfiledBuffer &buffer : profile.buffers)
      if (buffer.region == region)
        buffers.push_back(json::Object{{"name", toUtf8(describe(buffer))},
                                       {"kind", kKinds[buffer.kind]},
                                       {"offset", buffer.begin},
                                       {"bytes", buffer.end - buffer.begin},
                                       {"from", std::llround(buffer.from)},
                                       {"to", std::llround(buffer.to)}});
    Peak peak = findPeak(region);
    if (!buffers.empty())
      regions.push_back(json::Object{{"name", name},
                                     {"bytes", bytes},
                                     {"peak_bytes", peak.bytes},
                                     {"peak_cycle", std::llround(peak.time)},
                                     {"buffers", std::move(buffers)}});
  }
  for (const TradeOff &point : curve)
    points.push_back(json::Object{{"sram_limit", point.limit},
                                  {"sram_bytes", point.sramBytes},
                                  {"cycles", std::llround(point.cycles)}});
  for (const Advice &item : advice)
    notes.push_back(
        json::Object{{"topic", item.topic}, {"text", toUtf8(item.text)}});
  json::Object result = report.toJson();
  result["operators"] = std::move(rows);
  json::Array types;
  for (const auto &[type, cycles] : report.cyclesByType)
    types.push_back(
        json::Object{{"type", toUtf8(type)}, {"cycles", std::llround(cycles)}});
  result["operator_types"] = std::move(types);
  result["regions"] = std::move(regions);
  result["curve"] = std::move(points);
  result["advice"] = std::move(notes);
  return result;
}

void carina::printComparison(const Analysis &first, const Analysis &second,
                             llvm::raw_ostream &os) {
  ScopedCLocale locale;
  for (auto [letter, file] : {std::pair('A', &first), {'B', &second}})
    os << formatv("{0}: {1}, on {2}, {3}, {4}\n", letter, file->title,
                  file->report.accelerator->name, file->report.system.name,
                  file->report.system.memoryMode);
  os << "\n" << formatv("{0,-20}{1,14}{2,14}{3,9}\n", "", "A", "B", "A / B");
  json::Object a = first.report.toJson(), b = second.report.toJson();
  for (auto [label, key] : {std::pair("Arena bytes", "arena_bytes"),
                            {"Fast scratch bytes", "fast_scratch_bytes"},
                            {"Constant bytes", "constant_bytes"},
                            {"Command bytes", "command_bytes"},
                            {"File bytes", "flash_bytes"},
                            {"Estimated cycles", "cycles"},
                            {"Pessimistic cycles", "pessimistic_cycles"},
                            {"NPU operations", "kernel_operations"},
                            {"DMA transfers", "dma_transfers"},
                            {"CPU operators", "cpu_operators"}}) {
    int64_t lhs = *a.getInteger(key), rhs = *b.getInteger(key);
    os << formatv("{0,-20}{1,14:N}{2,14:N}{3,9}\n", label, lhs, rhs,
                  rhs ? formatv("{0:F3}", double(lhs) / double(rhs)).str()
                      : "-");
  }
}
