//===- Segments.cpp - The ways to run some layers -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Segments.h"

#include "Overlap.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>
#include <set>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
constexpr int kMaxCascadeLength = 24;
constexpr int64_t kStripes[] = {1, 2, 3, 4, 6, 8, 12, 16};
/// Each stripe takes commands in flash, so those of a tall map are multiples.
constexpr int64_t kMaxStripes = 512;
/// Smaller slices cost more flash in headers and commands than they save SRAM.
constexpr int64_t kMinSliceBytes = 1024;

/// Weights that are read in place are cut into slices of at least this size, so
/// that those that fit can be prefetched.
constexpr int64_t kPrefetchSliceBytes = 32768;

/// What staging one layer's weights and scales in a cascade costs and saves.
struct Upgrade {
  int stage;
  Blocking blocking;
  int64_t bytes;
  double savedCycles;
  /// Whether the segment before may fetch them.
  bool leads = false;
};

class Enumerator {
public:
  Enumerator(CostModel &model, const PlannerOptions &options,
             int64_t spillAbove);

  std::vector<Segment> getSegmentsFrom(int first);

private:
  int64_t getBytes(int tensor, int64_t rows = 0) const;
  Usage getUsage(int tensor) const;
  /// The whole tensors that a layer is the first to write.
  Usage getNewUsage(int layer) const;
  /// A layer's defaults, as part of the segment [first, last].
  LayerPlan getPlan(int layer, int last) const;
  Piece getPiece(int layer, int first, int last) const;

  std::optional<int> findOverwritableInput(int layer) const;
  int64_t findPrefetchSlice(int layer) const;
  void addSingleLayer(int layer, std::vector<Segment> &segments);
  Segment planSingleLayer(int layer, int64_t slice, Buffering buffering,
                          bool stageScales);

  bool canRoll(int layer) const;
  bool canCascadeSave(int first, int last) const;
  void chooseDonor(int first, llvm::MutableArrayRef<LayerPlan> plans) const;
  void addCascades(int first, int last, std::vector<Segment> &segments);
  void addCascade(int first, Segment segment, std::vector<Segment> &segments);

  CostModel &model;
  const PlannerOptions &options;
  const Network &network;
  Region sram;
  /// For each tensor: where it is if it is whole, and its last reader.
  std::vector<Region> regions;
  std::vector<int> lastUses;
  /// The whole tensors alive between each layer and the one before it.
  std::vector<Usage> liveBefore;
};
} // namespace

/// Adds `segment` unless one of the same layers is as good in every respect.
static void addIfUseful(std::vector<Segment> &segments,
                        const Segment &segment) {
  auto isAsGood = [](const Segment &lhs, const Segment &rhs) {
    return lhs.usage.fitsIn(rhs.usage) && lhs.cycles <= rhs.cycles &&
           lhs.cycles - lhs.leadCycles <= rhs.cycles - rhs.leadCycles &&
           (lhs.stagedBytes == 0 || rhs.stagedBytes != 0);
  };
  if (llvm::any_of(segments, [&](auto &old) { return isAsGood(old, segment); }))
    return;
  llvm::erase_if(segments, [&](auto &old) { return isAsGood(segment, old); });
  segments.push_back(segment);
}

static void setBlocking(LayerPlan &plan, const Blocking &blocking) {
  plan.block = blocking.block;
  plan.traversal = blocking.traversal;
}

Enumerator::Enumerator(CostModel &model, const PlannerOptions &options,
                       int64_t spillAbove)
    : model(model), options(options), network(model.network),
      sram(model.system.getSramRegion()), lastUses(network.tensors.size()),
      liveBefore(network.layers.size() + 2) {
  std::vector<int> cpuLayers;
  for (auto [index, layer] : llvm::enumerate(network.layers)) {
    for (const Network::Input &input : layer.inputs)
      lastUses[input.tensor] = index;
    for (int output : layer.outputs)
      lastUses[output] = index;
    if (layer.runsOnCpu)
      cpuLayers.push_back(index);
  }

  for (auto [index, tensor] : llvm::enumerate(network.tensors)) {
    if (tensor.isConstant) {
      regions.push_back(Region::Constants);
      continue;
    }
    if (tensor.isOutput)
      lastUses[index] = network.layers.size();
    // A dedicated SRAM belongs to the NPU only while a stream runs.
    auto pause = llvm::upper_bound(cpuLayers, tensor.producer);
    bool spills = tensor.isVisible || getBytes(index) > spillAbove ||
                  (pause != cpuLayers.end() && *pause < lastUses[index]);
    regions.push_back(spills ? Region::Arena : sram);
    Usage usage = getUsage(index);
    Usage &begin = liveBefore[tensor.producer + 1];
    Usage &end = liveBefore[lastUses[index] + 1];
    begin = begin + usage;
    end = end + Usage{-usage.sram, -usage.total};
  }
  std::partial_sum(liveBefore.begin(), liveBefore.end(), liveBefore.begin());
}

int64_t Enumerator::getBytes(int tensor, int64_t rows) const {
  Shape shape = network.tensors[tensor].shape;
  if (rows)
    shape.height = rows;
  return getStorageBytes(shape, network.tensors[tensor].bits,
                         model.getLayout(tensor));
}

Usage Enumerator::getUsage(int tensor) const {
  int64_t bytes = network.tensors[tensor].isSeparate ? 0 : getBytes(tensor);
  return {regions[tensor] == sram ? bytes : 0, bytes};
}

Usage Enumerator::getNewUsage(int layer) const {
  Usage usage;
  for (int output : network.layers[layer].outputs)
    if (network.tensors[output].producer == layer)
      usage = usage + getUsage(output);
  return usage;
}

LayerPlan Enumerator::getPlan(int layer, int last) const {
  int output = network.layers[layer].getOutput();
  LayerPlan plan;
  plan.layout = model.getLayout(output);
  plan.region = layer == last ? regions[output] : sram;
  return plan;
}

Piece Enumerator::getPiece(int index, int first, int last) const {
  auto getRegion = [&](int tensor) {
    int producer = network.tensors[tensor].producer;
    return producer >= first && producer < last ? sram : regions[tensor];
  };
  const Network::Layer &layer = network.layers[index];
  return {index,
          layer.kernel.ofm.height,
          layer.kernel.ofm.depth,
          {.ifm = getRegion(layer.inputs.front().tensor),
           .ifm2 = getRegion(layer.inputs.back().tensor),
           .ofm = getRegion(layer.getOutput())}};
}

//===----------------------------------------------------------------------===//
// Single layers
//===----------------------------------------------------------------------===//

std::optional<int> Enumerator::findOverwritableInput(int index) const {
  const Network::Layer &layer = network.layers[index];
  const Kernel &kernel = layer.kernel;
  bool isCopy = kernel.kind == KernelKind::AveragePool && kernel.y == Axis{} &&
                kernel.x == Axis{};
  if (!isElementwise(kernel.kind) && !isCopy)
    return std::nullopt;
  const Network::Tensor &output = network.tensors[layer.getOutput()];
  for (auto [position, input] : llvm::enumerate(layer.inputs)) {
    const Network::Tensor &tensor = network.tensors[input.tensor];
    if (lastUses[input.tensor] == index && tensor.isReadWhole &&
        !tensor.isSeparate && !output.isSeparate && output.isWrittenWhole &&
        tensor.shape == output.shape && tensor.bits == output.bits &&
        regions[input.tensor] == regions[layer.getOutput()] &&
        model.getLayout(input.tensor) == model.getLayout(layer.getOutput()))
      return position;
  }
  return std::nullopt;
}

Segment Enumerator::planSingleLayer(int layer, int64_t slice,
                                    Buffering buffering, bool stageScales) {
  Piece piece = getPiece(layer, layer, layer);
  auto slices = splitEvenly(piece.channels, slice);
  bool stageWeights = buffering != Buffering::None;
  piece.channels = slices.front().size();
  piece.memory.weights = stageWeights ? sram : Region::Constants;
  piece.memory.scales = stageScales ? sram : Region::Constants;
  Blocking blocking = model.chooseBlocking(piece);

  LayerPlan plan = getPlan(layer, layer);
  setBlocking(plan, blocking);
  plan.slice = slice;
  plan.buffering = buffering;
  plan.inPlace = findOverwritableInput(layer);

  Segment segment{{plan}};
  PieceCycles previous;
  for (auto [index, channels] : llvm::enumerate(slices)) {
    piece.channels = channels.size();
    int64_t bytes = 0;
    double transfer = 0;
    auto stage = [&](int64_t streamBytes) {
      bytes += streamBytes;
      transfer += model.estimateStaging(streamBytes);
    };
    if (stageWeights)
      stage(model.getWeightBytes(layer, piece.channels, plan.traversal));
    if (stageScales)
      stage(model.getScaleBytes(piece.channels));

    PieceCycles own = model.estimate(piece, blocking);
    if (bytes && (index == 0 || buffering != Buffering::Double))
      transfer += own.hiddenLatency;
    if (index == 0) {
      segment.stagedBytes = bytes;
      segment.leadBytes = options.doubleBuffer ? bytes : 0;
      segment.leadCycles = transfer;
    } else if (buffering == Buffering::Double) {
      segment.stagedBytes += index == 1 ? bytes : 0;
      transfer -= std::min(transfer, previous.total - previous.constants);
    }
    previous = own;
    segment.cycles += transfer + previous.total;
  }
  segment.idleCycles = previous.total - previous.constants;
  segment.usage = liveBefore[layer] + Usage::inSram(segment.stagedBytes);
  if (!plan.inPlace)
    segment.usage = segment.usage + getNewUsage(layer);
  return segment;
}

int64_t Enumerator::findPrefetchSlice(int layer) const {
  int64_t depth = network.layers[layer].kernel.ofm.depth;
  if (options.objective == Objective::Size || !options.doubleBuffer)
    return 0;
  for (int64_t slice = 2 * kBrickDepth; slice * 2 <= depth; slice *= 2)
    if (model.getWeightBytes(layer, slice, Traversal::DepthFirst) >=
        kPrefetchSliceBytes)
      return slice;
  return 0;
}

void Enumerator::addSingleLayer(int layer, std::vector<Segment> &segments) {
  if (network.layers[layer].runsOnCpu) {
    segments.push_back(
        {{LayerPlan()}, 0, liveBefore[layer] + getNewUsage(layer)});
    return;
  }
  bool canStage = network.layers[layer].weights && isSramFaster(model.system);
  int64_t inPlaceSlice = canStage ? findPrefetchSlice(layer) : 0;
  segments.push_back(
      planSingleLayer(layer, inPlaceSlice, Buffering::None, false));
  if (!canStage)
    return;

  auto add = [&](int64_t slice, Buffering buffering) {
    addIfUseful(segments, planSingleLayer(layer, slice, buffering, false));
    if (options.promoteScales)
      addIfUseful(segments, planSingleLayer(layer, slice, buffering, true));
  };
  add(inPlaceSlice, Buffering::None);
  add(0, Buffering::Single);
  int64_t depth = network.layers[layer].kernel.ofm.depth;
  for (int64_t slice = kBrickDepth; slice < depth; slice *= 2) {
    if (model.getWeightBytes(layer, slice, Traversal::DepthFirst) <
        kMinSliceBytes)
      continue;
    add(slice, Buffering::Single);
    if (options.doubleBuffer)
      add(slice, Buffering::Double);
  }
}

//===----------------------------------------------------------------------===//
// Cascades
//===----------------------------------------------------------------------===//

bool Enumerator::canRoll(int index) const {
  const Network::Layer &layer = network.layers[index];
  if (!layer.canBeStriped)
    return false;
  const Network::Tensor &output = network.tensors[layer.getOutput()];
  return !output.isVisible && output.isWrittenWhole && output.hasOnlyBoxes &&
         lastUses[layer.getOutput()] > index;
}

/// A cascade holds what enters and what leaves it. If less than either crosses
/// some cut inside it, its two halves need less memory than it does.
/// Nor can it beat layers that all work in place, in SRAM.
bool Enumerator::canCascadeSave(int first, int last) const {
  if (llvm::all_of(llvm::seq_inclusive(first, last), [&](int layer) {
        return findOverwritableInput(layer) &&
               regions[network.layers[layer].getOutput()] == sram;
      }))
    return false;
  int64_t ends = std::min(liveBefore[first].total, liveBefore[last + 1].total);
  return llvm::all_of(llvm::seq_inclusive(first + 1, last),
                      [&](int cut) { return liveBefore[cut].total > ends; });
}

/// Picks the largest input that the segment is the last to need.
void Enumerator::chooseDonor(int first,
                             llvm::MutableArrayRef<LayerPlan> plans) const {
  int last = first + plans.size() - 1;
  int output = network.layers[last].getOutput();
  if (!options.overlap || !network.tensors[output].isWrittenWhole ||
      network.tensors[output].isSeparate)
    return;
  int64_t largest = 0;
  std::pair<int, int> best;
  for (int layer = first; layer <= last; ++layer) {
    for (auto [position, input] :
         llvm::enumerate(network.layers[layer].inputs)) {
      const Network::Tensor &tensor = network.tensors[input.tensor];
      if (tensor.producer < first && tensor.isUsedByRows &&
          !tensor.isSeparate && lastUses[input.tensor] == layer &&
          regions[input.tensor] == regions[output] &&
          getBytes(input.tensor) > largest) {
        largest = getBytes(input.tensor);
        best = {layer - first, position};
      }
    }
  }
  if (largest)
    plans[best.first].overwrites = best.second;
}

/// Prices a cascade whose stripes are chosen, and adds it with ever more of its
/// weights staged.
void Enumerator::addCascade(int first, Segment segment,
                            std::vector<Segment> &segments) {
  int last = first + segment.layers.size() - 1;
  StripeOrder order = orderStripes(getStages(network, first, segment.layers));
  llvm::SmallVector<llvm::SmallDenseMap<int64_t, int64_t, 8>> stripeCounts(
      segment.layers.size());
  for (const Stripe &stripe : order.stripes)
    ++stripeCounts[stripe.stage][stripe.rows.size()];

  chooseDonor(first, segment.layers);
  int64_t shared = setOverlap(model, first, segment.layers, order);
  if (first == last && shared == 0)
    return;
  bool isInSram = regions[network.layers[last].getOutput()] == sram;
  segment.usage = liveBefore[first] + getNewUsage(last) +
                  Usage{isInSram ? -shared : 0, -shared};
  llvm::SmallVector<Upgrade> upgrades;
  for (auto [stage, plan] : llvm::enumerate(segment.layers)) {
    int layer = first + stage;
    if (layer != last) {
      plan.rollingRows = order.liveRows[stage];
      int64_t bytes =
          getBytes(network.layers[layer].getOutput(), plan.rollingRows);
      segment.usage = segment.usage + Usage::inSram(bytes);
    }

    Piece piece = getPiece(layer, first, last);
    auto price = [&] {
      piece.rows = plan.stripe;
      Blocking blocking = model.chooseBlocking(piece);
      double cycles = 0;
      for (auto [rows, count] : stripeCounts[stage]) {
        piece.rows = rows;
        cycles += count * model.estimate(piece, blocking).total;
      }
      return std::pair(blocking, cycles);
    };
    auto [blocking, cycles] = price();
    setBlocking(plan, blocking);
    segment.cycles += cycles;

    if (!network.layers[layer].weights || !isSramFaster(model.system))
      continue;
    piece.memory.weights = sram;
    piece.memory.scales = options.promoteScales ? sram : Region::Constants;
    auto [staged, stagedCycles] = price();
    int64_t bytes =
        model.getWeightBytes(layer, piece.channels, staged.traversal) +
        (options.promoteScales ? model.getScaleBytes(piece.channels) : 0);
    double saved = cycles - stagedCycles - model.estimateStaging(bytes);
    if (saved > 0)
      upgrades.push_back({int(stage), staged, bytes, saved});
  }
  addIfUseful(segments, segment);

  if (!upgrades.empty() && upgrades.front().stage == 0)
    upgrades.front().leads = options.doubleBuffer;
  llvm::stable_sort(upgrades, [](const Upgrade &lhs, const Upgrade &rhs) {
    return lhs.savedCycles / lhs.bytes > rhs.savedCycles / rhs.bytes;
  });
  for (const Upgrade &upgrade : upgrades) {
    LayerPlan &plan = segment.layers[upgrade.stage];
    setBlocking(plan, upgrade.blocking);
    plan.buffering = Buffering::Single;
    plan.prefetch = upgrade.stage != 0 && options.doubleBuffer;
    if (upgrade.leads) {
      segment.leadBytes = upgrade.bytes;
      segment.leadCycles = model.estimateStaging(upgrade.bytes);
    }
    segment.cycles -= upgrade.savedCycles;
    segment.stagedBytes += upgrade.bytes;
    segment.usage = segment.usage + Usage::inSram(upgrade.bytes);
    addIfUseful(segments, segment);
  }
}

/// Tries each stripe height for the last layer. Earlier layers make in one
/// stripe what the next one reads, or at most `cap` rows.
void Enumerator::addCascades(int first, int last,
                             std::vector<Segment> &segments) {
  auto getHeight = [&](int layer) {
    return network.layers[layer].kernel.ofm.height;
  };
  std::vector<Segment> found;
  std::set<llvm::SmallVector<int64_t>> seen;
  for (int64_t stripe : kStripes) {
    stripe *= llvm::divideCeilSigned(getHeight(last), kMaxStripes);
    if (stripe >= getHeight(last))
      break;
    for (int64_t cap : {(stripe + 1) / 2, stripe, stripe * 2, stripe * 8}) {
      llvm::SmallVector<int64_t> stripes(last - first + 1, 1);
      stripes.back() = stripe;
      for (int layer = last; layer > first; --layer) {
        for (const Network::Input &input : network.layers[layer].inputs) {
          int producer = network.tensors[input.tensor].producer;
          if (producer < first)
            continue;
          int64_t rows = std::min({stripes[layer - first] * input.rows.stride,
                                   cap, getHeight(producer)});
          stripes[producer - first] = std::max(stripes[producer - first], rows);
        }
      }
      if (!seen.insert(stripes).second)
        continue;

      Segment segment;
      for (auto [stage, rows] : llvm::enumerate(stripes)) {
        segment.layers.push_back(getPlan(first + stage, last));
        segment.layers.back().stripe = rows;
      }
      addCascade(first, std::move(segment), found);
    }
  }
  llvm::move(found, std::back_inserter(segments));
}

std::vector<Segment> Enumerator::getSegmentsFrom(int first) {
  std::vector<Segment> segments;
  addSingleLayer(first, segments);
  if (!options.cascade)
    return segments;
  if (network.layers[first].canBeStriped && !findOverwritableInput(first))
    addCascades(first, first, segments);

  int end = std::min<int>(network.layers.size(), first + kMaxCascadeLength);
  // The last reader of any result inside, which the cascade must include.
  int lastReader = first;
  for (int last = first + 1; last < end && canRoll(last - 1); ++last) {
    lastReader =
        std::max(lastReader, lastUses[network.layers[last - 1].getOutput()]);
    if (lastReader <= last && network.layers[last].canBeStriped &&
        canCascadeSave(first, last))
      addCascades(first, last, segments);
  }
  return segments;
}

std::vector<std::vector<Segment>>
npu::enumerateSegments(CostModel &model, const PlannerOptions &options,
                       int64_t spillAbove) {
  Enumerator enumerator(model, options, spillAbove);
  std::vector<std::vector<Segment>> segments;
  for (int first : llvm::seq<int>(model.network.layers.size()))
    segments.push_back(enumerator.getSegmentsFrom(first));
  return segments;
}
