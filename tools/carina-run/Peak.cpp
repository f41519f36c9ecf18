//===- Peak.cpp - A device's fastest arithmetic ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Peak.h"

#include "carina/Formats/Package.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using llvm::Error;
using llvm::formatv;

/// A launch for each width of vector, which only multiplies and adds in
/// registers. The input is the number of rounds, which `products` counts one
/// of.
static Package getPeakPackage(bool isCpu) {
  // Enough independent sums for any pipeline, and few enough for 16 registers.
  constexpr uint32_t sums = 12;
  uint32_t items = isCpu ? 256 : 16384;
  Package package = {.inputs = {{"rounds", ElementType::Int32}}};
  PackagePlan plan = {.arenaBytes = 2 * sizeof(int32_t), .inputOffsets = {0}};
  for (uint32_t lanes : {4, 8, 16}) {
    std::string name = formatv("peak{0}", lanes), starts, steps, total;
    for (uint32_t i = 0; i < sums; ++i) {
      starts += formatv("  float{0} s{1} = x + {1};\n", lanes, i);
      steps +=
          formatv("    s{0} = {1}(s{0}, x, x);\n", i, isCpu ? "fma" : "mad");
      total += formatv(" + s{0}", i);
    }
    // The lanes differ and the result may be stored, so nothing can be left
    // out.
    package.programs.push_back(
        {formatv("kernel void {0}(global int *data) {{\n"
                 "  float numbers[16];\n"
                 "  for (int i = 0; i < 16; ++i)\n"
                 "    numbers[i] = 1.0f / (get_global_id(0) + i + 2);\n"
                 "  float{1} x = vload{1}(0, numbers);\n{2}"
                 "  for (int i = data[0]; i > 0; --i) {{\n{3}  }\n"
                 "  if (any(x{4} < 0)) data[1] = 0;\n}\n",
                 name, lanes, starts, steps, total),
         "-w"});
    plan.launches.push_back(
        {.program = static_cast<uint32_t>(plan.launches.size()),
         .kernel = name,
         .globalSize = {items},
         .localSize = {isCpu ? 1U : 64U},
         .arguments = {PackageArgument::getArena()},
         .products = uint64_t{items} * sums * lanes});
  }
  package.plans = {plan};
  return package;
}

llvm::Expected<double> tool::measurePeak(CarinaSessionOptions options,
                                         CarinaDeviceClass deviceClass) {
  // Long enough to hide a launch's own cost, and short enough to get a core.
  constexpr double minMilliseconds = 2;
  constexpr uint32_t maxRounds = 1 << 20, repeats = 8;
  auto file = writePackage(getPeakPackage(deviceClass == CarinaDeviceClassCpu));
  auto probe = file ? Model::openMemory(*file) : file.takeError();
  if (!probe)
    return probe.takeError();
  options.tier = CarinaTierAuto;
  if (Error error = probe->start(options))
    return error;
  // Some drivers compile at the first launch.
  if (Error error = probe->prepare())
    return error;
  Tensor input = {
      ElementType::Int32, {}, std::vector<uint8_t>(sizeof(int32_t))};
  double peak = 0;
  for (uint32_t rounds = 1, done = 0; done < repeats;) {
    llvm::support::endian::write32le(input.bytes.data(), rounds);
    auto launches = probe->profile(input);
    if (!launches)
      return launches.takeError();
    for (const Model::LaunchTime &launch : *launches)
      if (launch.milliseconds > 0)
        peak = std::max(peak, static_cast<double>(launch.products) * rounds /
                                  launch.milliseconds);
    if (launches->back().milliseconds < minMilliseconds && rounds < maxRounds)
      rounds *= 2;
    else
      ++done;
  }
  return peak;
}
