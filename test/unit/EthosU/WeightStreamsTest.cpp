//===- WeightStreamsTest.cpp - Tests of weight order ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "U55.h"

#include "gtest/gtest.h"

#include <numeric>
#include <random>

using namespace carina::ethosu;

static const u55::Npu &kSmall = getU55("ethos-u55-32");
static const u55::Npu &kTwoCores = getU55("ethos-u65-512");

TEST(WeightStreams, DepthwiseTapsArePaddedToFours) {
  std::vector<int8_t> values = {1, 2, 3, 4, 5, 6};
  WeightTensor weights = {values, true, 2, 1, 3, 1, -10};
  EXPECT_EQ(kSmall.orderWeights(weights, {}, {0, 2}),
            (std::vector<int16_t>{11, 12, 0, 0, 13, 14, 0, 0, //
                                  15, 16, 0, 0, 0, 0, 0, 0}));
}

TEST(WeightStreams, DepthFirstInterleavesGroupsOfEightInputs) {
  std::vector<int8_t> values(2 * 9);
  std::iota(values.begin(), values.end(), 1);
  std::vector<int16_t> expected(4 * 32);
  std::iota(&expected[0], &expected[8], 1);
  std::iota(&expected[8], &expected[16], 10);
  expected[32] = 9;
  expected[40] = 18;
  EXPECT_EQ(kSmall.orderWeights({values, false, 2, 1, 1, 9}, {}, {0, 2}),
            expected);
}

TEST(WeightStreams, CoresTakeAlternateChannels) {
  std::vector<ChannelScale> scales(19);
  for (auto [channel, scale] : llvm::enumerate(scales))
    scale.bias = channel;
  std::vector<uint8_t> even =
      kTwoCores.encodeScales({}, 16, scales, {16, 19, 0});
  ASSERT_EQ(even.size(), 32u);
  EXPECT_EQ(even[0], 16);
  EXPECT_EQ(even[10], 18);
  EXPECT_EQ(kTwoCores.encodeScales({}, 16, scales, {16, 19, 1}).at(0), 17);
}

TEST(WeightStreams, ACoreWithoutAChannelHasNoStreams) {
  std::vector<int8_t> values = {1};
  EXPECT_TRUE(kTwoCores.encodeWeights({values}, {}, {0, 1, 1}).empty());
  EXPECT_TRUE(
      kTwoCores.encodeScales({}, 16, ChannelScale(), {0, 1, 1}).empty());
}

TEST(WeightStreams, TheEstimateIsCloseToTheEncoding) {
  std::mt19937 random;
  for (int64_t inputs : {16, 64, 1024}) {
    for (unsigned density : {5, 100}) {
      std::vector<int8_t> values(64 * 3 * 3 * inputs);
      for (int8_t &value : values)
        if (random() % 100 < density)
          value = int(random() % 60) - int(random() % 60);
      WeightTensor weights = {values, false, 64, 3, 3, inputs};
      double size = kSmall.encodeWeights(weights, {}, {0, 64}).size();
      EXPECT_NEAR(kSmall.estimateWeightBytes(weights, {}), size, 0.1 * size);
    }
  }
}
