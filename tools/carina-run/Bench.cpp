//===- Bench.cpp - Measures start-up and latency --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Bench.h"
#include "Peak.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <ctime>
#include <numeric>
#include <sys/resource.h>
#include <unistd.h>

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;
using llvm::formatv;

// Clocks, in milliseconds

static double readClock(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return time.tv_sec * 1e3 + time.tv_nsec * 1e-6;
}

static double getWallTime() { return readClock(CLOCK_BOOTTIME); }

/// With child processes, since a driver may run a linker.
static double getCpuTime() {
  rusage children = {};
  getrusage(RUSAGE_CHILDREN, &children);
  double total = readClock(CLOCK_PROCESS_CPUTIME_ID);
  for (timeval time : {children.ru_utime, children.ru_stime})
    total += time.tv_sec * 1e3 + time.tv_usec * 1e-3;
  return total;
}

static const double kLoadTime = getWallTime();

/// The kernel rounds this down to a clock tick, so a time measured from it is
/// up to 10 ms too long.
static double getProcessStartTime() {
  // Counted from the field after the program's name, which may hold spaces.
  constexpr size_t startField = 19;
  auto status = llvm::MemoryBuffer::getFileAsStream("/proc/self/stat");
  llvm::SmallVector<llvm::StringRef> fields;
  if (status)
    llvm::SplitString((*status)->getBuffer().rsplit(')').second, fields);
  uint64_t ticks = 0;
  if (fields.size() <= startField || fields[startField].getAsInteger(10, ticks))
    return kLoadTime;
  return std::min(kLoadTime, ticks * 1e3 / sysconf(_SC_CLK_TCK));
}

// Measuring

namespace {
struct Figures {
  double firstResult = 0, firstResultCpu = 0;
  CarinaTier firstTier = CarinaTierGeneric;
  double ready = 0;
  std::vector<double> latencies, cpuLatencies;
  CarinaSessionStatus status = {};
  /// With their median times.
  std::vector<Model::LaunchTime> launches;
  std::vector<double> fastestLaunches;
  /// The most float multiplications that the device does in a millisecond.
  double peak = 0;

  double getShareOfPeak(const Model::LaunchTime &launch) const {
    return launch.milliseconds > 0 && peak > 0
               ? static_cast<double>(launch.products) / launch.milliseconds /
                     peak
               : 0;
  }
};
} // namespace

static double getMedian(std::vector<double> values) {
  llvm::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2],
                       values[values.size() / 2]);
}

static Error measureLatency(Model &model, ArrayRef<Tensor> inputs,
                            unsigned runs, Figures &figures) {
  constexpr size_t minRuns = 5, maxRuns = 1000;
  double deadline = getWallTime() + 1000;
  auto isEnough = [&](size_t count) {
    if (runs != 0)
      return count == runs;
    return count == maxRuns || (count >= minRuns && getWallTime() > deadline);
  };
  while (!isEnough(figures.latencies.size())) {
    double cpuStart = getCpuTime(), start = getWallTime();
    if (Error error = model.run(inputs))
      return error;
    figures.latencies.push_back(getWallTime() - start);
    figures.cpuLatencies.push_back(getCpuTime() - cpuStart);
  }
  return Error::success();
}

static Error measureLaunches(Model &model, ArrayRef<Tensor> inputs,
                             Figures &figures) {
  constexpr size_t maxRuns = 25;
  std::vector<std::vector<double>> times;
  for (size_t i = 0; i < std::min(figures.latencies.size(), maxRuns); ++i) {
    if (Error error = model.profile(inputs).moveInto(figures.launches))
      return error;
    times.resize(figures.launches.size());
    for (auto [launch, list] : llvm::zip(figures.launches, times))
      list.push_back(launch.milliseconds);
  }
  for (auto [launch, list] : llvm::zip(figures.launches, times)) {
    launch.milliseconds = getMedian(list);
    figures.fastestLaunches.push_back(*llvm::min_element(list));
  }
  return Error::success();
}

static llvm::Expected<Figures> measure(Model &model, ArrayRef<Tensor> inputs,
                                       const BenchOptions &options) {
  Figures figures;
  if (Error error = model.run(inputs))
    return error;
  double firstResult = getWallTime();
  figures.firstResultCpu = getCpuTime();
  figures.firstTier = model.getStatus().tier;
  double start = getProcessStartTime();
  figures.firstResult = firstResult - start;

  if (Error error = model.prepare())
    return error;
  figures.ready = getWallTime() - start;
  figures.status = model.getStatus();
  if (Error error = measureLatency(model, inputs, options.runs, figures))
    return error;
  if (options.profile)
    if (Error error = measureLaunches(model, inputs, figures))
      return error;
  if (llvm::any_of(figures.launches,
                   [](auto &launch) { return launch.products; }))
    if (Error error =
            measurePeak(options.session, figures.status.device.deviceClass)
                .moveInto(figures.peak))
      return error;
  return figures;
}

// Printing

/// What one multiplication and addition in a millisecond comes to.
static constexpr double kGflopsPerProduct = 2e-6;

static void printJson(const Figures &figures) {
  const CarinaSessionStatus &status = figures.status;
  llvm::json::OStream json(llvm::outs(), /*IndentSize=*/2);
  auto addNumber = [&](llvm::StringRef key, double value) {
    json.attributeBegin(key);
    json.rawValue(formatv("{0:F4}", value).str());
    json.attributeEnd();
  };
  auto addText = [&](llvm::StringRef key, llvm::StringRef text) {
    json.attribute(key, llvm::json::isUTF8(text) ? text.str()
                                                 : llvm::json::fixUTF8(text));
  };
  json.object([&] {
    json.attribute("version", 1);
    addText("device", status.device.name);
    addText("driver", status.device.driver);
    addNumber("first_result_ms", figures.firstResult);
    addNumber("first_result_cpu_ms", figures.firstResultCpu);
    addText("first_result_tier", getName(figures.firstTier));
    json.attribute("kernels_compiled", status.kernelsCompiled);
    json.attribute("kernels_compiled_later", status.kernelsCompiledLater);
    json.attribute("programs_from_cache", status.programsFromCache);
    json.attribute("programs_from_package", status.programsFromPackage);
    addNumber("ready_ms", figures.ready);
    addText("tier", getName(status.tier));
    json.attribute("plan", status.plan);
    json.attribute("runs", figures.latencies.size());
    addNumber("latency_ms", getMedian(figures.latencies));
    addNumber("latency_min_ms", *llvm::min_element(figures.latencies));
    addNumber("latency_cpu_ms", getMedian(figures.cpuLatencies));
    json.attribute("arena_bytes", status.arenaBytes);
    json.attribute("constant_bytes", status.constantBytes);
    if (figures.launches.empty())
      return;
    addNumber("peak_gflops", figures.peak * kGflopsPerProduct);
    json.attributeArray("launches", [&] {
      for (auto [launch, fastest] :
           llvm::zip(figures.launches, figures.fastestLaunches))
        json.object([&] {
          addText("operator", launch.operatorName);
          addText("kernel", launch.kernel);
          addNumber("time_ms", launch.milliseconds);
          addNumber("time_min_ms", fastest);
          json.attribute("products", launch.products);
          addNumber("share_of_peak", figures.getShareOfPeak(launch));
        });
    });
  });
  llvm::outs() << "\n";
}

static void printSummary(const Figures &figures) {
  const CarinaSessionStatus &status = figures.status;
  llvm::raw_ostream &os = llvm::outs();
  os << "Device        " << status.device.name << "\n";
  os << formatv("First result  {0:F0} ms after the process started, from {1} "
                "kernels ({2} compiled)\n",
                figures.firstResult, getName(figures.firstTier),
                status.kernelsCompiled);
  os << formatv("Ready         {0:F0} ms, with {1} kernels ({2} compiled)\n",
                figures.ready, getName(status.tier),
                status.kernelsCompiledLater);
  os << formatv("Latency       {0:F3} ms (median of {1} runs; fastest {2:F3} "
                "ms)\n",
                getMedian(figures.latencies), figures.latencies.size(),
                *llvm::min_element(figures.latencies));
  if (figures.launches.empty())
    return;

  double total = 0;
  size_t width = 0;
  for (const Model::LaunchTime &launch : figures.launches) {
    total += launch.milliseconds;
    width = std::max(width, launch.kernel.size());
  }
  if (figures.peak > 0)
    os << formatv("Peak          {0:F1} GFLOP/s in float32\n",
                  figures.peak * kGflopsPerProduct);
  os << "\n      ms   share of peak  " << llvm::left_justify("kernel", width)
     << "  operator\n";
  for (const Model::LaunchTime &launch : figures.launches)
    os << formatv("{0,8:F3} {1,7:P1} {2,7}  ", launch.milliseconds,
                  total > 0 ? launch.milliseconds / total : 0.0,
                  launch.products
                      ? formatv("{0:P0}", figures.getShareOfPeak(launch)).str()
                      : "")
       << llvm::left_justify(launch.kernel, width) << "  "
       << launch.operatorName << "\n";
}

Error tool::bench(Model &model, ArrayRef<Tensor> inputs,
                  const BenchOptions &options) {
  auto figures = measure(model, inputs, options);
  if (!figures)
    return figures.takeError();
  (options.json ? printJson : printSummary)(*figures);
  return Error::success();
}
