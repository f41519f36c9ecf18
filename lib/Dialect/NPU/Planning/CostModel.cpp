//===- CostModel.cpp - The cycles of a layer's operations -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The part of an operation's latency that an overlap hides.
constexpr double kHiddenShare = 0.6;
/// The part of what weights could be read ahead that they are.
constexpr double kReadAheadShare = 0.8;
/// A file that is a tenth larger counts as a plan that is 2% slower.
constexpr double kFileWeight = 0.2;

/// Operations of one block position have to wait for all of their input.
static double guessOverlap(Shape ofm, Shape block) {
  return ofm.height > block.height || ofm.width > block.width ? 1 : 0;
}

CostModel::CostModel(const Network &network, const Accelerator &accelerator,
                     const System &system)
    : network(network), accelerator(accelerator), system(system),
      timings{accelerator.createTimingModel(system, Assumptions::Fitted),
              accelerator.createTimingModel(system, Assumptions::Pessimistic)},
      weightBytes(network.layers.size()) {
  constexpr int64_t kShort = 256, kLong = 65536;
  for (const std::unique_ptr<TimingModel> &timing : timings) {
    auto stage = [&](int64_t bytes) {
      return timing->estimateDma(Region::Constants, system.getSramRegion(),
                                 bytes);
    };
    double perByte = (stage(kLong) - stage(kShort)) / (kLong - kShort);
    stagingPerByte += perByte / 2;
    stagingStart += (stage(kShort) - kShort * perByte) / 2;
    kernelCommands += timing->estimateCommandFetch(timing->wordsPerKernel) / 2;
    kernelIssue += timing->cyclesPerWord * double(timing->wordsPerKernel) / 2;
    transferCommands += timing->estimateCommandFetch(timing->wordsPerDma) / 2;
  }
  stagingStart += transferCommands;
  commandBytes = double(getTiming().wordsPerKernel * sizeof(uint32_t));
  commandsPerLink =
      double(getTiming().wordsPerLink) / double(getTiming().wordsPerKernel);

  std::map<std::tuple<const int8_t *, Kernel, std::array<int64_t, 2>>, int>
      sameWeights;
  for (auto [index, layer, bytes] :
       llvm::enumerate(network.layers, weightBytes)) {
    const int8_t *values =
        layer.weights ? layer.weights->values.data() : nullptr;
    auto [twin, isNew] =
        sameWeights.try_emplace({values, layer.kernel, layer.padding}, index);
    twins.push_back(twin->second);
    bytes = weightBytes[twin->second];
    if (!layer.weights || !isNew)
      continue;
    for (Traversal traversal : accelerator.getTraversals(*layer.weights))
      bytes[llvm::to_underlying(traversal)] = accelerator.estimateWeightBytes(
          *layer.weights, getWeightOrder(layer.kernel, kBrickDepth, traversal));
  }
  operationPrice = priceOperations();
  // These were chosen without that price.
  blockings.clear();
}

double CostModel::priceOperations() {
  double cycles = 0;
  for (auto [index, layer] : llvm::enumerate(network.layers)) {

    if (layer.runsOnCpu)
      continue;
    Piece piece =
        getPiece(int(index), [&](int) { return Home{system.getSramRegion()}; });
    piece.hasWeightsInSram = piece.hasScalesInSram = true;
    cycles += estimate(piece, chooseBlocking(piece)).total;
    if (layer.weights && twins[index] == int(index))
      constantBytes +=
          double(weightBytes[index].front() + getScaleBytes(piece.channels));
  }
  return kFileWeight * cycles * commandBytes /
         getFileBytes(double(network.layers.size()));
}

Piece CostModel::getPiece(int index,
                          llvm::function_ref<Home(int)> getHome) const {
  const Network::Layer &layer = network.layers[index];
  return {index,
          layer.kernel.ofm.height,
          layer.kernel.ofm.depth,
          getHome(layer.inputs.front().tensor),
          getHome(layer.inputs[layer.inputs.size() > 1].tensor),
          getHome(layer.getOutput()),
          getHome(layer.inputs.back().tensor)};
}

CostModel::Key CostModel::getKey(const Piece &piece,
                                 const Blocking &blocking) const {
  auto pack = [](std::initializer_list<std::pair<int64_t, int>> fields) {
    uint64_t word = 0;
    for (auto [value, bits] : fields)
      word = word << bits | uint64_t(value);
    return word;
  };
  return {pack({{twins[piece.layer], 23},
                {piece.rows, 17},
                {piece.channels, 17},
                {llvm::to_underlying(blocking.traversal), 3},
                {piece.ifm3.getCode(), 3}}),
          pack({{piece.weightBytes / kAlignment, 26},
                {blocking.block.height, 8},
                {blocking.block.width, 8},
                {blocking.block.depth, 11},
                {piece.ifm.getCode(), 3},
                {piece.ifm2.getCode(), 3},
                {piece.ofm.getCode(), 3},
                {piece.hasWeightsInSram, 1},
                {piece.hasScalesInSram, 1}})};
}

Kernel CostModel::getKernel(const Piece &piece, Traversal traversal) const {
  Kernel kernel = network.layers[piece.layer].kernel;
  kernel.traversal = traversal;
  kernel.ifmFormat.layout = piece.ifm.layout;
  kernel.ifm2Format.layout = piece.ifm2.layout;
  kernel.ifm3Format.layout = piece.ifm3.layout;
  kernel.ofmFormat.layout = piece.ofm.layout;
  kernel.ofm.height = piece.rows;
  kernel.ifm2.height = std::min(kernel.ifm2.height, piece.rows);
  kernel.ifm3.height = std::min(kernel.ifm3.height, piece.rows);
  if (piece.channels < kernel.ofm.depth) {
    kernel.ofmFormat.storedDepth = kernel.ofmFormat.getPitch(kernel.ofm.depth);
    kernel.ofm.depth = piece.channels;
    if (!readsAllChannels(kernel.kind)) {
      kernel.ifmFormat.storedDepth = kernel.ifmFormat.getPitch(kernel.ifmDepth);
      kernel.ifmDepth = piece.channels;
    }
  }
  return kernel;
}

KernelMemory CostModel::getMemory(const Piece &piece,
                                  Traversal traversal) const {
  KernelMemory memory{piece.ifm.region, piece.ifm2.region, piece.ofm.region};
  memory.ifm3 = piece.ifm3.region;
  const Network::Layer &layer = network.layers[piece.layer];
  if (piece.rows == layer.kernel.ofm.height)
    memory.paddedRows = layer.padding[0];
  memory.paddedColumns = layer.padding[1];
  if (!layer.weights)
    return memory;
  if (piece.hasWeightsInSram)
    memory.weights = system.getSramRegion();
  if (piece.hasScalesInSram)
    memory.scales = system.getSramRegion();
  memory.weightBytes =
      piece.weightBytes
          ? piece.weightBytes
          : getWeightBytes(piece.layer, piece.channels, traversal);
  memory.scaleBytes = getScaleBytes(piece.channels);
  return memory;
}

CostModel::Cycles CostModel::summarise(const KernelCycles &cycles) const {
  double waiting = cycles.getBusy() - std::max(cycles.mac, cycles.output);
  return {cycles.getBusy(), cycles.latency,
          cycles.ports[system.getPort(Region::Constants)],
          std::min(cycles.readAhead, waiting), cycles.coldStart};
}

StepCycles CostModel::place(Cycles cycles, Succession succession) const {
  double constants = cycles.constants + kernelCommands * succession.commands;
  double hidden = std::max(std::min(cycles.ahead, cycles.latency),
                           succession.overlap * kHiddenShare * cycles.latency);
  double total = std::max({cycles.busy + cycles.latency - hidden, constants,
                           kernelIssue * succession.commands});
  if (cycles.coldStart > 0) {
    double alone = cycles.busy + cycles.latency + cycles.coldStart;
    total = std::max(total, alone - succession.notice);
    hidden = std::max(0.0, alone - total);
  }
  if (succession.isFirst)
    total += kernelIssue * succession.commands;
  // A transfer goes at its full speed while the memory has room for both.
  if (double share = getTiming().transferShare; share < 1)
    constants = std::max(0.0, total - (total - constants) / share);
  return {total, constants, hidden, kReadAheadShare * cycles.ahead};
}

Blocking CostModel::chooseBlocking(const Piece &piece) {
  auto [entry, isNew] = blockings.try_emplace(getKey(piece, {}));
  if (!isNew)
    return entry->second;

  const Kernel &whole = network.layers[piece.layer].kernel;
  double best = HUGE_VAL;
  for (auto [index, bytes] : llvm::enumerate(weightBytes[piece.layer])) {
    if (index > 0 && bytes == 0)
      continue;
    auto traversal = Traversal(index);
    Kernel kernel = getKernel(piece, traversal);
    KernelMemory memory = getMemory(piece, traversal);
    std::vector<Shape> &blocks = candidateBlocks[kernel];
    if (blocks.empty())
      blocks = accelerator.getCandidateBlocks(kernel);
    // Staged weights are fetched too, and all weights take up flash.
    double fetch = double(memory.weightBytes * piece.rows) /
                   double(whole.ofm.height) * stagingPerByte / 2;
    // What another coding takes beyond the standard one stays there for good.
    int64_t standard = weightBytes[piece.layer][isPartKernel(traversal)];
    fetch += double(bytes - standard) * operationPrice / commandBytes *
             double(piece.rows * piece.channels) /
             double(whole.ofm.height * whole.ofm.depth);
    for (Shape block : blocks) {
      auto getScore = [&](const TimingModel &timing) {
        KernelCycles cycles = timing.estimateKernel(kernel, block, memory);
        StepCycles step =
            place(summarise(cycles), {guessOverlap(kernel.ofm, block)});
        // Among equally fast blocks, leave the most room for transfers.
        double traffic = cycles.ports[0] + cycles.ports[1];
        return step.total + step.hiddenLatency / 4 + traffic / 64 + fetch;
      };
      // The pessimistic score is no lower than the fitted one.
      double score = getScore(*timings.front());
      if (score < best)
        score = (score + getScore(*timings.back())) / 2;
      if (score < best) {
        best = score;
        entry->second = {block, traversal};
      }
    }
  }
  return entry->second;
}

StepCycles CostModel::estimate(const Piece &piece, const Blocking &blocking,
                               Succession succession) {
  auto [entry, isNew] = estimates.try_emplace(getKey(piece, blocking));
  Cycles &mean = entry->second;
  if (isNew) {
    Kernel kernel = getKernel(piece, blocking.traversal);
    KernelMemory memory = getMemory(piece, blocking.traversal);
    for (const std::unique_ptr<TimingModel> &timing : timings) {
      Cycles own =
          summarise(timing->estimateKernel(kernel, blocking.block, memory));
      mean.busy += own.busy / 2;
      mean.latency += own.latency / 2;
      mean.ahead += own.ahead / 2;
      mean.coldStart += own.coldStart / 2;
      mean.constants += own.constants / 2;
    }
  }
  succession.commands += getLinkCommands(piece.layer);
  return place(mean, succession);
}

StepCycles CostModel::estimate(const Piece &piece, const Blocking &blocking) {
  Shape ofm{piece.rows, network.layers[piece.layer].kernel.ofm.width};
  return estimate(piece, blocking, {guessOverlap(ofm, blocking.block)});
}

int64_t CostModel::getBytes(int tensor, Layout layout, int64_t rows) const {
  Shape shape = network.tensors[tensor].shape;
  if (rows)
    shape.height = rows;
  return getStorageBytes(shape, network.tensors[tensor].bits, layout);
}

int64_t CostModel::getWeightBytes(int layer, int64_t channels,
                                  Traversal traversal) const {
  int64_t all = weightBytes[layer][llvm::to_underlying(traversal)];
  int64_t share = all * channels / network.layers[layer].kernel.ofm.depth;
  // Each stream has its own header and padding.
  return int64_t(llvm::alignTo(share, kAlignment)) +
         kAlignment * accelerator.weightFormat.weightStreams;
}

double CostModel::estimateTableLoad(int64_t bytes) const {
  double cycles = transferCommands;
  for (const std::unique_ptr<TimingModel> &timing : timings)
    cycles += timing->estimateDma(Region::Constants, std::nullopt, bytes) / 2;
  return cycles;
}
