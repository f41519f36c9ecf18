//===- Bench.cpp - Measures start-up and latency --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Bench.h"
#include "Peak.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <ctime>
#include <fstream>
#include <numeric>
#include <sys/resource.h>
#include <unistd.h>

using namespace carina;
using namespace carina::tool;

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
  std::string line, field;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (size_t skipped = 0; skipped < startField; ++skipped)
    fields >> field;
  uint64_t ticks = 0;
  if (!(fields >> ticks))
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
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2],
                       values[values.size() / 2]);
}

static MaybeFailure measureLatency(Model &model, std::span<const Tensor> inputs,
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
    if (auto failure = model.run(inputs))
      return failure;
    figures.latencies.push_back(getWallTime() - start);
    figures.cpuLatencies.push_back(getCpuTime() - cpuStart);
  }
  return std::nullopt;
}

static MaybeFailure measureLaunches(Model &model,
                                    std::span<const Tensor> inputs,
                                    Figures &figures) {
  constexpr size_t maxRuns = 25;
  std::vector<std::vector<double>> times;
  for (size_t i = 0; i < std::min(figures.latencies.size(), maxRuns); ++i) {
    if (auto failure = model.profile(inputs).moveInto(figures.launches))
      return failure;
    times.resize(figures.launches.size());
    for (size_t launch = 0; launch < times.size(); ++launch)
      times[launch].push_back(figures.launches[launch].milliseconds);
  }
  for (size_t launch = 0; launch < times.size(); ++launch) {
    figures.launches[launch].milliseconds = getMedian(times[launch]);
    figures.fastestLaunches.push_back(std::ranges::min(times[launch]));
  }
  return std::nullopt;
}

static Result<Figures> measure(Model &model, std::span<const Tensor> inputs,
                               const BenchOptions &options) {
  Figures figures;
  if (auto failure = model.run(inputs))
    return *failure;
  double firstResult = getWallTime();
  figures.firstResultCpu = getCpuTime();
  figures.firstTier = model.getStatus().tier;
  double start = getProcessStartTime();
  figures.firstResult = firstResult - start;

  if (auto failure = model.prepare())
    return *failure;
  figures.ready = getWallTime() - start;
  figures.status = model.getStatus();
  if (auto failure = measureLatency(model, inputs, options.runs, figures))
    return *failure;
  if (options.profile)
    if (auto failure = measureLaunches(model, inputs, figures))
      return *failure;
  if (std::ranges::any_of(figures.launches,
                          [](auto &launch) { return launch.products; }))
    if (auto failure =
            measurePeak(options.session, figures.status.device.deviceClass)
                .moveInto(figures.peak))
      return *failure;
  return figures;
}

// Printing

/// What one multiplication and addition in a millisecond comes to.
static constexpr double kGflopsPerProduct = 2e-6;

static void printJson(const Figures &figures) {
  using Json = nlohmann::ordered_json;
  const CarinaSessionStatus &status = figures.status;
  auto shorten = [](double value) { return std::round(value * 1e4) / 1e4; };
  Json json;
  json["version"] = 1;
  json["device"] = status.device.name;
  json["driver"] = status.device.driver;
  json["first_result_ms"] = shorten(figures.firstResult);
  json["first_result_cpu_ms"] = shorten(figures.firstResultCpu);
  json["first_result_tier"] = getName(figures.firstTier);
  json["kernels_compiled"] = status.kernelsCompiled;
  json["kernels_compiled_later"] = status.kernelsCompiledLater;
  json["programs_from_cache"] = status.programsFromCache;
  json["programs_from_package"] = status.programsFromPackage;
  json["ready_ms"] = shorten(figures.ready);
  json["tier"] = getName(status.tier);
  json["plan"] = status.plan;
  json["runs"] = figures.latencies.size();
  json["latency_ms"] = shorten(getMedian(figures.latencies));
  json["latency_min_ms"] = shorten(std::ranges::min(figures.latencies));
  json["latency_cpu_ms"] = shorten(getMedian(figures.cpuLatencies));
  json["arena_bytes"] = status.arenaBytes;
  json["constant_bytes"] = status.constantBytes;
  if (!figures.launches.empty())
    json["peak_gflops"] = shorten(figures.peak * kGflopsPerProduct);
  for (size_t index = 0; const Model::LaunchTime &launch : figures.launches) {
    Json &entry = json["launches"].emplace_back();
    entry["operator"] = launch.operatorName;
    entry["kernel"] = launch.kernel;
    entry["time_ms"] = shorten(launch.milliseconds);
    entry["time_min_ms"] = shorten(figures.fastestLaunches[index++]);
    entry["products"] = launch.products;
    entry["share_of_peak"] = shorten(figures.getShareOfPeak(launch));
  }
  std::puts(
      json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace)
          .c_str());
}

static void printSummary(const Figures &figures) {
  const CarinaSessionStatus &status = figures.status;
  std::printf("Device        %s\n", status.device.name);
  std::printf("First result  %.0f ms after the process started, from %s "
              "kernels (%zu compiled)\n",
              figures.firstResult, getName(figures.firstTier),
              status.kernelsCompiled);
  std::printf("Ready         %.0f ms, with %s kernels (%zu compiled)\n",
              figures.ready, getName(status.tier), status.kernelsCompiledLater);
  std::printf("Latency       %.3f ms (median of %zu runs; fastest %.3f ms)\n",
              getMedian(figures.latencies), figures.latencies.size(),
              std::ranges::min(figures.latencies));
  if (figures.launches.empty())
    return;

  double total = 0;
  int width = 0;
  for (const Model::LaunchTime &launch : figures.launches) {
    total += launch.milliseconds;
    width = std::max(width, static_cast<int>(launch.kernel.size()));
  }
  if (figures.peak > 0)
    std::printf("Peak          %.1f GFLOP/s in float32\n",
                figures.peak * kGflopsPerProduct);
  std::printf("\n      ms   share of peak  %-*s  operator\n", width, "kernel");
  for (const Model::LaunchTime &launch : figures.launches) {
    std::string share =
        launch.products
            ? concatenate(std::lround(100 * figures.getShareOfPeak(launch)),
                          '%')
            : "";
    std::printf("%8.3f %6.1f%% %7s  %-*s  %s\n", launch.milliseconds,
                total > 0 ? 100 * launch.milliseconds / total : 0.0,
                share.c_str(), width, launch.kernel.c_str(),
                launch.operatorName.c_str());
  }
}

MaybeFailure tool::bench(Model &model, std::span<const Tensor> inputs,
                         const BenchOptions &options) {
  auto figures = measure(model, inputs, options);
  if (!figures)
    return figures.getFailure();
  (options.json ? printJson : printSummary)(*figures);
  return std::nullopt;
}
