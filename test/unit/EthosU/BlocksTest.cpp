//===- BlocksTest.cpp - Tests of the block rules --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "EthosU/U55/Blocks.h"
#include "U55.h"
#include "U85.h"

#include "gtest/gtest.h"

using namespace carina::ethosu;
using namespace carina::ethosu::u55;

static const Variant &kU55 = getU55("ethos-u55-128").variant;

static Kernel makeConv(Shape ofm) {
  Kernel kernel;
  kernel.ofm = ofm;
  kernel.ifmDepth = 64;
  kernel.y.taps = kernel.x.taps = 3;
  return kernel;
}

TEST(Blocks, TheIfmBlockHoldsTheWindows) {
  Kernel kernel = makeConv({20, 20, 32});
  kernel.y.stride = 2;
  kernel.x.taps = 11;
  // (4 - 1) * 2 + 3 rows, and 4 - 1 + 8 columns rounded up to the micro-block.
  EXPECT_EQ(getIfmBlock(kU55, kernel, {4, 4, 16}), (Shape{9, 12, 32}));
}

TEST(Blocks, BanksAreDoubledAndRoundedToGranules) {
  // The IFM block has 10 * 10 * 32 bytes, the accumulators 8 * 8 * 16 * 4.
  auto banks = partitionShram(kU55, makeConv({20, 20, 32}), {8, 8, 16});
  ASSERT_TRUE(banks);
  EXPECT_EQ(banks->ifmEnd, 2 + 8);
  EXPECT_EQ(banks->accumulatorStart, 22 - 8);
}

TEST(Blocks, RefusesIllegalShapes) {
  Kernel kernel = makeConv({20, 20, 32});
  for (Shape block : {Shape{0, 2, 16}, Shape{1, 3, 16}, Shape{1, 2, 24},
                      Shape{33, 2, 16}, Shape{8, 8, 32}})
    EXPECT_FALSE(partitionShram(kU55, kernel, block));
}

TEST(Blocks, ATableTakesBanksOnlyFromSmallAccelerators) {
  const Variant &small = getU55("ethos-u55-64").variant;
  Kernel kernel;
  kernel.kind = KernelKind::Abs;
  EXPECT_EQ(partitionShram(small, kernel, {1, 2, 8})->ifmEnd, 16);
  EXPECT_EQ(partitionShram(kU55, kernel, {1, 2, 8})->ifmEnd, 22);
  kernel.usesTable = true;
  EXPECT_EQ(partitionShram(small, kernel, {1, 2, 8})->ifmEnd, 14);
  EXPECT_EQ(partitionShram(kU55, kernel, {1, 2, 8})->ifmEnd, 22);
}

static void checkCandidates(const Accelerator &accelerator, Kernel kernel) {
  std::vector<Shape> candidates = accelerator.getCandidateBlocks(kernel);
  // The U85's input buffer holds the largest windows only of few channels.
  if (candidates.empty() && isU85(accelerator) &&
      kernel.kind == KernelKind::Conv) {
    kernel.traversal = Traversal::PartKernel;
    candidates = accelerator.getCandidateBlocks(kernel);
  }
  EXPECT_FALSE(candidates.empty()) << accelerator.name.str();
  EXPECT_LE(candidates.size(), isU85(accelerator) ? 100u : 40u);
  Shape whole = kernel.ofm;
  for (Shape block : candidates) {
    EXPECT_TRUE(accelerator.weightFormat.weightStreams == 1 ||
                block.depth % 16 == 0);
    for (int64_t height : {int64_t{1}, whole.height / 2 + 1, whole.height}) {
      for (int64_t depth : {std::min<int64_t>(16, whole.depth), whole.depth}) {
        kernel.ofm = {height, whole.width, depth};
        EXPECT_TRUE(accelerator.isLegalBlock(kernel, block));
      }
    }
  }
}

TEST(Blocks, CandidatesAreFewAndLegalForStripesAndSlices) {
  for (const Accelerator *accelerator : Accelerator::all()) {
    for (Shape ofm : {Shape{1, 1, 1001}, Shape{1, 300, 3}, Shape{7, 7, 24},
                      Shape{112, 112, 96}, Shape{65536, 65536, 65536}}) {
      for (KernelKind kind :
           {KernelKind::Conv, KernelKind::Depthwise, KernelKind::MaxPool}) {
        Kernel kernel = makeConv(ofm);
        kernel.kind = kind;
        checkCandidates(*accelerator, kernel);
        // What needs the most SHRAM.
        kernel.y = kernel.x = {8, 3, 2};
        kernel.ifmFormat.bits = 16;
        kernel.wideAccumulators = kernel.usesTable = true;
        checkCandidates(*accelerator, kernel);
      }
    }
  }
}
