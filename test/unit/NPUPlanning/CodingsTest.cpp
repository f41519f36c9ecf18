//===- CodingsTest.cpp - The choice of a coding for weights ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Planner.h"

#include "gtest/gtest.h"

#include <random>

using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// One convolution from 128 channels to 64, on an Ethos-U85-256.
class Codings : public testing::Test {
protected:
  /// Weights from -`most` to `most`, of which `kept` in each four are there.
  void makeWeights(int64_t taps, int most, size_t kept = 4) {
    std::mt19937 random;
    this->taps = taps;
    values.assign(kOutputs * taps * taps * kInputs, 0);
    for (auto [index, value] : llvm::enumerate(values))
      if (index % 4 < kept)
        value = int8_t(int(random() % (2 * most + 1)) - most);
  }

  /// For a result of `side` by `side` pixels.
  Traversal choose(int64_t side, llvm::StringRef system, llvm::StringRef mode) {
    Network network;
    network.tensors = {{.shape = {side + taps - 1, side + taps - 1, kInputs},
                        .isVisible = true},
                       {.shape = {side, side, kOutputs},
                        .producer = 0,
                        .lastWriter = 0,
                        .lastUse = 1,
                        .isVisible = true,
                        .isOutput = true}};
    Network::Layer &layer = network.layers.emplace_back();
    layer.kernel = {
        KernelKind::Conv, {side, side, kOutputs}, kInputs, {taps}, {taps}};
    layer.inputs = {{0}};
    layer.outputs = {1};
    layer.weights = {values, false, kOutputs, taps, taps, kInputs};
    layer.scales.resize(kOutputs);
    layer.canBeStriped = false;

    const Accelerator &npu = *Accelerator::fromName("ethos-u85-256");
    WeightCache cache(npu);
    auto plan = makePlan(
        network, npu,
        cantFail(resolveSystem(npu, ("Ethos_U85_SYS_" + system).str(), mode)),
        {}, cache);
    return std::get<Plan>(plan).layers.front().traversal;
  }

  static constexpr int64_t kInputs = 128, kOutputs = 64;
  int64_t taps = 1;
  std::vector<int8_t> values;
};
} // namespace

TEST_F(Codings, BusyMacsLeaveTheSmallestCoding) {
  makeWeights(3, 40);
  Traversal traversal = choose(32, "DRAM_Mid", "Shared_Sram");
  EXPECT_FALSE(isFast(traversal) || isSparse(traversal));
}

TEST_F(Codings, SparseWeightsHalveTheWorkOfTheMacs) {
  makeWeights(3, 40, /*kept=*/2);
  EXPECT_TRUE(isSparse(choose(32, "DRAM_Mid", "Shared_Sram")));
  EXPECT_TRUE(isSparse(choose(32, "Flash_High", "Shared_Sram")));
}

TEST_F(Codings, WeightsThatAreUsedOnceNeedTheFastDecoderUnlessMemoryIsSlow) {
  makeWeights(1, 40);
  EXPECT_TRUE(isFast(choose(1, "DRAM_Mid", "Sram_Only")));
  EXPECT_FALSE(isFast(choose(1, "Flash_High", "Shared_Sram")));
}

TEST_F(Codings, APaletteMakesTheFastDecoderPayFromDram) {
  // Raw bytes would take longer to arrive than the decoder saves.
  makeWeights(1, 8);
  EXPECT_FALSE(isFast(choose(1, "DRAM_High", "Shared_Sram")));
  makeWeights(1, 7);
  EXPECT_TRUE(isFast(choose(1, "DRAM_High", "Shared_Sram")));
}
