//===- Homes.cpp - Where whole tensors are kept ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Homes.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// What bricks must save to be worth their padding.
constexpr double kMinGain = 0.02;

llvm::SmallVector<int, 2> npu::getOverwritableInputs(const Network &network,
                                                     int index) {
  const Network::Layer &layer = network.layers[index];
  if (layer.runsOnCpu)
    return {};
  const Network::Tensor &output = network.tensors[layer.getOutput()];
  llvm::SmallVector<int, 2> positions;
  for (auto [position, input] : llvm::enumerate(layer.inputs)) {
    const Network::Tensor &tensor = network.tensors[input.tensor];
    auto allows = [&](const Network::Input &other) {
      return other.tensor != input.tensor || other.isInStep;
    };
    if (tensor.lastUse == index && llvm::all_of(layer.inputs, allows) &&
        !tensor.isConstant && !tensor.isSeparate && !output.isSeparate &&
        output.isWrittenWhole && tensor.bits == output.bits)
      positions.push_back(int(position));
  }
  return positions;
}

HomeFinder::HomeFinder(CostModel &model) : model(model) {
  const Network &network = model.network;
  for (const Network::Tensor &tensor : network.tensors)
    allowsBricks.push_back(!tensor.isConstant && !tensor.isVisible &&
                           tensor.hasAlignedBoxes);
  std::vector<int> cpuLayers;
  for (auto [index, layer] : llvm::enumerate(network.layers)) {
    if (layer.runsOnCpu)
      cpuLayers.push_back(int(index));
    else if (!model.accelerator.readsBricks(layer.kernel.kind))
      for (const Network::Input &input : layer.inputs)
        allowsBricks[input.tensor] = false;
    if (!layer.runsOnCpu && !model.accelerator.writesBricks(layer.kernel.kind))
      allowsBricks[layer.getOutput()] = false;
  }
  gains = measureBricks();
  findLeanBricks();
  if (!model.system.hasDedicatedSram())
    return;

  for (auto [index, tensor] : llvm::enumerate(network.tensors)) {
    // A dedicated SRAM belongs to the NPU only while a stream runs.
    auto pause = llvm::upper_bound(cpuLayers, tensor.producer);
    if (!tensor.isConstant && !tensor.isVisible &&
        (pause == cpuLayers.end() || *pause >= tensor.lastUse))
      movable.push_back(int(index));
  }
  // Large tensors can pass through rolling buffers instead.
  std::ranges::stable_sort(movable, {}, [&](int index) {
    const Network::Tensor &tensor = network.tensors[index];
    return double(model.getBytes(index, Layout::NHWC)) *
           std::sqrt(tensor.lastUse - tensor.producer);
  });
}

/// Lean tensors give up bricks where that lets a layer work in place.
void HomeFinder::findLeanBricks() {
  const Network &network = model.network;
  llvm::IntEqClasses groups(network.tensors.size());
  for (auto [index, layer] : llvm::enumerate(network.layers)) {
    llvm::SmallVector<int, 2> positions =
        getOverwritableInputs(network, int(index));
    if (positions.empty())
      continue;
    auto isAlike = [&](int position) {
      return allowsBricks[layer.inputs[position].tensor] ==
             allowsBricks[layer.getOutput()];
    };
    int position =
        isAlike(positions.front()) ? positions.front() : positions.back();
    groups.join(layer.inputs[position].tensor, layer.getOutput());
  }
  groups.compress();
  std::vector<bool> allAllow(groups.getNumClasses(), true);
  for (size_t tensor = 0; tensor < allowsBricks.size(); ++tensor)
    if (!allowsBricks[tensor])
      allAllow[groups[tensor]] = false;
  for (size_t tensor = 0; tensor < allowsBricks.size(); ++tensor)
    allowsLeanBricks.push_back(allAllow[groups[tensor]]);
}

std::vector<HomeFinder::Gains> HomeFinder::measureBricks() {
  const Network &network = model.network;
  // A result that takes over an input needs its layout, so they count as one.
  llvm::IntEqClasses groups(network.tensors.size());
  for (auto [index, layer] : llvm::enumerate(network.layers))
    for (int position : getOverwritableInputs(network, int(index)))
      if (int input = layer.inputs[position].tensor;
          allowsBricks[input] && allowsBricks[layer.getOutput()])
        groups.join(input, layer.getOutput());
  groups.compress();

  // By group, region and layout.
  std::vector<std::array<std::array<double, 2>, 2>> cycles(
      groups.getNumClasses());
  Region sram = model.system.getSramRegion();
  for (auto [index, layer] : llvm::enumerate(network.layers)) {
    if (layer.runsOnCpu)
      continue;
    llvm::SmallVector<unsigned, 3> used;
    auto tensors = llvm::map_to_vector<4>(layer.inputs,
                                          std::mem_fn(&Network::Input::tensor));
    tensors.push_back(layer.getOutput());
    for (int tensor : tensors)
      if (allowsBricks[tensor] && !llvm::is_contained(used, groups[tensor]))
        used.push_back(groups[tensor]);
    auto estimate = [&](unsigned group, Home home) {
      Piece piece = model.getPiece(int(index), [&](int tensor) {
        if (groups[tensor] == group)
          return home;
        return Home{sram,
                    allowsBricks[tensor] ? Layout::NHCWB16 : Layout::NHWC};
      });
      piece.hasWeightsInSram = piece.hasScalesInSram = true;
      return model.estimate(piece, model.chooseBlocking(piece)).total;
    };
    for (unsigned group : used)
      for (auto [region, sums] :
           llvm::zip_equal(std::array{sram, Region::Arena}, cycles[group]))
        for (Layout layout : {Layout::NHWC, Layout::NHCWB16})
          sums[llvm::to_underlying(layout)] +=
              estimate(group, {region, layout});
  }

  auto getGain = [](std::array<double, 2> sums) {
    return sums[0] > 0 ? 1 - sums[1] / sums[0] : 0;
  };
  std::vector<Gains> result;
  result.reserve(network.tensors.size());
  for (size_t tensor = 0; tensor < network.tensors.size(); ++tensor)
    result.push_back({getGain(cycles[groups[tensor]].front()),
                      getGain(cycles[groups[tensor]].back())});
  return result;
}

Layout HomeFinder::getLayout(int tensor, Region region, Padding padding) const {
  if (!(padding == Padding::Lean ? allowsLeanBricks : allowsBricks)[tensor])
    return Layout::NHWC;
  int64_t depth = model.network.tensors[tensor].shape.depth;
  bool isFull = depth % kBrickDepth == 0;
  bool isLean = int64_t(llvm::alignTo(depth, kBrickDepth)) * 8 <= depth * 9;
  bool isInSram = region == model.system.getSramRegion();
  double gain = isInSram ? gains[tensor].inSram : gains[tensor].inArena;
  bool pays = isFull ? gain > -kMinGain
                     : gain > kMinGain && (isLean || padding == Padding::Fast);
  return pays ? Layout::NHCWB16 : Layout::NHWC;
}

Homes HomeFinder::find(int64_t sramBytes, Padding padding) const {
  const Network &network = model.network;
  Homes homes;
  for (auto [index, tensor] : llvm::enumerate(network.tensors))
    homes.push_back({tensor.isConstant ? Region::Constants : Region::Arena,
                     getLayout(int(index), Region::Arena, padding)});

  std::vector<int64_t> liveBytes(network.layers.size());
  for (int index : movable) {
    const Network::Tensor &tensor = network.tensors[index];
    Layout layout = getLayout(index, Region::FastScratch, padding);
    int64_t bytes = model.getBytes(index, layout);
    // A result that works in place is no second buffer beside its input.
    Home home{Region::FastScratch, layout};
    auto sharesBuffer = [&](int layer) {
      const Network::Layer &own = network.layers[layer];
      return llvm::any_of(
          getOverwritableInputs(network, layer), [&](int position) {
            int input = own.inputs[position].tensor;
            return layer == tensor.producer
                       ? homes[input] == home
                       : input == index && homes[own.getOutput()] == home;
          });
    };
    int first = tensor.producer + sharesBuffer(tensor.producer);
    int end = tensor.lastUse + !(tensor.lastUse > tensor.producer &&
                                 sharesBuffer(tensor.lastUse));
    auto alive =
        llvm::MutableArrayRef(liveBytes).slice(first, std::max(end - first, 0));
    if (llvm::any_of(alive,
                     [&](int64_t live) { return live + bytes > sramBytes; }) ||
        bytes > sramBytes)
      continue;
    for (int64_t &live : alive)
      live += bytes;
    homes[index] = home;
  }
  return homes;
}
