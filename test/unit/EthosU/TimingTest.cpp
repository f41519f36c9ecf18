//===- TimingTest.cpp - Tests of the timing model -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/Timing.h"
#include "carina/EthosU/Accelerator.h"

#include "U85.h"

#include "gtest/gtest.h"

using namespace carina::ethosu;

namespace {

/// SRAM gives 8 bytes a cycle to 8 requests, and flash 1 byte. The tests of the
/// simulator hold the whole model against the player; these are for its rules
/// one by one.
class Timing : public testing::Test {
protected:
  Timing() {
    system.ports[0].maxReads = system.ports[0].maxWrites = 8;
    kernel.ofm = {16, 16, 32};
    kernel.ifm2 = kernel.ofm;
    kernel.ifmDepth = 32;
    kernel.ifmFormat.layout = kernel.ifm2Format.layout =
        kernel.ofmFormat.layout = Layout::NHCWB16;
  }
  std::unique_ptr<TimingModel> getModel() const {
    return accelerator->createTimingModel(system, Assumptions::Fitted);
  }
  KernelCycles estimate(Shape block = {8, 8, 16}) const {
    return getModel()->estimateKernel(kernel, block, memory);
  }
  /// Without the fixed cost of `jobs` jobs.
  double getMacCycles(int jobs = 8, Shape block = {8, 8, 16}) const {
    return estimate(block).mac - 8 * jobs;
  }

  const Accelerator *accelerator = Accelerator::fromName("ethos-u55-128");
  System system = cantFail(resolveSystem(*accelerator, "", ""));
  Kernel kernel;
  KernelMemory memory;
  static constexpr double kElements = 16 * 16 * 32;
};

} // namespace

TEST_F(Timing, AFullBlockUsesEveryMac) {
  kernel.y.taps = kernel.x.taps = 3;
  for (const Accelerator *each : Accelerator::all()) {
    accelerator = each;
    // A U85 has costs for its blocks too.
    double cycles =
        isU85(*each) ? estimate().mac - 8 * (16 + 16) : getMacCycles();
    EXPECT_EQ(cycles, kElements * 9 * 32 / each->macs) << each->name.str();
  }
}

TEST_F(Timing, PartKernelPadsTapsAndNotChannels) {
  kernel.y.taps = kernel.x.taps = 3;
  kernel.ifmDepth = 3;
  EXPECT_EQ(getMacCycles(), kElements * 9 * 32 / 128);
  kernel.traversal = Traversal::PartKernel;
  EXPECT_EQ(getMacCycles(), kElements * 12 * 8 / 128);
}

TEST_F(Timing, AFullyConnectedLayerWaitsForItsWeights) {
  kernel.ofm = {1, 1, 64};
  kernel.ifmDepth = 128;
  EXPECT_EQ(getMacCycles(4, {1, 2, 64}), 64 * 128 / 8);
}

TEST_F(Timing, EdgeBlocksAreClipped) {
  kernel.ofm.height = 10;
  EXPECT_EQ(getMacCycles(), 10 * 16 * 32 * 32 / 128);
}

TEST_F(Timing, APoolTakesACyclePerTapAndMicroBlock) {
  kernel.kind = KernelKind::MaxPool;
  kernel.y.taps = kernel.x.taps = 3;
  EXPECT_EQ(getMacCycles(), 9 * kElements / 16);
  kernel.ifmFormat.bits = 16;
  EXPECT_EQ(getMacCycles(), 2 * 9 * kElements / 16);
}

TEST_F(Timing, OutputRatesDependOnOperationAndActivation) {
  EXPECT_EQ(estimate().output, 0.5 * kElements);
  kernel.usesTable = true;
  EXPECT_EQ(estimate().output, kElements);
  kernel.kind = KernelKind::Add;
  constexpr double kJobs = 8 * 8;
  EXPECT_EQ(estimate().output, kElements + kJobs);
  kernel.scalesOperand = true;
  EXPECT_EQ(estimate().output, 1.5 * kElements + kJobs);
  kernel.ifmFormat.bits = 32;
  EXPECT_EQ(estimate().output, 1.25 * kElements + kJobs);
}

TEST_F(Timing, StreamsAreReadAtEveryPosition) {
  memory.weightBytes = 1024;
  memory.scaleBytes = 320;
  EXPECT_EQ(countStreamReads(kernel.ofm, {8, 8, 16}), 4);
  EXPECT_EQ(estimate().ports[1], 4 * 1344);
  EXPECT_EQ(estimate().readAhead, 2048);
  memory.weights = Region::Arena;
  EXPECT_EQ(estimate().ports[1], 4 * 320);
}

TEST_F(Timing, OnlyAShallowConvolutionReadsItsInputOnce) {
  kernel.ifmDepth = 64;
  EXPECT_EQ(estimate().ports[0], (2 + 1) * kElements / 8);
  kernel.ifmDepth = 96;
  EXPECT_EQ(estimate().ports[0], (2 * 3 + 1) * kElements / 8);
}

TEST_F(Timing, PaddingIsNotRead) {
  kernel.y.taps = kernel.x.taps = 3;
  EXPECT_EQ(estimate().ports[0], (20 * 20 * 32 + kElements) / 8);
  memory.paddedRows = memory.paddedColumns = 2;
  EXPECT_EQ(estimate().ports[0], (18 * 18 * 32 + kElements) / 8);
}

TEST_F(Timing, ShortPiecesAreLimitedByTheRequestsInFlight) {
  kernel.kind = KernelKind::Abs;
  EXPECT_EQ(estimate().ports[0], (1 + 1) * kElements / 8);
  kernel.ofmFormat.layout = Layout::NHWC;
  // Eight writes of 16 bytes, each for the latency, 4 more cycles and 2 beats.
  EXPECT_EQ(estimate().ports[0], kElements / 16 * (32 + 4 + 2) / 8);
}

TEST_F(Timing, ABroadcastOperandIsReadOnceForEachBlock) {
  kernel.kind = KernelKind::Mul;
  kernel.ifm2 = {1, 1, 32};
  memory.ifm2 = Region::Constants;
  // Eight blocks, two requests at a time.
  EXPECT_EQ(estimate().ports[1], 8 * (64 + 4 + 2) / 2);
  kernel.ifm2IsScalar = true;
  EXPECT_EQ(estimate().ports[1], 0);
}

TEST_F(Timing, TinyBlocksCannotHideLatency) {
  kernel.kind = KernelKind::Abs;
  system.ports[0].readLatency = 500;
  EXPECT_GT(estimate({1, 2, 16}).getBusy(), 4 * estimate().getBusy());
}

TEST_F(Timing, ADmaGoesAtTheSlowerMemorysPace) {
  auto getCycles = [&](Region source, int64_t bytes) {
    return getModel()->estimateDma(source, {}, 2 * bytes) -
           getModel()->estimateDma(source, {}, bytes);
  };
  EXPECT_EQ(getCycles(Region::Constants, 1024), 1024);
  EXPECT_EQ(getCycles(Region::Arena, 1024), 128);
  EXPECT_EQ(getModel()->estimateCommandFetch(10), 40);
  EXPECT_EQ(getModel()->cyclesPerWord, 4);
}
