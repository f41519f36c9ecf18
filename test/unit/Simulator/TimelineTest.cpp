//===- TimelineTest.cpp - Tests of the cycle estimate ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Timeline.h"

#include "Stream.h"

namespace carina::test {

/// Flash gives 1 byte per cycle after 64 cycles, and SRAM 8 after 32.
static StreamEstimate estimate(const Stream &stream) {
  ethosu::System system = cantFail(resolveSystem(
      *stream.model.accelerator, "Ethos_U55_High_End_Embedded", "Shared_Sram"));
  return cantFail(estimateStream(stream.finish(), system));
}

static Stream fetchFromFlash() {
  return Stream().dma(0, kD, {{Dma0SrcRegion, 0}});
}

TEST(Timeline, CommandsAndTransfersShareTheFlash) {
  EXPECT_DOUBLE_EQ(estimate(Stream()).cycles, 4);
  StreamEstimate transfer = estimate(fetchFromFlash());
  EXPECT_DOUBLE_EQ(transfer.dmaCycles, 64 + 1024);
  // Ten words come first, and STOP is fetched during the transfer.
  EXPECT_NEAR(transfer.cycles, 40 + 64 + 1024 + 4, 1);
}

TEST(Timeline, AWaitKeepsTheQueuesApart) {
  auto cycles = [](Writes between) {
    // With its registers set, the second operation costs one word to fetch.
    return estimate(Stream()
                        .copy(kA, kB)
                        .set({{KernelWait, 0}})
                        .dma(0, kD, {{Dma0SrcRegion, 0}})
                        .set(between)
                        .set({{Pool, 1}}))
        .cycles;
  };
  double kernel = estimate(Stream().copy(kA, kB)).kernelCycles;
  double saved = cycles({{DmaWait, 0}}) - cycles({{Irq, 0}});
  EXPECT_GT(saved, kernel / 2);
  EXPECT_LE(saved, kernel);
}

TEST(Timeline, BlockdepHidesTheLatency) {
  auto cycles = [](int64_t blockdep, Writes between) {
    return estimate(Stream()
                        .copy(kA, kB, {{Blockdep, blockdep}})
                        .set(between)
                        .set({{Pool, 1}}))
        .cycles;
  };
  EXPECT_LT(cycles(3, {}), cycles(0, {}) - 64);
  EXPECT_DOUBLE_EQ(cycles(3, {{KernelWait, 0}}), cycles(0, {{KernelWait, 0}}));
}

} // namespace carina::test
