//===- WeightStreamsTest.cpp - Tests of weight order ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/WeightStreams.h"

#include "gtest/gtest.h"

#include <numeric>
#include <random>

using namespace carina::ethosu;

static const Accelerator &kSmall = *Accelerator::fromName("ethos-u55-32");
static const Accelerator &kTwoCores = *Accelerator::fromName("ethos-u65-512");

TEST(WeightStreams, DepthwiseTapsArePaddedToFours) {
  std::vector<int8_t> values = {1, 2, 3, 4, 5, 6};
  WeightTensor weights = {values, true, 2, 1, 3, 1, -10};
  EXPECT_EQ(orderWeights(kSmall, weights, {}, {0, 2}),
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
  EXPECT_EQ(orderWeights(kSmall, {values, false, 2, 1, 1, 9}, {}, {0, 2}),
            expected);
}

TEST(WeightStreams, CoresTakeAlternateChannels) {
  std::vector<ChannelScale> scales(19);
  for (auto [channel, scale] : llvm::enumerate(scales))
    scale.bias = channel;
  std::vector<uint8_t> even = encodeScaleStream(kTwoCores, scales, {16, 19, 0});
  ASSERT_EQ(even.size(), 32u);
  EXPECT_EQ(even[0], 16);
  EXPECT_EQ(even[kScaleRecordBytes], 18);
  EXPECT_EQ(encodeScaleStream(kTwoCores, scales, {16, 19, 1}).at(0), 17);
}

TEST(WeightStreams, ACoreWithoutAChannelHasNoStreams) {
  std::vector<int8_t> values = {1};
  EXPECT_TRUE(encodeWeightStream(kTwoCores, {values}, {}, {0, 1, 1}).empty());
  EXPECT_TRUE(encodeScaleStream(kTwoCores, ChannelScale(), {0, 1, 1}).empty());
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
      double size = encodeWeightStream(kSmall, weights, {}, {0, 64}).size();
      EXPECT_NEAR(estimateWeightBytes(kSmall, weights, {}), size, 0.1 * size);
    }
  }
}
