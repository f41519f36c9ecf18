//===- FormulasTest.cpp - The planner's times and the player's ------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "U85Layers.h"

#include "gtest/gtest.h"

namespace carina::test {

namespace {
/// Estimates over played times.
class Ratios {
public:
  void add(double ratio, std::string description) {
    entries.emplace_back(ratio, std::move(description));
  }
  double getMeanError() const {
    double sum = 0;
    for (const auto &entry : entries)
      sum += std::abs(entry.first - 1);
    return sum / double(entries.size());
  }
  /// Checks all but the share `tails` at each end.
  void expectWithin(double least, double most, double tails) {
    llvm::sort(entries);
    auto skipped = size_t(tails * double(entries.size()));
    const auto &low = entries[skipped], &high = entries.rbegin()[skipped];
    EXPECT_GE(low.first, least) << low.second;
    EXPECT_LE(high.first, most) << high.second;
  }

private:
  std::vector<std::pair<double, std::string>> entries;
};

class Formulas : public testing::TestWithParam<Assumptions> {};
} // namespace

/// The formulas' factors were fitted to the layers of seed 1.
TEST_P(Formulas, FollowThePlayerForEveryCandidate) {
  Ratios amongOthers, alone, choices;
  LayerSource source(2);
  for (int count = 0; count < 300; ++count) {
    Layer layer = source.next();
    auto model = layer.accelerator->createTimingModel(layer.system, GetParam());
    // The estimated and the played time of each block.
    std::vector<std::pair<double, double>> times;
    for (Shape block : layer.accelerator->getCandidateBlocks(layer.kernel)) {
      KernelCycles cycles =
          model->estimateKernel(layer.kernel, block, layer.memory);
      double played = layer.playAmongOthers(block, GetParam());
      times.emplace_back(cycles.getBusy(), played);
      amongOthers.add(cycles.getBusy() / played, layer.describe(block));
      alone.add((cycles.getBusy() + cycles.latency) /
                    layer.playAlone(block, GetParam()),
                layer.describe(block));
    }
    choices.add(llvm::min_element(times)->second /
                    llvm::min_element(times, llvm::less_second())->second,
                layer.describe({}));
  }
  for (Ratios *ratios : {&amongOthers, &alone}) {
    EXPECT_LE(ratios->getMeanError(), 0.035);
    ratios->expectWithin(0.9, 1.12, /*tails=*/0.05);
    ratios->expectWithin(0.65, 1.6, /*tails=*/0);
  }
  // What a planner loses by trusting them.
  EXPECT_LE(choices.getMeanError(), 0.01);
  choices.expectWithin(1, 1.05, /*tails=*/0.05);
}

/// The same for a U85, whose latency is that behind another operation.
TEST_P(Formulas, FollowTheU85sPlayerForEveryCandidate) {
  Ratios amongOthers, inTurn, alone, choices;
  U85LayerSource source(2);
  for (int count = 0; count < 200; ++count) {
    Layer layer = source.next();
    auto model = layer.accelerator->createTimingModel(layer.system, GetParam());
    std::vector<std::pair<double, double>> times;
    for (Shape block : layer.accelerator->getCandidateBlocks(layer.kernel)) {
      KernelCycles cycles =
          model->estimateKernel(layer.kernel, block, layer.memory);
      double busy = cycles.getBusy(), whole = busy + cycles.latency;
      // Only a chain has to be programmed anew.
      double issue =
          layer.kernel.linkCount
              ? model->cyclesPerWord *
                    double(layer.repeat(block, 1, true).commands.size())
              : 0;
      double played = layer.playAmongOthers(block, GetParam());
      times.emplace_back(busy, played);
      amongOthers.add(std::max(busy, issue) / played, layer.describe(block));
      inTurn.add(
          std::max(whole, issue) /
              layer.playAmongOthers(block, GetParam(), /*overlaps=*/false),
          layer.describe(block));
      alone.add((whole + cycles.coldStart) / layer.playAlone(block, GetParam()),
                layer.describe(block));
    }
    if (!times.empty())
      choices.add(llvm::min_element(times)->second /
                      llvm::min_element(times, llvm::less_second())->second,
                  layer.describe({}));
  }
  for (Ratios *ratios : {&amongOthers, &inTurn, &alone}) {
    EXPECT_LE(ratios->getMeanError(), 0.055);
    ratios->expectWithin(0.83, 1.12, /*tails=*/0.05);
    ratios->expectWithin(0.6, 1.8, /*tails=*/0);
  }
  EXPECT_LE(choices.getMeanError(), 0.01);
  choices.expectWithin(1, 1.05, /*tails=*/0.05);
}

TEST_P(Formulas, FollowThePlayerForTransfers) {
  for (const char *name :
       {"ethos-u55-128", "ethos-u65-256", "ethos-u85-256", "ethos-u85-1024"}) {
    const Accelerator &accelerator = *Accelerator::fromName(name);
    System system = cantFail(resolveSystem(accelerator, "", ""));
    auto model = accelerator.createTimingModel(system, GetParam());
    for (Region from : {Region::Constants, Region::FastScratch})
      for (std::optional<Region> to :
           {std::optional<Region>(), {Region::Arena}, {Region::FastScratch}})
        for (int64_t bytes : {16, 256, 2048, 16384, 200000}) {
          auto writer = accelerator.createCommandWriter();
          NpuProgram program =
              assemble(accelerator,
                       writer->start(PlacedTransfer{from, 48, to, 32, bytes}));
          double played = cantFail(estimateStream(program, system,
                                                  {Rules::Ignore, GetParam()}))
                              .dmaCycles;
          EXPECT_NEAR(model->estimateDma(from, to, bytes) / played, 1,
                      accelerator.product == "Ethos_U85" ? 0.08 : 0.06)
              << name << ": " << bytes << " bytes from region " << int(from);
        }
  }
}

INSTANTIATE_TEST_SUITE_P(, Formulas,
                         testing::Values(Assumptions::Fitted,
                                         Assumptions::Pessimistic));

/// Of those that exceed the result by less than `spare`.
static std::vector<Shape> getLegalBlocks(const Layer &layer, Shape spare) {
  const Shape &ofm = layer.kernel.ofm;
  int64_t step = layer.kernel.upscale == Upscale::None ? 1 : 2;
  int64_t lanes = layer.accelerator->outputLanes;
  std::vector<Shape> blocks;
  for (int64_t height = step; height < ofm.height + spare.height;
       height += step)
    for (int64_t width = step; width < ofm.width + spare.width; width += step)
      for (int64_t depth = lanes;
           depth < ofm.depth + std::max(lanes, spare.depth); depth += lanes)
        if (layer.accelerator->isLegalBlock(layer.kernel,
                                            {height, width, depth}))
          blocks.push_back({height, width, depth});
  return blocks;
}

static void checkCandidates(LayerSource &&source, Shape spare) {
  Ratios ratios;
  for (int count = 0; count < 300; ++count) {
    Layer layer = source.next();
    auto model =
        layer.accelerator->createTimingModel(layer.system, Assumptions::Fitted);
    // Playing all legal blocks takes too long, so the formulas pick a few.
    auto playBest = [&](const std::vector<Shape> &blocks) {
      std::vector<std::pair<double, Shape>> ranked;
      ranked.reserve(blocks.size());
      for (Shape block : blocks)
        ranked.emplace_back(
            model->estimateKernel(layer.kernel, block, layer.memory).getBusy(),
            block);
      llvm::sort(ranked);
      double best = INFINITY;
      for (auto [estimate, block] : llvm::ArrayRef(ranked).take_front(4))
        best =
            std::min(best, layer.playAmongOthers(block, Assumptions::Fitted));
      return best;
    };
    ratios.add(std::max(1.0, playBest(layer.accelerator->getCandidateBlocks(
                                 layer.kernel)) /
                                 playBest(getLegalBlocks(layer, spare))),
               layer.describe({}));
  }
  EXPECT_LE(ratios.getMeanError(), 0.015);
  ratios.expectWithin(1, 1.07, /*tails=*/0.05);
}

TEST(Candidates, PlayNearlyAsFastAsAnyLegalBlock) {
  checkCandidates(LayerSource(3), {2, 2, 1});
}

TEST(Candidates, PlayNearlyAsFastAsAnyLegalBlockOfAU85) {
  checkCandidates(U85LayerSource(3), {4, 16, 64});
}

} // namespace carina::test
