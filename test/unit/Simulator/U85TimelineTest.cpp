//===- U85TimelineTest.cpp - Tests of the time that a U85 takes -----------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Simulator/Profile.h"

#include "U85Stream.h"

namespace carina::test::u85 {

constexpr int64_t kMapBeats = kMapBytes / 16;

static StreamEstimate estimate(const Stream &stream,
                               Rules rules = Rules::Ignore) {
  return cantFail(estimateStream(stream.finish(),
                                 stream.getSystem("Shared_Sram"), {rules}));
}

TEST(U85Timeline, AChainIsOneOperationAndMovesNothingInside) {
  Stream stream = Stream().beginChain(kA).addToChain(kA, kB);
  StreamEstimate timed = estimate(stream, Rules::Enforce);
  EXPECT_EQ(timed.kernelOperations, 1);
  EXPECT_EQ(timed.beats[0].read, 2 * kMapBeats);
  EXPECT_EQ(timed.beats[0].written, kMapBeats);
  // Each member makes 8 elements a cycle.
  EXPECT_EQ(timed.operations[0].busy.output, 2 * kMapBytes / 8);
  Profile profile =
      cantFail(makeProfile(stream.makeFile(stream.finish()), timed));
  ASSERT_EQ(profile.layers.size(), 1u);
  EXPECT_EQ(profile.layers[0].description, "COPY + ADD");
}

TEST(U85Timeline, KeptSumsAreNotWritten) {
  Stream stream =
      Stream()
          .copy(kA, kB,
                {{OfmBlkHeightM1, 7},
                 {AccFormat, k2x2 | kKeep},
                 {OfmPrecision, kGlobal | kNowhere}})
          .copy(kA, kB, {{OfmBlkHeightM1, 7}, {AccFormat, k2x2 | kKept}});
  StreamEstimate timed = estimate(stream, Rules::Enforce);
  EXPECT_EQ(timed.beats[0].written, kMapBeats);
  EXPECT_GT(timed.operations[0].end, timed.operations[0].start);
  Profile profile =
      cantFail(makeProfile(stream.makeFile(stream.finish()), timed));
  EXPECT_EQ(profile.kernels.size(), 1u);
}

TEST(U85Timeline, AConvolutionReadsAgainOnlyTheSlicesThatItCannotKeep) {
  // The input buffer holds four slices of 8x8x64.
  auto countReads = [](int64_t slices) {
    return estimate(Stream().conv(kA, kB,
                                  {{IfmDepthM1, 64 * slices - 1},
                                   {IfmStrideX, 64 * slices},
                                   {IfmStrideY, 512 * slices},
                                   {OfmDepthM1, 47},
                                   {OfmBlkHeightM1, 7}}))
               .beats[0]
               .read /
           (4 * kMapBeats);
  };
  EXPECT_EQ(countReads(4), 4);
  EXPECT_EQ(countReads(6), 6 + 2 + 2);
}

TEST(U85Timeline, AMatrixProductCountsItsMacsAndBothInputs) {
  StreamEstimate timed = estimate(Stream().matmul(kA, kB));
  EXPECT_EQ(timed.operations[0].macs, 8 * 8 * 16);
  EXPECT_EQ(timed.beats[0].read, 8 + 8);
}

TEST(U85Timeline, TransfersReadAllPlanesAndTheirIndices) {
  EXPECT_EQ(estimate(Stream().gather(kA, kB)).beats[0].read, 1 + 1);
  Stream planes = Stream().dma(kA, kB,
                               {{Dma0SrcRegion, 1 | kDmaMode.put(2)},
                                {Dma0Len, 16},
                                {Dma0Size0, 3},
                                {Dma0Size1, 2},
                                {Dma0SrcStride0, 32},
                                {Dma0SrcStride1, 128},
                                {Dma0DstStride0, 16},
                                {Dma0DstStride1, 48}});
  EXPECT_EQ(estimate(planes).beats[0].written, 6);
  EXPECT_EQ(estimate(Stream().loadTable()).beats[0].written, 0);
}

TEST(U85Timeline, AChannelMovesItsBufferForEachLatency) {
  constexpr int64_t kBytes = 1 << 20;
  Stream stream = Stream().dma(0, kA, {{Dma0SrcRegion, 0}, {Dma0Len, kBytes}});
  EXPECT_NEAR(kBytes / estimate(stream).cycles, 2048.0 / 500, 0.15);
}

TEST(U85Timeline, PortsAddUpAsFarAsTheNpuHasThem) {
  constexpr int64_t kBytes = 1 << 20;
  Stream stream = Stream().dma(0, kBytes, {{Dma0Len, kBytes}});
  ethosu::System system = stream.getSystem("Sram_Only");
  // A copy reads and writes each byte.
  for (auto [used, rate] : {std::pair(1, 8), {2, 16}, {4, 16}, {0, 16}}) {
    system.ports[0].portsUsed = used;
    StreamEstimate timed =
        cantFail(estimateStream(stream.finish(), system, {Rules::Ignore}));
    EXPECT_NEAR(kBytes / timed.cycles, rate, 0.5);
  }
}

TEST(U85Timeline, HugeOperationsAreOnlySketched) {
  Writes huge = {
      {OfmHeightM1, 65535},  {OfmWidthM1, 65535},    {OfmDepthM1, 65535},
      {OfmHeight0M1, 65535}, {OfmWidth0M1, 65535},   {IfmHeight0M1, 65535},
      {IfmWidth0M1, 65535},  {Ifm2Height0M1, 65535}, {Ifm2Width0M1, 65535}};
  StreamEstimate timed = estimate(
      Stream().conv(kA, kB, huge).elementwise(kAdd, kA, kB, huge).copy(kA, kB));
  EXPECT_EQ(timed.roughOperations, 2);
  EXPECT_GT(timed.cycles, 1e13);
  EXPECT_LT(timed.effort, 1000);
}

} // namespace carina::test::u85
