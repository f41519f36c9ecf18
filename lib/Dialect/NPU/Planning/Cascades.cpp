//===- Cascades.cpp - The ways to run layers in stripes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Cascades.h"

#include "Overlap.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <set>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

constexpr int kMaxCascadeLength = 24;
constexpr int64_t kStripes[] = {64, 32, 16, 12, 8, 6, 4, 3, 2, 1};
/// Each stripe takes commands in flash, so those of a tall map are multiples.
constexpr int64_t kMaxStripes = 512;
/// Stripes get no thinner once they take this little beside the whole tensors.
constexpr double kNegligibleShare = 0.02;

/// Whether a tensor is written and read only within the layers [first, last].
static bool rolls(const Network &network, int index, int first, int last) {
  const Network::Tensor &tensor = network.tensors[index];
  return tensor.producer >= first && tensor.lastWriter < tensor.lastUse &&
         tensor.lastUse <= last && !tensor.isVisible && !tensor.isRepeated;
}

Home npu::getHome(const Setting &setting, int tensor, int first, int last) {
  Home home = setting.homes[tensor];
  if (rolls(setting.network, tensor, first, last))
    home.region = setting.model.system.getSramRegion();
  return home;
}

//===----------------------------------------------------------------------===//
// Which layers
//===----------------------------------------------------------------------===//

/// Whether a layer can start before the layers from `first` on have ended.
static bool canFollow(const Network &network, int first, int index) {
  // The bands of an input start their cascade.
  if (const Network::Layer &own = network.layers[index];
      own.isStreamed && network.tensors[own.inputs.front().tensor].producer < 0)
    return false;
  const Network::Layer &layer = network.layers[index];
  return layer.canBeStriped &&
         llvm::all_of(layer.inputs, [&](const Network::Input &input) {
           const Network::Tensor &tensor = network.tensors[input.tensor];
           return tensor.lastWriter < first ||
                  (tensor.isUsedByRows && layer.kernel.ofm.height > 1);
         });
}

/// Whether a rolling tensor ties each of the layers to a later one.
static bool isConnected(const Network &network, int first, int last) {
  int reach = first;
  for (int layer = first; layer < last; ++layer) {
    if (int output = network.layers[layer].getOutput();
        rolls(network, output, first, last))
      reach = std::max(reach, network.tensors[output].lastUse);
    if (reach <= layer)
      return false;
  }
  return true;
}

static bool isStreamed(const Network &network, int first, int last) {
  return network.layers[first].isStreamed || network.layers[last].isStreamed;
}

bool npu::canStream(const Network &network) {
  int count = int(network.layers.size());
  std::vector<bool> isReached(count + 1);
  isReached.front() = true;
  for (int first : llvm::seq(count)) {
    if (!isReached[first])
      continue;
    if (!network.layers[first].isStreamed)
      isReached[first + 1] = true;
    for (int last = first + 1;
         network.layers[first].canBeStriped &&
         last < std::min(count, first + kMaxCascadeLength) &&
         canFollow(network, first, last);
         ++last)
      if (network.layers[last].kernel.ofm.height > 1 &&
          isConnected(network, first, last))
        isReached[last + 1] = true;
  }
  return isReached.back();
}

/// The whole tensors that a cascade adds to those alive before it.
static Usage getKeptUsage(const Setting &setting, int first, int last) {
  Usage usage;
  for (int layer : llvm::seq_inclusive(first, last))
    if (!rolls(setting.network, setting.network.layers[layer].getOutput(),
               first, last))
      usage = usage + setting.getNewUsage(layer);
  return usage;
}

/// The largest input that the segment is the last to need, as the layer that
/// reads it last and its position there.
static std::optional<std::pair<int, int>> chooseDonor(const Setting &setting,
                                                      int first, int last) {
  const Network &network = setting.network;
  int output = network.layers[last].getOutput();
  // An overlap may turn a cascade upward, but rows arrive from the top.
  if (!setting.options.overlap || isStreamed(network, first, last) ||
      !network.tensors[output].isWrittenWhole ||
      network.tensors[output].isSeparate)
    return std::nullopt;
  int64_t largest = 0;
  std::optional<std::pair<int, int>> best;
  for (int layer : llvm::seq_inclusive(first, last)) {
    for (auto [position, input] :
         llvm::enumerate(network.layers[layer].inputs)) {
      const Network::Tensor &tensor = network.tensors[input.tensor];
      if (tensor.lastWriter < first && tensor.isUsedByRows &&
          !tensor.isSeparate && tensor.lastUse == layer &&
          setting.homes[input.tensor].region == setting.homes[output].region &&
          setting.getBytes(input.tensor) > largest) {
        largest = setting.getBytes(input.tensor);
        best = {layer, position};
      }
    }
  }
  return best;
}

/// A cascade holds what enters and what leaves it. If less than either crosses
/// some cut inside it, its two halves need less memory than it does.
/// Nor can it beat layers that all work in place, in SRAM.
static bool canSave(const Setting &setting, int first, int last) {
  Region sram = setting.model.system.getSramRegion();
  if (llvm::all_of(llvm::seq_inclusive(first, last), [&](int layer) {
        int output = setting.network.layers[layer].getOutput();
        return setting.findInPlaceInput(layer) &&
               setting.homes[output].region == sram;
      }))
    return false;
  auto getLive = [&](int cut) { return setting.liveBefore[cut].total; };
  int64_t ends = std::min(getLive(first), getLive(last + 1));
  return llvm::all_of(llvm::seq(first + 1, last + 1),
                      [&](int cut) { return getLive(cut) > ends; });
}

llvm::SmallVector<int> npu::findCascadeEnds(const Setting &setting, int first) {
  const Network &network = setting.network;
  llvm::SmallVector<int> ends;
  if (!setting.options.cascade || !network.layers[first].canBeStriped)
    return ends;
  if (network.layers[first].kernel.ofm.height > 1 &&
      !setting.findInPlaceInput(first) && chooseDonor(setting, first, first))
    ends.push_back(first);
  int end = std::min<int>(network.layers.size(), first + kMaxCascadeLength);
  for (int last = first + 1; last < end && canFollow(network, first, last);
       ++last)
    if (isConnected(network, first, last) &&
        (isStreamed(network, first, last) || canSave(setting, first, last)))
      ends.push_back(last);
  return ends;
}

//===----------------------------------------------------------------------===//
// Which stripes
//===----------------------------------------------------------------------===//

namespace {
/// What staging one layer's weights and scales costs and saves.
struct Upgrade {
  int stage;
  Blocking blocking;
  int64_t bytes;
  double savedCycles;
};

class Cascade {
public:
  Cascade(const Setting &setting, int first, int last, Sweeps &sweeps);

  Segments enumerate() &&;

private:
  void addStripes(llvm::ArrayRef<int64_t> heights);
  /// Tries to compute the widest results anew, in slices of so many channels.
  void addRecomputed(int64_t slice);
  /// Tries to bring large weights into SRAM slice by slice, in each stripe
  /// anew.
  void addRefetched(llvm::ArrayRef<int64_t> heights);
  /// Earlier layers make in one stripe what the next one reads, or at most
  /// `cap` rows.
  llvm::SmallVector<int64_t> getStripes(int64_t last, int64_t cap) const;
  /// `plans` have their stripes, and `donor` is what their result overwrites.
  const Sweep &getSweep(llvm::MutableArrayRef<LayerPlan> plans, int donor);
  /// Returns the bytes that it takes beyond the least that any stripes could.
  int64_t add(llvm::ArrayRef<int64_t> stripes);
  /// Sets the blocks and the cycles, with all weights read in place.
  llvm::SmallVector<Upgrade> price(Segment &segment, const Sweep &sweep);
  void addUpgrades(Segment &segment, llvm::SmallVector<Upgrade> upgrades);

  const Setting &setting;
  CostModel &model;
  const Network &network;
  int first, last;
  Sweeps &sweeps;
  /// All that does not depend on the stripes.
  Segment outline;
  llvm::SmallVector<Stage> stages;
  Segments found;
};
} // namespace

Cascade::Cascade(const Setting &setting, int first, int last, Sweeps &sweeps)
    : setting(setting), model(setting.model), network(setting.network),
      first(first), last(last), sweeps(sweeps) {
  for (int layer : llvm::seq_inclusive(first, last)) {
    int output = network.layers[layer].getOutput();
    Home home = getHome(setting, output, first, last);
    outline.layers.push_back(
        {.layout = home.layout,
         .region = home.region,
         .rollingRows = rolls(network, output, first, last),
         .continues = layer != last});
  }
  if (auto donor = chooseDonor(setting, first, last))
    outline.layers[donor->first - first].overwrites = donor->second;
  outline.usage = getKeptUsage(setting, first, last);
  stages = getStages(network, first, outline.layers);
}

llvm::SmallVector<int64_t> Cascade::getStripes(int64_t last,
                                               int64_t cap) const {
  llvm::SmallVector<int64_t> stripes(stages.size(), 1);
  // For the first writer of each tensor, what one stripe of a reader takes.
  llvm::SmallVector<int64_t> elements(stages.size());
  for (int index = int(stages.size()) - 1; index >= 0; --index) {
    const Stage &stage = stages[index];
    int64_t &rows = stripes[index];
    rows = llvm::divideCeilSigned(
        elements[stage.output.producer.value_or(index)], stage.output.pitch);
    rows = std::clamp<int64_t>(rows, 1, cap);
    if (stage.output.isKept)
      rows = std::max(rows, llvm::divideCeilSigned(stage.height * last,
                                                   stages.back().height));
    if (stage.output.isRecomputed)
      rows = stages[index + 1]
                 .inputs.front()
                 .rows.getPaddedInputs({0, stripes[index + 1]})
                 .size();
    rows = std::min(rows, stage.height);
    for (const Stage::Input &input : stage.inputs)
      elements[input.producer] = std::max(
          elements[input.producer],
          llvm::divideCeilSigned(rows * input.rows.stride, input.rows.unit) *
              input.pitch);
  }
  return stripes;
}

const Sweep &Cascade::getSweep(llvm::MutableArrayRef<LayerPlan> plans,
                               int donor) {
  Layout donorLayout = donor < 0 ? Layout::NHWC : setting.homes[donor].layout;
  llvm::SmallVector<int64_t, 0> key{first, donor, int64_t(donorLayout),
                                    donor < 0 ? 0
                                              : int64_t(plans.back().layout)};
  for (auto [plan, stage] : llvm::zip_equal(plans, stages))
    key.push_back((stage.stripe = plan.stripe) * 2 + plan.isRecomputed);
  auto [entry, isNew] = sweeps.try_emplace(std::move(key));
  Sweep &sweep = entry->second;
  if (!isNew)
    return sweep;

  StripeOrder order = orderStripes(stages);
  setRollingRows(network, first, plans, order);
  sweep.shared = setOverlap(model, first, plans, donorLayout, order);
  sweep.count = std::ssize(order.stripes);
  llvm::SmallVector<llvm::SmallDenseMap<int64_t, int64_t, 8>> counts(
      stages.size());
  for (const Stripe &stripe : order.stripes)
    ++counts[stripe.stage][stripe.rows.size()];
  for (auto [stage, plan, own] : llvm::enumerate(plans, counts)) {
    sweep.rollingRows.push_back(plan.rollingRows);
    sweep.overlap += plan.overlap;
    for (auto [rows, count] : own)
      sweep.stripes.push_back({int32_t(stage), int32_t(rows), int32_t(count)});
  }
  return sweep;
}

llvm::SmallVector<Upgrade> Cascade::price(Segment &segment,
                                          const Sweep &sweep) {
  segment.cycles += double(sweep.count - std::ssize(stages)) *
                    (first == last ? kRepeatedCommands : 1) *
                    model.getOperationPrice();

  llvm::SmallVector<Upgrade> upgrades;
  llvm::ArrayRef<Sweep::Stripes> rest = sweep.stripes;
  for (auto [stage, plan] : llvm::enumerate(segment.layers)) {
    int layer = first + int(stage);
    llvm::ArrayRef<Sweep::Stripes> own = rest.take_while(
        [&](Sweep::Stripes stripes) { return first + stripes.stage == layer; });
    rest = rest.drop_front(own.size());
    double repeats = -1;
    for (Sweep::Stripes stripes : own)
      repeats += stripes.count;
    segment.cycles +=
        repeats * model.getLinkCommands(layer) * model.getOperationPrice();
    llvm::SmallVector<Span> slices =
        splitEvenly(network.layers[layer].kernel.ofm.depth, plan.slice);
    segment.cycles +=
        (repeats + 1) * double(slices.size() - 1) * model.getOperationPrice();

    Piece piece = model.getPiece(layer, [&](int tensor) {
      return getHome(setting, tensor, first, last);
    });
    piece.channels = slices.front().size();
    piece.hasWeightsInSram = plan.isRefetched();
    auto estimate = [&] {
      piece.rows = plan.stripe;
      Blocking blocking = model.chooseBlocking(piece);
      double cycles = 0;
      for (Sweep::Stripes stripes : own) {
        piece.rows = stripes.rows;
        StepCycles step = model.estimate(piece, blocking);
        if (plan.isRefetched())
          model.addTransfer(step, model.getWeightBytes(layer, piece.channels,
                                                       blocking.traversal));
        cycles += double(stripes.count) * step.total;
      }
      return std::pair(blocking, cycles * double(slices.size()));
    };
    auto [blocking, cycles] = estimate();
    plan.block = blocking.block;
    plan.traversal = blocking.traversal;
    segment.cycles += cycles;
    if (plan.isRefetched()) {
      int64_t bytes =
          2 * model.getWeightBytes(layer, piece.channels, blocking.traversal);
      segment.stagedBytes += bytes;
      segment.usage = segment.usage + Usage::inSram(bytes);
    }

    if (!network.layers[layer].weights || plan.slice ||
        !isSramFaster(model.system))
      continue;
    piece.hasWeightsInSram = true;
    piece.hasScalesInSram = setting.options.promoteScales;
    auto [staged, stagedCycles] = estimate();
    int64_t bytes =
        model.getWeightBytes(layer, piece.channels, staged.traversal) +
        (piece.hasScalesInSram ? model.getScaleBytes(piece.channels) : 0);
    double saved = cycles - stagedCycles - model.estimateStaging(bytes);
    if (saved > 0)
      upgrades.push_back({int(stage), staged, bytes, saved});
  }
  return upgrades;
}

/// Adds the cascade with ever more of its weights staged.
void Cascade::addUpgrades(Segment &segment,
                          llvm::SmallVector<Upgrade> upgrades) {
  llvm::stable_sort(upgrades, [](const Upgrade &lhs, const Upgrade &rhs) {
    return lhs.savedCycles / double(lhs.bytes) >
           rhs.savedCycles / double(rhs.bytes);
  });
  bool mayPrefetch = setting.options.doubleBuffer;
  for (const Upgrade &upgrade : upgrades) {
    LayerPlan &plan = segment.layers[upgrade.stage];
    plan.block = upgrade.blocking.block;
    plan.traversal = upgrade.blocking.traversal;
    plan.buffering = Buffering::Single;
    plan.prefetch = upgrade.stage != 0 && mayPrefetch;
    if (upgrade.stage == 0 && mayPrefetch) {
      segment.leadBytes = upgrade.bytes;
      segment.leadCycles = model.estimateStaging(upgrade.bytes);
    }
    segment.cycles -= upgrade.savedCycles;
    segment.stagedBytes += upgrade.bytes;
    segment.usage = segment.usage + Usage::inSram(upgrade.bytes);
    addIfUseful(found, segment);
  }
}

int64_t Cascade::add(llvm::ArrayRef<int64_t> stripes) {
  Segment segment = outline;
  for (auto [plan, rows] : llvm::zip_equal(segment.layers, stripes))
    plan.stripe = rows;
  int donor = findDonor(network, first, segment.layers);
  const Sweep &sweep = getSweep(segment.layers, donor);
  for (auto [plan, rows] : llvm::zip_equal(segment.layers, sweep.rollingRows)) {
    plan.rollingRows = rows;
    plan.overlap = plan.overwrites ? sweep.overlap : 0;
  }

  int output = network.layers[last].getOutput();
  int64_t shared = sweep.shared, spare = 0;
  if (donor >= 0)
    spare =
        std::min(setting.getBytes(donor), setting.getBytes(output)) - shared;
  if (first == last && shared == 0)
    return spare;
  segment.usage =
      segment.usage - Usage{setting.getUsage(output).sram ? shared : 0, shared};
  for (auto [stage, plan] :
       llvm::zip_equal(llvm::seq_inclusive(first, last), segment.layers)) {
    int tensor = network.layers[stage].getOutput();
    if (!plan.rollingRows || network.tensors[tensor].producer != stage)
      continue;
    int64_t bytes = model.getStoredBytes(tensor, plan);
    segment.usage = segment.usage + Usage::inSram(bytes);
    spare += bytes;
  }

  llvm::SmallVector<Upgrade> upgrades = price(segment, sweep);
  addIfUseful(found, segment);
  addUpgrades(segment, std::move(upgrades));
  return spare;
}

void Cascade::addStripes(llvm::ArrayRef<int64_t> heights) {
  int64_t height = stages.back().height;
  // Which tensors are in a dedicated SRAM differs between settings.
  double negligible =
      model.system.hasDedicatedSram()
          ? 0
          : kNegligibleShare * double(setting.liveBefore[first].total);
  std::set<llvm::SmallVector<int64_t>> seen;
  // Between the products of attention, a row may be a head, or a single query.
  bool isAttention =
      network.layers[first].rowGroup && network.layers[last].rowGroup;
  for (int64_t stripe : heights) {

    stripe *= llvm::divideCeilSigned(height, kMaxStripes);
    if (stripe >= height)
      continue;
    for (int64_t cap : {stripe * 8, stripe * 2, stripe, (stripe + 1) / 2})
      if (auto [stripes, isNew] =
              seen.insert(getStripes(stripe, isAttention ? INT64_MAX : cap));
          isNew && double(add(*stripes)) <= negligible)
        return;
  }
}

void Cascade::addRefetched(llvm::ArrayRef<int64_t> heights) {
  constexpr int64_t kLeastBytes = 16384;
  if (!setting.options.doubleBuffer || !isSramFaster(model.system))
    return;
  llvm::SaveAndRestore plain(outline);
  for (auto [stage, plan] : llvm::enumerate(outline.layers)) {
    int layer = first + int(stage);
    const Kernel &kernel = network.layers[layer].kernel;
    if (kernel.kind != KernelKind::Conv || !network.layers[layer].weights ||
        kernel.ofm.depth <= std::max(plan.slice, kBrickDepth) ||
        model.getWeightBytes(layer, kernel.ofm.depth, Traversal::DepthFirst) <
            kLeastBytes)
      continue;
    plan.slice = std::max(plan.slice, kBrickDepth);
    plan.buffering = Buffering::Double;
    addStripes(heights);
  }
}

void Cascade::addRecomputed(int64_t slice) {
  constexpr size_t kMaxRecomputed = 3;

  auto getShape = [&](int stage) {
    return network.layers[first + stage].kernel.ofm;
  };
  auto candidates =
      llvm::filter_to_vector(llvm::seq(last - first), [&](int stage) {
        return network.layers[first + stage].canBeRecomputed &&
               outline.layers[stage].rollingRows &&
               getShape(stage).depth > slice;
      });
  std::ranges::stable_sort(candidates, std::greater(), [&](int stage) {
    return getShape(stage).width * getShape(stage).depth;
  });
  // Few stripes read the weights least often, and thin ones take the least
  // room.
  int64_t height = stages.back().height;
  llvm::SmallVector<int64_t> heights = {2, 1};
  if (!isStreamed(network, first, last) && height <= kMaxStripes)
    heights = {(height + 1) / 2, (height + 2) / 3, 4, 3, 2, 1};
  llvm::SaveAndRestore plain(outline);
  for (int stage : llvm::ArrayRef(candidates).take_front(kMaxRecomputed)) {
    outline.layers[stage].isRecomputed = true;
    // The first slices of the result would overwrite what the later ones read.
    if (first + stage + 1 == last)
      for (LayerPlan &plan : outline.layers)
        plan.overwrites.reset();
    outline.layers[stage].slice = outline.layers[stage + 1].slice = slice;
    stages = getStages(network, first, outline.layers);
    addStripes(heights);
    if (heights.size() > 2)
      addRefetched(llvm::ArrayRef(heights).take_front(2));
  }
}

Segments Cascade::enumerate() && {
  addStripes(kStripes);
  // Without a whole input or output beside them, the rolling rows set the peak.
  if (llvm::any_of(network.layers, std::mem_fn(&Network::Layer::isStreamed)))
    for (int64_t bricks : {1, 2, 3, 6})
      addRecomputed(bricks * kBrickDepth);
  return std::move(found);
}

Segments npu::enumerateCascades(const Setting &setting, int first, int last,
                                Sweeps &sweeps) {
  return Cascade(setting, first, last, sweeps).enumerate();
}
