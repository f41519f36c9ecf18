//===- U85WeightsTest.cpp - The U85's weight and scale streams ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The expected orders and fields are written out from how Vela 5.2.0 encodes.
//
//===----------------------------------------------------------------------===//

#include "U85.h"
#include "carina/EthosU/WeightCodec.h"

#include "gtest/gtest.h"

#include <numeric>
#include <random>

using namespace carina::ethosu;
using enum Traversal;
using Weights = std::vector<int16_t>;
using Bytes = std::vector<uint8_t>;

static std::vector<int8_t> countFromOne(size_t count) {
  std::vector<int8_t> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// The `count` weights that one standard decoder gets.
static Weights getOrder(int macs, const WeightTensor &weights,
                        const WeightOrder &order, int64_t count,
                        int64_t decoder = 0) {
  return cantFail(decodeMlw(
      getU85(macs).encodeWeights(weights, order, {0, weights.outputs, decoder}),
      count));
}

/// The first of each `step` weights. All others must be padding.
static Weights takeEach(const Weights &weights, size_t step) {
  Weights taken;
  for (auto [index, weight] : llvm::enumerate(weights)) {
    if (index % step == 0)
      taken.push_back(weight);
    else
      EXPECT_EQ(weight, 0) << index;
  }
  return taken;
}

TEST(U85Weights, TapsSnakeThroughEachPhaseOfTheStride) {
  std::vector<int8_t> values = countFromOne(9);
  WeightTensor weights = {values, false, 1, 3, 3, 1};
  auto getTaps = [&](Traversal traversal, int64_t stride, int slots,
                     int group) {
    return takeEach(getOrder(256, weights,
                             {16, traversal, 8, 1, 1, stride, stride},
                             slots * 8 * group),
                    8 * group);
  };
  EXPECT_EQ(getTaps(PartKernel, 1, 10, 16),
            (Weights{1, 2, 3, 6, 5, 4, 7, 8, 9, 0}));
  EXPECT_EQ(getTaps(PartKernel, 2, 10, 16),
            (Weights{1, 3, 9, 7, 2, 8, 4, 6, 5, 0}));
  EXPECT_EQ(getTaps(DepthFirst, 2, 9, 64),
            (Weights{1, 2, 3, 6, 5, 4, 7, 8, 9}));
  EXPECT_EQ(getTaps(DepthFirstSparse, 1, 9, 128),
            (Weights{1, 2, 3, 6, 5, 4, 7, 8, 9}));
}

TEST(U85Weights, SubKernelsGoDownEachColumn) {
  // With a dilation of 2 they have four taps on a side.
  std::vector<int8_t> values = countFromOne(25);
  Weights taps = takeEach(getOrder(256, {values, false, 1, 5, 5, 1},
                                   {16, DepthFirst, 8, 2, 2}, 25 * 512),
                          512);
  EXPECT_EQ(Weights(taps.begin() + 16, taps.end()),
            (Weights{21, 22, 23, 24, 5, 10, 15, 20, 25}));
}

TEST(U85Weights, DepthwiseTapsComeInTensWithIdleOnesBehind) {
  std::vector<int8_t> values = countFromOne(12);
  WeightTensor weights = {values, true, 1, 2, 6, 1};
  auto pad = [](size_t group) {
    Weights taps{1, 2, 3, 4, 5, 6, 12, 11, 10, 9};
    taps.resize(group);
    taps.insert(taps.end(), {8, 7});
    taps.resize(2 * group);
    return taps;
  };
  EXPECT_EQ(takeEach(getOrder(256, weights, {}, 20 * 16), 16), pad(10));
  EXPECT_EQ(takeEach(getOrder(256, weights, {.ifmBits = 16}, 24 * 8), 8),
            pad(12));
  EXPECT_EQ(takeEach(getOrder(512, weights, {}, 24 * 8), 8), pad(12));
  EXPECT_EQ(takeEach(getOrder(1024, weights, {}, 32 * 4), 4), pad(16));
}

TEST(U85Weights, OddBlocksTakeTheirInputsDownward) {
  // Each output channel has a 1 in its first slice and a 2 in its second.
  std::vector<int8_t> values(32 * 128);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = int8_t(1 + index % 128 / 64);
  Weights expected;
  for (int16_t slice : {1, 2, 2, 1})
    expected.insert(expected.end(), 16 * 64, slice);
  EXPECT_EQ(getOrder(256, {values, false, 32, 1, 1, 128}, {}, 32 * 128),
            expected);
}

TEST(U85Weights, DecodersTakeFourChannelsInTurn) {
  std::vector<int8_t> values = countFromOne(32);
  auto getChannels = [&](int macs, int64_t decoder, int count) {
    Weights all =
        getOrder(macs, {values, false, 32, 1, 1, 1}, {32}, count, decoder);
    llvm::erase(all, 0);
    return all;
  };
  EXPECT_EQ(getChannels(1024, 1, 8 * 64),
            (Weights{5, 6, 7, 8, 21, 22, 23, 24}));
  EXPECT_EQ(
      getChannels(512, 1, 16 * 64),
      (Weights{5, 6, 7, 8, 13, 14, 15, 16, 21, 22, 23, 24, 29, 30, 31, 32}));
}

TEST(U85Weights, ADecoderWithOnlyPaddingHasAStream) {
  std::vector<int8_t> values = {7};
  EXPECT_EQ(getOrder(1024, {values}, {}, 4 * 64, 3), Weights(4 * 64));
}

TEST(U85Weights, ARawFastStreamMergesTheDecodersAndAddsTheZeroPoint) {
  std::vector<int8_t> values = countFromOne(32);
  WeightTensor weights = {values, false, 32, 1, 1, 1, -3};
  // Each turn is a decoder's eight channels, each with a run of eight inputs.
  Bytes expected(32);
  expected[0] = 1;
  expected[13] = uint8_t(-3);
  expected.resize(32 + 32 * 64, uint8_t(-3));
  for (int channel = 0; channel < 32; ++channel)
    expected[32 + channel / 16 * 1024 + channel / 4 % 2 * 512 +
             (channel % 16 / 8 * 4 + channel % 4) * 8] = channel + 1;
  EXPECT_EQ(getU85(512).encodeWeights(weights, {32, DepthFirstFast}, {0, 32}),
            expected);
  EXPECT_TRUE(getU85(512)
                  .encodeWeights(weights, {32, DepthFirstFast}, {0, 32, 1})
                  .empty());
}

TEST(U85Weights, AFastStreamOfFewValuesHasAPalette) {
  auto encode = [](const std::vector<int8_t> &values, Traversal traversal) {
    return getU85(256).encodeWeights(
        {values, false, 1, 1, 1, std::ssize(values)}, {16, traversal}, {0, 1});
  };
  // The entries are 0, 2 * 5 + 1 and 2 * 2, in nine bits each from byte 14.
  Bytes small(32 + 8 * 64 / 4);
  small[0] = 2;
  small[15] = 11 << 1;
  small[16] = 4 << 2;
  small[32] = 1 | 2 << 2 | 1 << 6;
  EXPECT_EQ(encode({-5, 2, 0, -5}, DepthFirstFast), small);

  Bytes large = encode({1, 2, 3, 4}, DepthFirstFast);
  ASSERT_EQ(large.size(), 32u + 8 * 64 / 2);
  EXPECT_EQ(large[0], 0);
  EXPECT_EQ(Bytes(&large[32], &large[35]), (Bytes{0x21, 0x43, 0}));

  // The padding is a 17th value, and sparse weights are always raw.
  EXPECT_EQ(encode(countFromOne(15), DepthFirstFast)[0], 0);
  EXPECT_EQ(encode(countFromOne(16), DepthFirstFast)[0], 1);
  EXPECT_EQ(encode({1, 0, 0, 1}, DepthFirstFastSparse)[0], 1);
}

TEST(U85Weights, SparseOnesHaveTwoZerosInEachAlignedFour) {
  auto isOffered = [](const std::vector<int8_t> &values,
                      int64_t zeroPoint = 0) {
    return llvm::is_contained(
        getU85(256).getTraversals(
            {values, false, 1, 1, 1, std::ssize(values), zeroPoint}),
        DepthFirstSparse);
  };
  EXPECT_TRUE(isOffered({0, 0, 1, 1, 1, 127, 0, 0}));
  EXPECT_TRUE(isOffered({1, 1}));
  EXPECT_TRUE(isOffered({3, 0, 3, 0}, 3));
  EXPECT_FALSE(isOffered({0, 0, 0, 0, 0, 1, 1, 1}));
  EXPECT_FALSE(isOffered({0, 0, 0, -128}));
  std::vector<int8_t> zeros(4);
  EXPECT_EQ(getU85(256).getTraversals({zeros, true, 4}).size(), 1u);
}

TEST(U85Weights, TheEstimateIsCloseToTheEncoding) {
  std::mt19937 random;
  std::vector<int8_t> values(64 * 3 * 3 * 40);
  for (auto [index, value] : llvm::enumerate(values))
    value = int8_t(index % 2 * (int(random() % 60) - int(random() % 60)));
  WeightTensor weights = {values, false, 64, 3, 3, 40};
  const Accelerator &npu = getU85(1024);
  ASSERT_EQ(npu.getTraversals(weights).size(), kNumTraversals);
  for (Traversal traversal : npu.getTraversals(weights)) {
    double size = 0;
    for (int64_t stream = 0; stream < 4; ++stream)
      size +=
          npu.encodeWeights(weights, {16, traversal}, {0, 64, stream}).size();
    EXPECT_NEAR(npu.estimateWeightBytes(weights, {16, traversal}), size,
                isFast(traversal) ? 0 : 0.15 * size)
        << int(traversal);
  }
}

TEST(U85Scales, RecordsFollowTheAccumulators) {
  Kernel kernel;
  auto encode = [&](ChannelScale scale) {
    Bytes stream = getU85(256).encodeScales(kernel, 16, scale, {0, 1});
    EXPECT_EQ(Bytes(stream.begin() + 10, stream.end()), Bytes(150));
    stream.resize(10);
    return stream;
  };
  EXPECT_EQ(encode({-2, 0x71020304, 33}),
            (Bytes{0xfe, 0xff, 0xff, 0xff, 4, 3, 2, 0x71, 33, 0}));
  kernel.wideAccumulators = true;
  EXPECT_EQ(encode({-0x100000000, 0x7102, 63}),
            (Bytes{0, 0, 0, 0, 0xff, 0xff, 2, 0x71, 63, 0}));
}

TEST(U85Scales, RecordsFillTheMicroBlock) {
  std::vector<ChannelScale> scales(70);
  auto count = [&](int macs, int64_t blockDepth) {
    return getU85(macs).encodeScales({}, blockDepth, scales, {0, 70}).size() /
           10;
  };
  EXPECT_EQ(count(128, 16), 80u);
  EXPECT_EQ(count(1024, 32), 96u);
  EXPECT_EQ(count(1024, 48), 80u);
  EXPECT_EQ(count(2048, 64), 128u);
}
