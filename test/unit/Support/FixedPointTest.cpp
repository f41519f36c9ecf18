//===- FixedPointTest.cpp - Scaling in integers ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/FixedPoint.h"

#include "gtest/gtest.h"

#include <cmath>

using namespace carina;

TEST(FixedPoint, QuantizesToThirtyOneBits) {
  EXPECT_EQ(quantizeScale(1), FixedPointScale::getPowerOfTwo(0));
  EXPECT_EQ(quantizeScale(0.75), (FixedPointScale{3 << 29, 31}));
  EXPECT_EQ(quantizeScale(1 - 0x1p-33), FixedPointScale::getPowerOfTwo(0));
}

TEST(FixedPoint, TakesTinyScalesForZero) {
  EXPECT_EQ(quantizeScale(0x1p-32), FixedPointScale::getPowerOfTwo(-32));
  EXPECT_EQ(quantizeScale(0x1p-33), FixedPointScale());
  EXPECT_EQ(quantizeScale(0), FixedPointScale());
}

TEST(FixedPoint, RefusesWhatItCannotHold) {
  EXPECT_TRUE(quantizeScale(0x1p29 - 1));
  for (double scale : {0x1p29, -1.0, double{INFINITY}, double{NAN}})
    EXPECT_FALSE(quantizeScale(scale)) << scale;
}

TEST(FixedPoint, RoundsOnceOrTwice) {
  FixedPointScale quarter = FixedPointScale::getPowerOfTwo(-2);
  EXPECT_EQ(scaleRoundingOnce(5, quarter), 1);
  EXPECT_EQ(scaleRoundingTwice(5, quarter), 2);
  EXPECT_EQ(scaleRoundingOnce(-2, quarter), 0);
  EXPECT_EQ(scaleRoundingTwice(-2, quarter), -1);
}

TEST(FixedPoint, ExpIsCloseToTheRealOne) {
  // The first term that the series leaves out is (1/8)^5 / 5!, or 2.5e-7.
  for (int64_t value = 0; value > INT32_MIN; value -= 99991)
    ASSERT_NEAR(std::ldexp(expOfNegative(value), -31),
                std::exp(std::ldexp(value, -26)), 2.5e-7)
        << value;
}
