//===- VelaLayers.cpp - Vela's figures by operator ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "VelaSummary.h"

#include "carina/Support/Names.h"
#include "carina/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::vela;
using llvm::StringRef;

namespace {
struct Layer {
  OperatorCosts costs;
  bool isOnCpu = false;
  /// The SRAM that is in use halfway through it.
  double bytes = 0;
};
} // namespace

/// DepthwiseConv2D for DEPTHWISE_CONV_2D.
static std::string spellAsVela(StringRef type) {
  std::string text;
  for (StringRef word : llvm::split(type.split(' ').first, '_'))
    text += word.empty() || llvm::isDigit(word.front())
                ? word.str()
                : word.take_front().str() + word.drop_front().lower();
  return text == "AveragePool2D" ? "AvgPool"
         : text == "MaxPool2D"   ? "MaxPool"
                                 : text;
}

static double getBytesInUse(const Analysis &analysis, double time) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const ProfiledBuffer &buffer : analysis.profile.buffers)
    if (buffer.region == analysis.report.system.getSramRegion() &&
        buffer.from <= time && time <= buffer.to)
      ranges.emplace_back(buffer.begin, buffer.end);
  llvm::sort(ranges);
  int64_t bytes = 0, covered = 0;
  for (auto [begin, end] : ranges) {
    bytes += std::max<int64_t>(end - std::max(begin, covered), 0);
    covered = std::max(covered, end);
  }
  return double(bytes);
}

static std::vector<Layer> listLayers(const Analysis &analysis) {
  std::vector<Layer> layers;
  layers.reserve(analysis.operators.size() +
                 analysis.profile.cpuOperators.size());
  for (const OperatorCosts &row : analysis.operators)
    layers.push_back({row});
  for (const ProfiledCpuOperator &op : analysis.profile.cpuOperators)
    layers.push_back({{.name = op.name,
                       .type = op.name,
                       .sourceIndex = op.sourceIndex,
                       .start = op.time,
                       .end = op.time},
                      true});
  std::ranges::stable_sort(
      layers, {}, [](const Layer &layer) { return layer.costs.start; });
  for (Layer &layer : layers)
    layer.bytes =
        getBytesInUse(analysis, (layer.costs.start + layer.costs.end) / 2);
  return layers;
}

static double getPercentage(double part, double whole) {
  return whole > 0 ? 100 * part / whole : 0;
}

std::string vela::formatLayers(const Analysis &analysis) {
  const Report &report = analysis.report;
  auto macs = double(report.countMacs());
  Table table;
  for (const auto &[costs, isOnCpu, bytes] : listLayers(analysis)) {
    double cycles = std::round(costs.cycles.getTotal());
    table.startRow();
    table.add("Original Operator", spellAsVela(costs.type));
    table.add("NNG Operator",
              isOnCpu ? "Passthrough" : spellAsVela(costs.type));
    table.add("Target", isOnCpu ? "CPU" : "NPU");
    table.add("Staging Usage", bytes);
    table.add("Peak% (Staging)",
              getPercentage(bytes, double(report.getSramBytes())));
    table.add("Op Cycles", cycles);
    table.add("Network% (cycles)",
              getPercentage(cycles, report.estimate.cycles));
    table.add("NPU",
              std::round(costs.cycles.getTotal() - costs.cycles.shares.back()));
    for (auto [column, busy] : llvm::zip_equal(
             std::array{"SRAM AC", "DRAM AC", "OnFlash AC", "OffFlash AC"},
             sortByMemory(report.system, costs.portCycles)))
      table.add(column, std::round(busy));
    table.add("MAC Count", double(costs.macs));
    table.add("Network% (MAC)", getPercentage(double(costs.macs), macs));
    table.add("Util% (MAC)", 100 * analysis.getMacUse(costs));
    table.add("Name", costs.name);
  }
  return table.format();
}

std::string vela::formatDebugDatabase(const Analysis &analysis,
                                      StringRef network) {
  Table source, optimised, perf;
  for (auto [index, layer] : llvm::enumerate(listLayers(analysis))) {
    const OperatorCosts &costs = layer.costs;
    auto id = double(index + 1);
    for (Table *table : {&source, &optimised, &perf}) {
      table->startRow();
      table->add("id", id);
      if (table != &source)
        table->add("source_id", id);
      if (table == &perf)
        table->add("optimised_id", id);
      table->add("operator", makePrintable(spellAsVela(costs.type)));
    }
    source.add("ext_key", double(costs.sourceIndex));
    perf.add("name", makePrintable(costs.name));
    perf.add("staging_usage", layer.bytes);
    perf.add("op_cycles", std::round(costs.cycles.getTotal()));
    perf.add("npu_cycles",
             std::round(costs.cycles.getTotal() - costs.cycles.shares.back()));
    perf.add("mac_count", double(costs.macs));
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "<?xml version='1.0' encoding='UTF-8'?>\n<debug source=\"";
  llvm::printHTMLEscaped(toUtf8(makePrintable(network)), os);
  os << "\">\n";
  for (auto [name, table] : {std::pair("source", &source),
                             {"optimised", &optimised},
                             {"perf", &perf}}) {
    std::string rows = table->format();
    os << "<table name=\"" << name << "\">\n<![CDATA[\n"
       << llvm::join(llvm::split(rows, "]]>"), "]]]]><![CDATA[>")
       << "]]>\n</table>\n";
  }
  os << "</debug>\n";
  return text;
}
