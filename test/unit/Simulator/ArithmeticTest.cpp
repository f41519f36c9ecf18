//===- ArithmeticTest.cpp - Tests of results ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The end-to-end tests cover what Vela emits. These cover the rest, with values
// worked out from the hardware's formulas.
//
//===----------------------------------------------------------------------===//

#include "Stream.h"

namespace carina::test {

template <typename T>
static std::vector<uint8_t> toBytes(const std::vector<T> &values) {
  std::vector<uint8_t> bytes(values.size() * sizeof(T));
  std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

/// Checks the first elements of map B.
template <typename T>
static void expectResults(Stream stream, const std::vector<T> &input,
                          const std::vector<T> &expected) {
  stream.output = {
      {"y", ElementType::UInt8, {int64_t(expected.size() * sizeof(T))}}, kB};
  auto outputs = stream.run(toBytes(input));
  ASSERT_TRUE(bool(outputs)) << toString(outputs.takeError());
  EXPECT_EQ(outputs->front().bytes, toBytes(expected));
}

/// Combines the first four int32 elements of the input with the next four.
static Stream combine32(int64_t mode, int64_t scale = 1) {
  return Stream().elementwise(mode, kA, kB,
                              {{IfmPrecision, 9},
                               {Ifm2Precision, 9},
                               {OfmPrecision, kGlobal | 4},
                               {IfmDepthM1, 3},
                               {OfmDepthM1, 3},
                               {Ifm2Base0, kA + 16},
                               {OfmHeightM1, 0},
                               {OfmWidthM1, 0},
                               {OfmScale, scale}});
}

TEST(Arithmetic, Rounding) {
  auto scaled = [](ethosu::Rounding rounding) {
    // A quarter, as a half and a further shift.
    return Stream().copy(kA, kB,
                         {{OfmScale, 32LL << 32 | 1 << 30},
                          {OfmPrecision, kGlobal | kRounding.put(rounding)}});
  };
  std::vector<int8_t> input = {1, 2, 7, -1, -2, -7};
  expectResults(scaled(ethosu::Rounding::Double), input, {1, 1, 2, 0, -1, -2});
  expectResults(scaled(ethosu::Rounding::Natural), input, {0, 1, 2, 0, 0, -2});
  expectResults(scaled(ethosu::Rounding::Truncate), input, {0, 0, 1, 0, 0, -1});
}

TEST(Arithmetic, ThirtyTwoBits) {
  std::vector<int32_t> input = {1 << 20, -100000, 7, 0, 4, 3, -9, 1};
  expectResults(combine32(3), input, {4, -100000, -9, 0});
  expectResults(combine32(4), input, {1 << 20, 3, 7, 1});
  expectResults(combine32(7), input, {11, 0, 29, 32});
  // Only the shift of the scale applies.
  expectResults(combine32(0, 1LL << 32 | 5), input, {1 << 21, -150000, -31, 0});
  expectResults(combine32(6, 1LL << 32 | 5), input, {1 << 19, 50000, 4, 0});
}

TEST(Arithmetic, UndefinedResultsAreRefused) {
  EXPECT_TRUE(failsWith(combine32(9), "SHL of 2 and 30 overflows",
                        toBytes<int32_t>({2, 0, 0, 0, 30})));
  Stream sum = Stream().copy(kA, kA).set({{IfmPrecision, 9},
                                          {IfmDepthM1, 3},
                                          {OfmDepthM1, 0},
                                          {OfmBase0, kB},
                                          {Pool, 2}});
  EXPECT_TRUE(failsWith(sum, "overflows the 32-bit accumulator",
                        toBytes<int32_t>({INT32_MAX, 1})));
}

TEST(Arithmetic, UnsignedDataIndexesATableFromZero) {
  auto lookUp = [](int64_t isSigned) {
    return Stream()
        .loadTable()
        .set({{DmaWait, 0}})
        .copy(kA, kB,
              {{Activation, ethosu::u55::kActivationTable},
               {IfmPrecision, isSigned},
               {OfmPrecision, kGlobalScale.put(1) | isSigned},
               {ActivationMin, -128 * isSigned}});
  };
  expectResults<int8_t>(lookUp(1), {1, -5}, {-1, 5});
  expectResults<uint8_t>(lookUp(0), {1, 100}, {127, 28});
}

TEST(Arithmetic, APoolTakesScalesFromTheStream) {
  Stream stream = Stream().copy(kA, kB, {{OfmPrecision, 1}});
  stream.constants[kScales + 10] = 2;
  stream.constants[kScales + 15] = 3;
  expectResults<int8_t>(stream, {5, 5, 5}, {5, 21, 5});
}

TEST(Arithmetic, TwoDimensionalTransfer) {
  Stream stream = Stream("ethos-u65-256")
                      .dma(kA, kB,
                           {{Dma0SrcRegion, 1 | kDmaMode.put(1)},
                            {Dma0Len, 2},
                            {Dma0Size0, 3},
                            {Dma0Skip0, 1}});
  expectResults<int8_t>(stream, {1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 4, 5, 7, 8});
}

} // namespace carina::test
