//===- SelfTestSource.cpp - The self-test as C ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/SelfTest.h"

#include "carina/Formats/CText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using namespace llvm;

static constexpr StringLiteral kProgram =
#include "carina/Formats/selftest.c.inc"
    ;

Expected<std::string> board::SelfTest::writeSource() const {
  std::vector<uint8_t> payloads;
  std::string stepRows, extentRows;
  auto addExtent = [&](const Extent &extent, unsigned mask) {
    extentRows += formatv("  {{{0}, {1}, {2}, {3}, {4}, {5}},\n",
                          extent.address, extent.bytes, extent.count,
                          extent.stride, int(extent.isFast), mask);
  };
  for (const Step &step : steps) {
    auto place = ctext::appendPayload(step.program, payloads);
    if (!place)
      return place.takeError();
    stepRows += formatv("  {{{0}, {1}, {2}, {3}, {4}, {5}u},\n", place->first,
                        place->second, step.layer + 1, step.fills.size(),
                        step.checks.size(), step.checksum);
    for (const Fill &fill : step.fills)
      addExtent(fill.extent, fill.mask);
    for (const Extent &extent : step.checks)
      addExtent(extent, 0);
  }

  const NpuProgram &program = steps.front().program;
  std::string text;
  raw_string_ostream os(text);
  ctext::printPreamble(os, "");
  ctext::printArray(os, "carina_selftest_payloads", payloads);
  ctext::printArray(os, "carina_selftest_constants", program.constants.get());
  std::vector<std::pair<int64_t, int64_t>> regions = getRegions();
  auto list = [](auto numbers) {
    return join(
        map_range(numbers, [](int64_t number) { return itostr(number); }),
        ", ");
  };
  os << ctext::render(
      kProgram,
      json::Object{{"accelerator", program.accelerator->name},
                   {"identity", utostr(identity)},
                   {"seed", utostr(firstNoise)},
                   {"layers", itostr(layers)},
                   {"arena_bytes", itostr(program.arenaBytes)},
                   {"fast_bytes", itostr(program.fastScratchBytes)},
                   {"has_fast", program.fastScratchBytes > 0},
                   {"constants_bytes", utostr(program.constants.size())},
                   {"regions", utostr(regions.size() + 1)},
                   {"starts", list(make_first_range(regions))},
                   {"sizes", list(make_second_range(regions))},
                   {"steps", stepRows},
                   {"extents", extentRows}});
  return text;
}
