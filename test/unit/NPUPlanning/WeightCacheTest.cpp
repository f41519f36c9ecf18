//===- WeightCacheTest.cpp - Remembering weight encodings -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/WeightCache.h"

#include "gtest/gtest.h"

#include <algorithm>
#include <random>

using namespace carina::ethosu;
using namespace carina::npu;

namespace {
class WeightCacheTest : public testing::Test {
protected:
  WeightCacheTest() {
    std::ranges::generate(values, std::minstd_rand(values.size()));
    request.weights = {
        .values = values, .outputs = 40, .height = 5, .width = 5, .inputs = 24};
  }

  const Streams *encode(const EncodingRequest &one) {
    return cache.encode(one).front();
  }

  const Accelerator &twoCores = *Accelerator::fromName("ethos-u65-512");
  WeightCache cache{twoCores};
  std::vector<int8_t> values = std::vector<int8_t>(24000);
  EncodingRequest request;
};
} // namespace

TEST_F(WeightCacheTest, EqualRequestsShareOneEncoding) {
  std::vector<const Streams *> both = cache.encode({request, request});
  EXPECT_EQ(both[0], both[1]);
  EXPECT_EQ(encode(request), both[0]);
  // It was not appended to again.
  EXPECT_EQ(both[0]->bounds.size(), 3U);
}

TEST_F(WeightCacheTest, EveryPartOfTheConfigurationCounts) {
  std::vector<int8_t> others(values.rbegin(), values.rend());
  std::vector<EncodingRequest> variants(8, request);
  variants[0].order.blockDepth = 32;
  variants[1].order.traversal = Traversal::PartKernel;
  variants[2].order.ifmBits = 16;
  variants[3].order.dilationY = 2;
  variants[4].order.dilationX = 2;
  variants[5].slice = 16;
  variants[6].weights.zeroPoint = 1;
  variants[7].weights.values = others;

  const Streams *plain = encode(request);
  for (const EncodingRequest &variant : variants)
    EXPECT_NE(encode(variant), plain) << &variant - variants.data();
}

TEST_F(WeightCacheTest, StreamsGoBySliceAndThenByCore) {
  request.slice = 32;
  Streams expected;
  for (StreamChannels channels :
       {StreamChannels{0, 32, 0}, {0, 32, 1}, {32, 40, 0}, {32, 40, 1}})
    expected.append(
        twoCores.encodeWeights(request.weights, request.order, channels));
  EXPECT_EQ(encode(request)->bounds, expected.bounds);
  EXPECT_EQ(encode(request)->bytes, expected.bytes);
}

TEST_F(WeightCacheTest, ACoreWithoutChannelsHasAnEmptyStream) {
  request.weights = {.values = llvm::ArrayRef(values).take_front(8),
                     .inputs = 8};
  const std::vector<int64_t> &bounds = encode(request)->bounds;
  ASSERT_EQ(bounds.size(), 3U);
  EXPECT_GT(bounds[1], 0);
  EXPECT_EQ(bounds[2], bounds[1]);
}
