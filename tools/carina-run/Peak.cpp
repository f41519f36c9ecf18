//===- Peak.cpp - A device's fastest arithmetic ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Peak.h"

#include "carina/Formats/PackageContents.h"

using namespace carina;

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
    std::string name = concatenate("peak", lanes),
                type = concatenate("float", lanes), starts, steps, total;
    for (uint32_t i = 0; i < sums; ++i) {
      starts += concatenate("  ", type, " s", i, " = x + ", i, ";\n");
      steps += concatenate("    s", i, " = ", isCpu ? "fma" : "mad", "(s", i,
                           ", x, x);\n");
      total += concatenate(" + s", i);
    }
    // The lanes differ and the result may be stored, so nothing can be left
    // out.
    package.programs.push_back(
        {concatenate("kernel void ", name,
                     "(global int *data) {\n"
                     "  float numbers[16];\n"
                     "  for (int i = 0; i < 16; ++i)\n"
                     "    numbers[i] = 1.0f / (get_global_id(0) + i + 2);\n  ",
                     type, " x = vload", lanes, "(0, numbers);\n", starts,
                     "  for (int i = data[0]; i > 0; --i) {\n", steps,
                     "  }\n  if (any(x", total, " < 0)) data[1] = 0;\n}\n"),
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

Result<double> tool::measurePeak(CarinaSessionOptions options,
                                 CarinaDeviceClass deviceClass) {
  // Long enough to hide a launch's own cost, and short enough to get a core.
  constexpr double minMilliseconds = 2;
  constexpr uint32_t maxRounds = 1 << 20, repeats = 8;
  auto file =
      encodePackage(getPeakPackage(deviceClass == CarinaDeviceClassCpu));
  auto probe = file ? Model::openMemory(*file) : file.getFailure();
  if (!probe)
    return probe.getFailure();
  options.tier = CarinaTierAuto;
  if (auto failure = probe->start(options))
    return *failure;
  // Some drivers compile at the first launch.
  if (auto failure = probe->prepare())
    return *failure;

  double peak = 0;
  for (uint32_t rounds = 1, done = 0; done < repeats;) {
    Tensor input{ElementType::Int32};
    appendLittleEndian(input.bytes, rounds);
    auto launches = probe->profile({&input, 1});
    if (!launches)
      return launches.getFailure();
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
