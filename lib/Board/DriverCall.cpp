//===- DriverCall.cpp - The simulator behind a driver ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/Counters.h"

#include "carina/Simulator/SimulatedDriver.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"

#include <cmath>

using namespace carina;
using namespace llvm;

board::Counters board::getCounters(const StreamEstimate &estimate) {
  return {estimate.cycles, estimate.beats[0].read, estimate.beats[0].written,
          estimate.beats[1].read};
}

Expected<std::vector<uint8_t>> board::answerDriverCall(
    ArrayRef<uint8_t> call,
    function_ref<Expected<ethosu::System>(const ethosu::Description &)>
        getSystem) {
  DataExtractor data(call, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  DataExtractor::Cursor cursor(0);
  std::vector<std::vector<uint8_t>> parts;
  // The payload, and at most eight regions.
  while (cursor && !data.eof(cursor) && parts.size() <= 8) {
    uint32_t bytes = data.getU32(cursor);
    parts.push_back(arrayRefFromStringRef(data.getBytes(cursor, bytes)));
  }
  bool isWhole = data.eof(cursor);
  if (errorToBool(cursor.takeError()) || !isWhole || parts.size() < 3)
    return makeError("this is no call from the stand-in for the driver");
  auto regions = map_to_vector(drop_begin(parts, 2), [](auto &part) {
    return MutableArrayRef<uint8_t>(part);
  });
  auto driver = SimulatedDriver::create(parts[0], parts[1], regions,
                                        /*keepsFastScratch=*/true);
  if (Error error = driver ? driver->invoke(regions) : driver.takeError())
    return error;
  const NpuProgram &program = *driver->getFile().getPrograms().front();
  Expected<ethosu::System> system = getSystem(*program.accelerator);
  auto estimate =
      system ? estimateStream(program, *system) : system.takeError();
  if (!estimate)
    return estimate.takeError();

  Counters counters = getCounters(*estimate);
  std::vector<uint8_t> answer(sizeof(uint32_t) * counters.size());
  for (auto [index, counter] : enumerate(counters))
    support::endian::write32le(&answer[sizeof(uint32_t) * index],
                               uint32_t(std::llround(counter)));
  for (ArrayRef<uint8_t> region : regions)
    append_range(answer, region);
  return answer;
}
