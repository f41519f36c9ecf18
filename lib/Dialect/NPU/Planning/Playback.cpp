//===- Playback.cpp - A schedule as hardware operations -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Playback.h"
#include <ranges>

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallSet.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// What one step computes.
struct Work {
  int layer = -1;
  Span rows, channels;
  int64_t weightBytes = 0;
};

class Player {
public:
  Player(const Setting &setting, llvm::ArrayRef<LayerPlan> plans,
         llvm::ArrayRef<StreamSizer::Slices> streams);

  Playback run() &&;

private:
  int64_t getStep() const { return std::ssize(playback.steps); }
  Home getHome(int tensor) const;
  int addBuffer(int64_t bytes, int tensor);
  void keepAlive(int buffer);
  void defineResult(int layer, int output);
  void allowOverlap(int first, llvm::ArrayRef<LayerPlan> segment);

  double getOverlap(const Work &work) const;
  double getCommandShare(const Work &work) const;
  double getNotice() const;
  void loadTable(const Network::Layer &layer);
  void addUses(int layer);
  void addStep(const Work &work, const Playback::Use *use);
  void play(int layer, Span rows, std::optional<size_t> only);
  void playStripe(int layer, Span rows, std::optional<size_t> only = {});
  void endStream();

  const Setting &setting;
  CostModel &model;
  const Network &network;
  llvm::ArrayRef<LayerPlan> plans;
  llvm::ArrayRef<StreamSizer::Slices> streams;
  Playback playback;
  Work previous;
  /// For each tensor, its request; -1 if it has none in SRAM.
  std::vector<int> buffers;
  /// For each layer: its first use, or -1, and its only buffer for weights.
  std::vector<int> firstUses, stagings;
  std::vector<bool> isStarted;
  llvm::MapVector<int64_t, llvm::SmallVector<Playback::Reference>> references;
  llvm::SmallSet<int, 8> tables;
  int64_t tableBytes = 0;
  /// How many steps since the last table or CPU operator.
  int64_t stepsWithoutTable = 0;
};
} // namespace

Player::Player(const Setting &setting, llvm::ArrayRef<LayerPlan> plans,
               llvm::ArrayRef<StreamSizer::Slices> streams)
    : setting(setting), model(setting.model), network(setting.network),
      plans(plans), streams(streams), buffers(network.tensors.size(), -1),
      firstUses(plans.size(), -1), stagings(plans.size(), -1),
      isStarted(plans.size()) {}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

Home Player::getHome(int tensor) const {
  int producer = network.tensors[tensor].producer;
  if (producer < 0)
    return setting.homes[tensor];
  return {plans[producer].region, plans[producer].layout};
}

int Player::addBuffer(int64_t bytes, int tensor) {
  Request &request = playback.buffers.emplace_back(bytes, getStep(), getStep());
  if (tensor >= 0) {
    request.alignment = network.tensors[tensor].alignment;
    request.isApart = network.tensors[tensor].isApart;
  }
  playback.tensors.push_back(tensor);
  return int(playback.buffers.size()) - 1;
}

void Player::keepAlive(int buffer) {
  if (buffer >= 0)
    playback.buffers[buffer].last = getStep();
}

void Player::defineResult(int index, int output) {
  const LayerPlan &plan = plans[index];
  const Network::Tensor &tensor = network.tensors[output];
  if (buffers[output] >= 0 || plan.region != model.system.getSramRegion() ||
      tensor.isSeparate)
    return;
  if (!plan.inPlace) {
    buffers[output] = addBuffer(model.getStoredBytes(output, plan), output);
    return;
  }
  buffers[output] = buffers[network.layers[index].inputs[*plan.inPlace].tensor];
  int64_t &alignment = playback.buffers[buffers[output]].alignment;
  alignment = std::max(alignment, tensor.alignment);
}

void Player::allowOverlap(int first, llvm::ArrayRef<LayerPlan> segment) {
  int donor = findDonor(network, first, segment);
  if (donor < 0 || buffers[donor] < 0)
    return;
  int output = network.layers[first + segment.size() - 1].getOutput();
  Request &request = playback.buffers[buffers[output]];
  request.donor = buffers[donor];
  for (const LayerPlan &plan : segment)
    request.overlap += segment.back().upward ? -plan.overlap : plan.overlap;
}

//===----------------------------------------------------------------------===//
// Time
//===----------------------------------------------------------------------===//

/// The last of the pieces of `step` that `span` is cut into.
static Span getLastPiece(Span span, int64_t step) {
  return {span.begin + (span.size() - 1) / step * step, span.end};
}

/// How far the first jobs are clear of the last blocks of the step before.
double Player::getOverlap(const Work &work) const {
  // Other channels of the same pixels last for only one job.
  constexpr double kByChannels = 0.3;
  if (previous.layer < 0)
    return 0;
  const Network::Layer &before = network.layers[previous.layer];
  const Network::Layer &layer = network.layers[work.layer];
  if (model.accelerator.tables.isShared && before.tableBytes &&
      !layer.tableBytes)
    return 0;
  Shape lastBlock = plans[previous.layer].block;
  Shape block = plans[work.layer].block;
  const Kernel &kernel = layer.kernel;
  auto getOwn = [&](const Network::Input &input) -> double {
    if (input.tensor != before.getOutput())
      return 1;
    bool isBroadcast =
        &input != layer.inputs.begin() && kernel.ifm2 != kernel.ofm;
    if (isBroadcast || !network.tensors[input.tensor].isUsedByRows)
      return 0;
    auto getElements = [](Span rows, Network::Rows place) {
      return Span{(place.first + rows.begin) * place.pitch,
                  (place.first + rows.end) * place.pitch};
    };
    Span read = input.rows.getInputs(
        {work.rows.begin,
         std::min(work.rows.begin + block.height, work.rows.end)});
    Span written = getLastPiece(previous.rows, lastBlock.height);
    if (!getElements(read, input.place)
             .overlaps(getElements(written, before.outputPlace)))
      return 1;
    if (input.place.pitch != before.outputPlace.pitch)
      return 0;
    if ((block.width - 1) * kernel.x.stride + kernel.x.getExtent() <=
        getLastPiece({0, before.kernel.ofm.width}, lastBlock.width).begin)
      return 1;
    if (!readsAllChannels(kernel.kind))
      return block.depth <=
                     getLastPiece(previous.channels, lastBlock.depth).begin
                 ? kByChannels
                 : 0;
    return model.accelerator.getJobDepths(kernel, block).back() <=
                   getLastPiece(previous.channels, lastBlock.depth).begin
               ? 2 * kByChannels
               : 0;
  };
  return std::ranges::min(layer.inputs | std::views::transform(getOwn));
}

/// Only the registers that change are written.
double Player::getCommandShare(const Work &work) const {
  constexpr double kFirst = 2, kEach = 0.1;
  if (previous.layer < 0)
    return kFirst;
  const Kernel &lhs = network.layers[previous.layer].kernel;
  const Kernel &rhs = network.layers[work.layer].kernel;
  std::array changes{previous.layer != work.layer,
                     lhs.kind != rhs.kind,
                     previous.rows.size() != work.rows.size(),
                     lhs.ofm.width != rhs.ofm.width,
                     lhs.ofm.depth != rhs.ofm.depth,
                     lhs.ifmDepth != rhs.ifmDepth,
                     lhs.y != rhs.y || lhs.x != rhs.x,
                     lhs.ifmFormat != rhs.ifmFormat ||
                         lhs.ofmFormat != rhs.ofmFormat};
  return kRepeatedCommands + kEach * double(llvm::count(changes, true));
}

/// An operation is issued as the one before it starts, and its weights and
/// scales are read behind that one's.
double Player::getNotice() const {
  if (previous.layer < 0)
    return 0;
  double cycles = playback.steps.back().cycles.back().total;
  return network.layers[previous.layer].weights ? cycles / 2 : cycles;
}

/// Follows `npu-bufferize`, and `npu-prefetch-weights` in when it loads.
void Player::loadTable(const Network::Layer &layer) {
  const TableMemory &memory = model.accelerator.tables;
  bool isLoaded = layer.tableBytes && tables.contains(layer.table);
  if (layer.tableBytes
          ? !isLoaded && tableBytes + layer.tableBytes > memory.bytes
          : memory.isShared) {
    tables.clear();
    tableBytes = 0;
  }
  if (!layer.tableBytes) {
    ++stepsWithoutTable;
    return;
  }
  int64_t passable = std::exchange(stepsWithoutTable, 0);
  if (isLoaded)
    return;
  tables.insert(layer.table);
  tableBytes += layer.tableBytes;

  double cycles = model.estimateTableLoad(layer.tableBytes);
  int64_t step = getStep() - 1;
  if (previous.layer < 0 || memory.isShared || !setting.options.doubleBuffer) {
    for (StepCycles &own : playback.steps.back().cycles) {
      own.total += cycles + std::exchange(own.hiddenLatency, 0);
      own.constants += cycles;
    }
    return;
  }
  Playback::Step &host =
      playback.steps[step - std::clamp<int64_t>(passable, 1, kTableLead)];
  host.tableCycles = cycles;
  host.tableUse = step;
}

void Player::addUses(int index) {
  if (!isSramFaster(model.system))
    return;
  const Network::Layer &layer = network.layers[index];
  const LayerPlan &plan = plans[index];
  if (plan.isRefetched()) {
    int64_t largest = 0;
    for (const auto &constants : streams[index])
      largest = std::max(largest, constants.front().bytes);
    stagings[index] = addBuffer(2 * largest, -1);
    return;
  }
  auto add = [&](const Playback::Use &use) {
    if (firstUses[index] < 0)
      firstUses[index] = int(playback.uses.size());
    for (auto [part, constant] : llvm::enumerate(use.constants))
      if (constant.bytes)
        references[constant.identity].push_back(
            {int(playback.uses.size()), int(part)});
    playback.uses.push_back(use);
  };

  bool isStaged = plan.buffering != Buffering::None;
  for (auto [slice, constants] : llvm::enumerate(streams[index])) {
    Playback::Use use{index, int64_t(slice), constants, {}, isStaged};
    use.isContiguous = setting.options.doubleBuffer;
    use.isStagedEarly =
        slice == 0 ? plan.prefetch : plan.buffering == Buffering::Double;
    if (!setting.options.promoteScales)
      use.constants.back() = {};
    if (!setting.options.doubleBuffer) {
      // One buffer serves all slices.
      if (isStaged && slice == 0)
        stagings[index] = addBuffer(0, -1);
      if (isStaged) {
        int64_t &size = playback.buffers[stagings[index]].size;
        size = std::max(size, constants.front().bytes);
      } else {
        use.constants.front() = {};
      }
    }
    add(use);
  }
  if (layer.weights || !setting.options.doubleBuffer)
    return;

  Playback::Use use{index};
  for (auto [input, constant] : llvm::zip(layer.inputs, use.constants))
    if (network.tensors[input.tensor].isConstant)
      constant = {setting.getBytes(input.tensor), -1 - input.tensor};
  if (use.constants.front().bytes || use.constants.back().bytes)
    add(use);
}

void Player::addStep(const Work &work, const Playback::Use *use) {
  const LayerPlan &plan = plans[work.layer];
  Piece piece =
      model.getPiece(work.layer, [&](int tensor) { return getHome(tensor); });
  piece.rows = work.rows.size();
  piece.channels = work.channels.size();
  piece.weightBytes = work.weightBytes;
  Succession succession{getOverlap(work), getCommandShare(work),
                        previous.layer < 0, getNotice()};

  playback.commands += succession.commands + model.getLinkCommands(work.layer);

  Playback::Step &step = playback.steps.emplace_back();
  for (auto [inSram, cycles] : llvm::enumerate(step.cycles)) {
    if (inSram && !use) {
      cycles = step.cycles.front();
      continue;
    }
    Piece variant = piece;
    if (network.layers[work.layer].weights) {
      variant.hasWeightsInSram = inSram & 1 || plan.isRefetched();
      variant.hasScalesInSram = inSram & 2;
    } else {
      if (inSram & 1)
        variant.ifm.region = model.system.getSramRegion();
      if (inSram & 2)
        variant.ifm2.region = model.system.getSramRegion();
    }
    cycles = model.estimate(variant, {plan.block, plan.traversal}, succession);
    if (plan.isRefetched())
      model.addTransfer(cycles, work.weightBytes);
  }
  loadTable(network.layers[work.layer]);
  previous = work;
}

/// Nothing that the NPU has fetched outlasts a stream.
void Player::endStream() {
  for (auto &list : llvm::make_second_range(references)) {
    if (list.size() < 2)
      continue;
    // Laying out weights and scales together would store a shared one again.
    for (auto [use, part] : list)
      playback.uses[use].isContiguous = false;
    playback.repeats.push_back(std::move(list));
  }
  references.clear();
  tables.clear();
  tableBytes = stepsWithoutTable = 0;
  previous = {};
}

/// Plays the rows of one operation, slice by slice.
void Player::play(int index, Span rows, std::optional<size_t> only) {
  const Network::Layer &layer = network.layers[index];
  if (!isStarted[index]) {
    isStarted[index] = true;
    for (int output : layer.outputs)
      defineResult(index, output);
    if (!layer.runsOnCpu)
      addUses(index);
  }
  for (auto [slice, channels] : llvm::enumerate(
           splitEvenly(layer.kernel.ofm.depth, plans[index].slice))) {
    if (only && slice != *only)
      continue;
    for (const Network::Input &input : layer.inputs)
      keepAlive(buffers[input.tensor]);
    for (int output : layer.outputs)
      keepAlive(buffers[output]);
    keepAlive(stagings[index]);
    if (layer.runsOnCpu) {
      playback.steps.push_back({.runsOnCpu = true});
      return endStream();
    }
    Playback::Use *use = firstUses[index] < 0
                             ? nullptr
                             : &playback.uses[firstUses[index] + slice];
    if (use)
      use->steps.push_back(int(getStep()));
    addStep({index, rows, channels,
             layer.weights ? streams[index][slice].front().bytes : 0},
            use);
  }
}

void Player::playStripe(int layer, Span rows, std::optional<size_t> only) {
  for (Span group : splitAtMultiples(rows, network.layers[layer].rowGroup))
    play(layer, group, only);
}

Playback Player::run() && {
  for (auto [index, tensor] : llvm::enumerate(network.tensors))
    if (tensor.producer < 0 && !tensor.isConstant && !tensor.isSeparate &&
        !model.system.hasDedicatedSram())
      buffers[index] = addBuffer(setting.getBytes(int(index)), int(index));

  forEachSegment(plans, [&](int first, llvm::ArrayRef<LayerPlan> segment) {
    if (!segment.front().stripe)
      return playStripe(first, {0, network.layers[first].kernel.ofm.height});
    llvm::SmallVector<Stage> stages = getStages(network, first, segment);
    forEachTurn(
        stages, orderStripes(stages).stripes,
        [&](int stage) {
          return splitEvenly(network.layers[first + stage].kernel.ofm.depth,
                             segment[stage].slice)
              .size();
        },
        [&](const Stripe &stripe, std::optional<size_t> slice) {
          playStripe(first + stripe.stage, stripe.rows, slice);
        });
    allowOverlap(first, segment);
  });
  endStream();

  for (auto [tensor, buffer] : llvm::zip_equal(network.tensors, buffers))
    if (tensor.isOutput)
      keepAlive(buffer);
  return std::move(playback);
}

Playback npu::play(const Setting &setting, llvm::ArrayRef<LayerPlan> plans,
                   llvm::ArrayRef<StreamSizer::Slices> streams) {
  return Player(setting, plans, streams).run();
}
