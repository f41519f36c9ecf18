//===- Comparison.cpp - Measured beside estimated -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/Counters.h"

#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include <cmath>

using namespace carina;
using namespace carina::board;
using llvm::formatv;
namespace json = llvm::json;

Comparison::Comparison(const Analysis &analysis, SelfTest test, Log log)
    : log(std::move(log)), analysis(&analysis), test(std::move(test)),
      before(estimate(analysis.report.system)) {}

llvm::Expected<Comparison> Comparison::create(const CompiledFile &file,
                                              const Analysis &analysis,
                                              llvm::StringRef console) {
  llvm::Expected<SelfTest> test =
      SelfTest::plan(file, analysis.report.estimate, analysis.profile);
  if (!test)
    return test.takeError();
  llvm::Expected<Log> log = Log::read(console, test->identity);
  if (!log)
    return log.takeError();
  if (log->layers > test->layers)
    return makeError("the log has more layers than the file");
  if (log->rows.at(-1).counters.front() == 0 && !log->isWrong())
    return makeError(
        "the NPU has counted no cycles; see that nothing else resets its PMU");
  return Comparison(analysis, std::move(*test), std::move(*log));
}

Comparison::Estimates Comparison::estimate(const ethosu::System &system) const {
  Estimates estimates;
  for (const SelfTest::Step &step : test.steps) {
    if (!log.rows.contains(step.layer))
      continue;
    Counters &sum = estimates[step.layer];
    if (auto own = llvm::expectedToOptional(
            estimateStream(step.program, system, {Rules::Ignore})))
      std::ranges::transform(sum, getCounters(*own), sum.begin(), std::plus());
  }
  return estimates;
}

std::string Comparison::describeVerdict() const {
  if (!log.identity)
    return "The log has counters, and says nothing of the results.";
  std::string text = "The results are right.";
  if (std::optional<int64_t> layer = log.findFirstWrongLayer())
    text = formatv("The results are wrong, first in {0}.",
                   analysis->getName(*layer));
  else if (log.rows.at(-1).firstWrongStep || log.hasFailed)
    text = log.isWhole() && log.layers ? "The results are wrong, but right if "
                                         "the NPU pauses after each layer."
                                       : "The results are wrong.";
  if (!log.stop.empty())
    text += " The test stopped early: " + log.stop + ".";
  else if (!log.isWhole())
    text += formatv(" The log is cut off or damaged: it has {0} of {1} layers.",
                    log.rows.size() - 1, log.layers);
  return text;
}

void Comparison::printFit(llvm::raw_ostream &os) const {
  os << (log.rows.size() > 1
             ? "\nFitted system:\n"
             : "\nFitted system, one of many that give this total:\n");
  for (auto [old, memory] :
       llvm::zip_equal(analysis->report.system.ports, fitted->ports))
    if (old != memory)
      os << formatv(
          "  {0}: clock scale {1:F4} for {2:F4}, read latency {3} "
          "for {4}, write latency {5} for {6}, reads in flight {7} for {8}\n",
          getName(memory.kind), memory.clockScale, old.clockScale,
          memory.readLatency, old.readLatency, memory.writeLatency,
          old.writeLatency, memory.maxReads, old.maxReads);
  os << formatv("Compile with it as --config, and --system-config {0} "
                "--memory-mode {1}\n",
                fitted->name, fitted->memoryMode);
}

void Comparison::print(llvm::raw_ostream &os) const {
  ScopedCLocale locale;
  os << makePrintable(describeVerdict())
     << "\n\n    Measured   Estimated   Ratio"
     << (fitted ? "      Fitted   Ratio\n" : "\n");
  auto printRow = [&](int64_t layer, size_t counter, llvm::StringRef name) {
    double measured = log.rows.at(layer).counters[counter];
    if (measured < 0)
      return;
    os << formatv("{0,12:N}", std::llround(measured));
    for (const Estimates *estimates : {&before, &after})
      if (auto found = estimates->find(layer); found != estimates->end())
        os << formatv(
            "{0,12:N}{1,8}", std::llround(found->second[counter]),
            measured > 0
                ? formatv("{0:F3}", found->second[counter] / measured).str()
                : "-");
    os << "  " << makePrintable(name) << "\n";
  };
  for (auto [counter, name] : llvm::enumerate(
           std::array{"cycles of the whole model", "beats read on port 0",
                      "beats written on port 0", "beats read on port 1"}))
    printRow(-1, counter, name);
  if (log.rows.size() > 1)
    os << "Cycles of each layer, run by itself:\n";
  for (int64_t layer : llvm::drop_begin(llvm::make_first_range(log.rows)))
    printRow(layer, 0, analysis->getName(layer));
  if (fitted)
    printFit(os);
}

json::Object Comparison::toJson() const {
  auto describe = [](const Counters &counters) {
    json::Object values;
    for (auto [name, value] : llvm::zip_equal(kCounterNames, counters))
      if (value >= 0)
        values[name] = std::llround(value);
    return values;
  };
  json::Array rows;
  for (const auto &[layer, row] : log.rows) {
    json::Object values{
        {"name", layer < 0 ? "model" : toUtf8(analysis->getName(layer))},
        {"measured", describe(row.counters)}};
    for (auto [key, estimates] :
         {std::pair("estimated", &before), {"fitted", &after}})
      if (auto found = estimates->find(layer); found != estimates->end())
        values[key] = describe(found->second);
    rows.push_back(std::move(values));
  }
  return json::Object{{"verdict", toUtf8(describeVerdict())},
                      {"is_wrong", log.isWrong()},
                      {"is_whole", log.isWhole()},
                      {"first_wrong_layer", log.findFirstWrongLayer()},
                      {"rows", std::move(rows)}};
}
