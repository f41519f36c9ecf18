//===- Advice.cpp - What a user could do about the costs ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Advice.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace carina;
using ethosu::Region;
using llvm::formatv;
using Kind = ProfiledBuffer::Kind;

/// How many buffers, operators or layers a piece of advice names.
constexpr size_t kListed = 3;

std::string carina::formatBytes(int64_t bytes) {
  return bytes < 1024 ? formatv("{0} bytes", bytes).str()
                      : formatv("{0:F1} KiB", double(bytes) / 1024).str();
}

namespace {
class Adviser {
public:
  explicit Adviser(const Analysis &analysis)
      : analysis(analysis), report(analysis.report) {}

  void explainPeak(Region region, llvm::StringRef name, int64_t bytes);
  void explainTime();
  void explainCurve();
  void findWastedChannels();

  std::vector<Advice> advice;

private:
  const Analysis &analysis;
  const Report &report;
};
} // namespace

/// `isLeast` says that no option is known to give a smaller plan.
static llvm::StringRef getRemedy(Kind kind, bool isLeast) {
  if (isLeast && (kind == Kind::Result || kind == Kind::Rolling))
    return "Most of that is intermediate results, and no plan was found that "
           "holds less of them. Lowering it takes fewer channels, narrower "
           "rows or an earlier stride.";
  switch (kind) {
  case Kind::Constants:
    return "Most of that is weights that were fetched ahead, which only buy "
           "speed. --optimise Size or a lower --sram-limit gives them up.";
  case Kind::Result:
    return "Most of that is whole intermediate results. Unless this is the "
           "smallest plan, which --explore shows, a lower --sram-limit runs "
           "such layers in stripes. Beyond that it takes fewer channels or an "
           "earlier stride.";
  case Kind::Rolling:
    return "Most of that is rows of layers that already run in stripes. A "
           "lower --sram-limit may thin them; beyond that it takes narrower "
           "rows or fewer channels.";
  default:
    return "Most of that is the model's own inputs, outputs and state, which "
           "must be whole. Smaller ones lower it. So do --stream-input and "
           "--stream-output, which pass an image in bands, and "
           "--separate-io-regions, which moves inputs and outputs to other "
           "memory.";
  }
}

void Adviser::explainPeak(Region region, llvm::StringRef name, int64_t bytes) {
  Peak peak = analysis.findPeak(region);
  if (peak.buffers.empty())
    return;
  std::map<Kind, int64_t> kinds;
  std::vector<std::string> parts;
  int64_t sum = 0;
  for (size_t index : peak.buffers) {
    const ProfiledBuffer &buffer = analysis.profile.buffers[index];
    int64_t size = buffer.end - buffer.begin;
    kinds[buffer.kind <= Kind::State ? Kind::Input : buffer.kind] += size;
    sum += size;
    if (parts.size() < kListed)
      parts.push_back(formatBytes(size) + " for " + analysis.describe(buffer));
  }
  if (peak.buffers.size() > kListed) {
    std::array names{"inputs, outputs and state",
                     "",
                     "",
                     "whole results",
                     "rows in cascades",
                     "weights and scales"};
    auto totals = llvm::map_range(kinds, [&](const auto &total) {
      return formatBytes(total.second) + " of " + names[total.first];
    });
    parts.push_back(formatv("and {0} more. In all: {1}",
                            peak.buffers.size() - kListed,
                            llvm::join(totals, "; ")));
  }
  advice.push_back(
      {"memory",
       formatv("The {0} takes {1}. It is fullest, with {2} in use, during "
               "{3}.{5} It then holds:\n{4}",
               name, formatBytes(bytes), formatBytes(peak.bytes), peak.during,
               llvm::join(parts, "\n"),
               sum > peak.bytes ? " Some buffers share bytes." : "")});
  bool isLeast =
      !analysis.curve.empty() && bytes <= analysis.curve.front().sramBytes;
  if (peak.isOnCpu)
    advice.push_back(
        {"memory", "A CPU operator needs its inputs and outputs whole, so no "
                   "option lowers that. Make them smaller, or take the "
                   "operator out of the model. --io-type quantised drops the "
                   "QUANTIZE and DEQUANTIZE at its ends."});
  else if (region == report.system.getSramRegion())
    advice.push_back(
        {"memory",
         getRemedy(llvm::max_element(kinds, llvm::less_second())->first,
                   isLeast)
             .str()});
}

void Adviser::explainTime() {
  auto rows = llvm::to_vector(llvm::make_pointer_range(analysis.operators));
  llvm::stable_sort(rows, [](auto *lhs, auto *rhs) {
    return lhs->cycles.getTotal() > rhs->cycles.getTotal();
  });
  rows.truncate(std::min(rows.size(), kListed));
  auto parts = llvm::map_range(rows, [&](const OperatorCosts *row) {
    return formatv("{1:P0} for {0}, bound by {2}", row->name,
                   row->cycles.getTotal() / report.estimate.cycles,
                   row->cycles.getBound(report.system))
        .str();
  });
  if (!rows.empty())
    advice.push_back(
        {"time",
         formatv("The time is bound by {0}. The most goes to these:\n{1}",
                 report.getCycleShares().describe(report.system),
                 llvm::join(parts, "\n"))});
}

void Adviser::explainCurve() {
  if (analysis.curve.empty()) {
    advice.push_back({"trade-off",
                      "To see what more or less SRAM would change, "
                      "compile with --explore or --html."});
    return;
  }
  double cycles = report.estimate.cycles;
  auto describe = [&](const TradeOff &point) -> std::string {
    return formatv(
        "{0} at {1:P1} {2} cycles (--optimise Performance --sram-limit {3})",
        formatBytes(point.sramBytes), std::abs(point.cycles / cycles - 1),
        point.cycles < cycles ? "fewer" : "more", point.limit);
  };
  auto isFaster = [&](const TradeOff &point) {
    return point.cycles < 0.998 * cycles;
  };
  auto near =
      llvm::ArrayRef(analysis.curve).take_while([&](const TradeOff &point) {
        return point.sramBytes <= report.getSramBytes() + kSramStep;
      });
  bool buysSpeed = !near.empty() && isFaster(near.back());
  advice.push_back(
      {"trade-off",
       formatv("{0} more of SRAM would buy {1}.", formatBytes(kSramStep),
               buysSpeed ? "a plan of " + describe(near.back()) : "nothing")});
  if (near.size() < analysis.curve.size() && isFaster(analysis.curve.back()))
    advice.push_back({"trade-off", "The fastest plan takes " +
                                       describe(analysis.curve.back()) + "."});
  if (analysis.curve.front().sramBytes < report.getSramBytes())
    advice.push_back({"trade-off", "The smallest plan takes " +
                                       describe(analysis.curve.front()) + "."});
}

void Adviser::findWastedChannels() {
  std::vector<double> macCycles(analysis.profile.layers.size());
  for (auto [op, layer] : llvm::zip_equal(report.estimate.operations,
                                          analysis.profile.operationLayers))
    if (layer >= 0 && op.busy.mac >= op.busy.getBusy())
      macCycles[layer] += op.busy.mac;

  int64_t inputLanes = report.accelerator->inputLanes;
  int64_t outputLanes = report.accelerator->outputLanes;
  auto getFill = [](int64_t count, int64_t group) {
    return double(count) / double(llvm::alignTo(count, group));
  };
  std::vector<std::pair<double, std::string>> macs, bricks;
  for (auto [index, layer] : llvm::enumerate(analysis.profile.layers)) {
    const std::string &name = analysis.getName(int64_t(index));
    bool isConv = layer.kind == ethosu::KernelKind::Conv;
    double fill = getFill(layer.output.depth, outputLanes) *
                  (isConv ? getFill(layer.inputDepth, inputLanes) : 1);
    double lost = (1 - fill) * macCycles[index] / report.estimate.cycles;
    std::string mismatch =
        isConv ? formatv("goes from {0} to {1} channels, but the MACs work on "
                         "{2} inputs and {3} outputs at a time",
                         layer.inputDepth, layer.output.depth, inputLanes,
                         outputLanes)
                     .str()
               : formatv("has a depth of {0}, but the MACs work on {1} "
                         "channels at a time",
                         layer.output.depth, outputLanes)
                     .str();
    if (ethosu::hasWeights(layer.kind) && lost >= 0.005)
      macs.emplace_back(lost,
                        formatv("As compiled, {0} {1}. {2:P0} of them idle, "
                                "which is up to {3:P1} of all cycles.",
                                name, mismatch, 1 - fill, lost));
    double empty = 1 - getFill(layer.output.depth, ethosu::kBrickDepth);
    double share = empty * double(layer.output.getNumElements()) /
                   double(std::max<int64_t>(report.getSramBytes(), 1));
    if (layer.isBricked && empty >= 0.1 && share >= 0.01)
      bricks.emplace_back(share, formatv("The result of {0} has {1} channels "
                                         "in bricks of 16, so {2:P0} of "
                                         "its buffer is empty.",
                                         name, layer.output.depth, empty));
  }
  for (auto *found : {&macs, &bricks}) {
    llvm::stable_sort(
        *found, [](auto &lhs, auto &rhs) { return lhs.first > rhs.first; });
    for (const auto &[weight, text] :
         llvm::ArrayRef(*found).take_front(kListed))
      advice.push_back({"channels", text});
  }
}

std::vector<Advice> carina::giveAdvice(const CompiledFile &file,
                                       const Analysis &analysis) {
  Adviser adviser(analysis);
  const Report &report = analysis.report;
  adviser.explainPeak(Region::Arena, "arena", report.arenaBytes);
  adviser.explainPeak(Region::FastScratch, "fast scratch",
                      report.fastScratchBytes);
  adviser.explainTime();
  adviser.explainCurve();
  adviser.findWastedChannels();
  if (std::optional<Advice> work =
          report.subgraphs.empty()
              ? weighCpuOperators(file, report.estimate.cycles)
              : std::nullopt)
    adviser.advice.push_back(std::move(*work));
  if (file.origins)
    for (const std::string &reason : file.origins->cpuReasons)
      adviser.advice.push_back(
          {"cpu", "Left to the CPU, and not costed: " + reason + "."});
  else if (!report.cpuOperators.empty())
    adviser.advice.push_back(
        {"cpu", "The file does not say why operators were left to the CPU. "
                "Compile with --debug-info or --html to see."});
  return std::move(adviser.advice);
}
