//===- WeightCodecTest.cpp - Tests of the MLW codec -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/EthosU/WeightCodec.h"

#include "llvm/ADT/STLExtras.h"

#include "gtest/gtest.h"

#include <random>

using namespace carina::ethosu;

using Weights = std::vector<int16_t>;

/// The size of the stream. The decoder holds it to the hardware's limits.
static size_t roundTrip(const Weights &weights) {
  std::vector<uint8_t> stream = encodeMlw(weights);
  llvm::Expected<Weights> decoded = decodeMlw(stream, weights.size());
  if (decoded)
    EXPECT_EQ(*decoded, weights);
  else
    ADD_FAILURE() << toString(decoded.takeError());
  return stream.size();
}

static void append(Weights &weights, size_t count,
                   llvm::function_ref<int()> draw) {
  std::generate_n(std::back_inserter(weights), count, draw);
}

TEST(WeightCodec, CodesEveryWeightAloneAndRepeated) {
  EXPECT_EQ(roundTrip({}), 16u);
  Weights all;
  for (int16_t weight = -kMaxWeight; weight <= kMaxWeight; ++weight) {
    EXPECT_EQ(roundTrip({weight}), 16u);
    EXPECT_LE(roundTrip(Weights(1000, weight)), 1000u / 8 + 32);
    all.push_back(weight);
  }
  roundTrip(all);
}

TEST(WeightCodec, AZeroInALongRunTakesAnEighthOfABit) {
  EXPECT_LE(roundTrip(Weights(640'000, 0)), 10'000u + 32);
}

TEST(WeightCodec, APaletteFindsClusteredWeights) {
  std::mt19937 random;
  Weights weights;
  // Longer than one slice can be.
  append(weights, 100'000, [&] { return int(random() % 16) * 31 - 250; });
  EXPECT_LE(roundTrip(weights), weights.size() / 2 + 64);
}

TEST(WeightCodec, NoiseHardlyGrows) {
  std::mt19937 random;
  Weights weights;
  append(weights, 100'000, [&] { return int(random() % 255) - 127; });
  EXPECT_LE(roundTrip(weights), weights.size() + 64);
}

TEST(WeightCodec, SlicesFollowAChangeOfRange) {
  std::mt19937 random;
  Weights weights;
  for (int i = 0; i < 100; ++i) {
    append(weights, 128, [&] { return int(random() % 3) - 1; });
    append(weights, 128, [&] { return int(random() % 127) - 63; });
  }
  // Any one coding needs 6 bits a weight.
  EXPECT_LE(roundTrip(weights) * 8, weights.size() * 5.25);
}

TEST(WeightCodec, MixturesStayWithinTheDecodersLimits) {
  std::mt19937 random;
  auto below = [&](int limit) { return int(random() % limit); };
  for (int trial = 0; trial < 1500 && !HasFailure(); ++trial) {
    Weights weights;
    for (int parts = 1 + below(5); parts > 0; --parts) {
      int spread = 1 << below(10), step = below(2) ? 1 : 1 + below(100);
      int centre = below(3) ? 0 : below(511) - 255;
      int density = 1 << below(12), outliers = 1 << below(14);
      append(weights, 1 + below(1 << below(13)), [&] {
        if (below(256) >= density)
          return 0;
        if (below(outliers) == 0)
          return below(2) ? kMaxWeight : -kMaxWeight;
        return std::clamp(centre + step * (below(spread) - below(spread)),
                          -kMaxWeight, kMaxWeight);
      });
    }
    roundTrip(weights);
  }
}

/// The decoder's verdict on fields of (value, width), and an end marker.
static std::string getError(llvm::ArrayRef<std::pair<int, int>> fields) {
  std::vector<uint8_t> stream(32, 0xFF);
  int position = 0;
  for (auto [value, width] : fields)
    for (int bit = 0; bit < width; ++bit, ++position)
      stream[position / 8] ^= (~value >> bit & 1) << position % 8;
  return toString(decodeMlw(stream, 4).takeError());
}

TEST(WeightCodec, TheDecoderRefusesWhatHardwareCannotRead) {
  auto slice = [](int runMode, int length, int indexMode, int newPalette,
                  int index) {
    // No palette entries, and indices of 9 bits that start at code 1.
    return getError({{runMode, 3},
                     {length - 1, 15},
                     {indexMode, 3},
                     {0, 1},
                     {newPalette, 1},
                     {1, 5},
                     {0, 5},
                     {7, 3},
                     {index, 9}});
  };
  std::string where = "slice 0 of the weight stream, at bit 0: ";
  EXPECT_EQ(slice(6, 1, 7, 1, 5), "");
  EXPECT_EQ(slice(4, 1, 7, 1, 5), where + "ZDIV 4 is not defined");
  EXPECT_EQ(slice(6, 1, 6, 1, 5), where + "WDIV 6 is not defined");
  EXPECT_EQ(slice(6, 32768, 7, 1, 5),
            where + "it codes 32768 weights, but the limit is 32767");
  EXPECT_EQ(slice(6, 100, 7, 1, 5), where + "the stream ends inside it");
  EXPECT_EQ(slice(6, 1, 7, 0, 5), where + "the first slice must set a palette");
  EXPECT_EQ(slice(6, 1, 7, 1, 511),
            where + "weight 256 is outside -255 to 255");
  EXPECT_EQ(toString(decodeMlw(encodeMlw(Weights(5, 1)), 4).takeError()),
            where + "it ends at weight 5, but only 4 are expected");
}

// The tests above lean on these refusals, which Vela's decoder does not make.
TEST(WeightCodec, TheDecoderRefusesWhatVelasEncoderAvoids) {
  using Fields = std::vector<std::pair<int, int>>;
  // One weight, no zero runs, and a palette with entries of 2 bits.
  auto slice = [](int indexMode, int entries, const Fields &rest) {
    Fields fields{{6, 3}, {0, 15}, {indexMode, 3}, {0, 1}, {1, 1}, {0, 5}};
    llvm::append_values(fields, std::pair(std::max(entries - 1, 0), 5),
                        std::pair(0, 3), std::pair(0, 2 * entries));
    llvm::append_range(fields, rest);
    std::string error = getError(fields);
    return llvm::StringRef(error).split(": ").second.str();
  };
  // A round of 12 slots, each of which adds 2 to the quotient.
  std::pair<int, int> plus24{0xFFFFFF, 24};
  EXPECT_EQ(slice(0, 0, {plus24, {0xF, 12}, {0x7, 4}}), "");
  EXPECT_EQ(slice(0, 0, {plus24, {0xF, 12}, {0xF, 4}}),
            "a quotient is 32, but the limit is 31");
  EXPECT_EQ(slice(5, 0, {{0xFF, 12}, {0x7F, 8}, {30, 5}}), "");
  EXPECT_EQ(slice(5, 0, {{0xFF, 12}, {0xFF, 8}, {0, 5}}),
            "an index is 512, but the limit is 511");
  EXPECT_EQ(slice(7, 3, {{2, 2}}), "");
  EXPECT_EQ(slice(7, 3, {{3, 2}}),
            "uncompressed index 3 is outside the palette of 3");
  EXPECT_EQ(slice(0, 0, {{2, 12}, {0, 1}}),
            "bits are set in the slots after its last weight");
  EXPECT_EQ(slice(7, 3, {{2, 2}, {0, 3}, {0, 15}, {0, 3}, {0, 1}, {0, 1}}),
            "turning zero runs on or off needs a new palette");
}
