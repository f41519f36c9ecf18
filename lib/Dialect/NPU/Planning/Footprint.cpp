//===- Footprint.cpp - The SRAM that a plan really takes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Footprint.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
class Player {
public:
  Player(const Network &network, llvm::ArrayRef<LayerPlan> plans, Region sram,
         WeightCache &cache);

  Footprint run() &&;

private:
  int addBuffer(int64_t bytes, int64_t first, int tensor);
  void keepAlive(int buffer);
  void defineResult(int layer, int output);
  void stageWeights(int layer, int64_t slice);
  void play(int layer);
  void allowOverlap(int first, llvm::ArrayRef<LayerPlan> segment);

  struct Staging {
    std::vector<int64_t> sliceBytes;
    std::array<int, 2> buffers = {-1, -1};
  };

  const Network &network;
  llvm::ArrayRef<LayerPlan> plans;
  Region sram;
  Footprint footprint;
  int64_t step = 0;
  /// For each tensor, its request; -1 if it has none in SRAM.
  std::vector<int> buffers;
  std::vector<Staging> stagings;
};
} // namespace

Player::Player(const Network &network, llvm::ArrayRef<LayerPlan> plans,
               Region sram, WeightCache &cache)
    : network(network), plans(plans), sram(sram),
      buffers(network.tensors.size(), -1), stagings(plans.size()) {
  std::vector<EncodingRequest> requests;
  std::vector<int> staged;
  for (auto [index, layer, plan] : llvm::enumerate(network.layers, plans)) {
    if (plan.buffering == Buffering::None)
      continue;
    staged.push_back(index);
    requests.push_back(
        {*layer.weights,
         getWeightOrder(layer.kernel, plan.block.depth, plan.traversal),
         plan.slice});
  }
  for (auto [layer, streams] :
       llvm::zip_equal(staged, cache.encode(requests))) {
    size_t slices =
        splitEvenly(network.layers[layer].kernel.ofm.depth, plans[layer].slice)
            .size();
    size_t perSlice = (streams->bounds.size() - 1) / slices;
    for (size_t slice = 0; slice < slices; ++slice)
      stagings[layer].sliceBytes.push_back(
          streams->bounds[(slice + 1) * perSlice] -
          streams->bounds[slice * perSlice]);
  }
}

int Player::addBuffer(int64_t bytes, int64_t first, int tensor) {
  footprint.requests.push_back({bytes, std::max<int64_t>(first, 0), step});
  if (tensor >= 0) {
    footprint.requests.back().alignment = network.tensors[tensor].alignment;
    footprint.requests.back().isApart = network.tensors[tensor].isApart;
  }
  footprint.tensors.push_back(tensor);
  return footprint.requests.size() - 1;
}

void Player::keepAlive(int buffer) {
  if (buffer >= 0)
    footprint.requests[buffer].last = step;
}

void Player::defineResult(int index, int output) {
  const Network::Layer &layer = network.layers[index];
  const LayerPlan &plan = plans[index];
  const Network::Tensor &tensor = network.tensors[output];
  if (buffers[output] >= 0 || plan.region != sram || tensor.isSeparate)
    return;
  if (plan.inPlace) {
    buffers[output] = buffers[layer.inputs[*plan.inPlace].tensor];
    int64_t &alignment = footprint.requests[buffers[output]].alignment;
    alignment = std::max(alignment, tensor.alignment);
    return;
  }
  Shape shape = tensor.shape;
  if (plan.rollingRows)
    shape.height = plan.rollingRows;
  buffers[output] =
      addBuffer(getStorageBytes(shape, tensor.bits, plan.layout), step, output);
}

void Player::stageWeights(int layer, int64_t slice) {
  const LayerPlan &plan = plans[layer];
  Staging &staging = stagings[layer];
  int &buffer =
      staging.buffers[plan.buffering == Buffering::Double ? slice % 2 : 0];
  // A buffer that is filled during the operation before is alive during it.
  if (buffer < 0)
    buffer = addBuffer(0, slice == 1 || plan.prefetch ? step - 1 : step, -1);
  int64_t &size = footprint.requests[buffer].size;
  size = std::max(size, staging.sliceBytes[slice]);
  keepAlive(buffer);
}

/// Plays one stripe of a layer.
void Player::play(int index) {
  const Network::Layer &layer = network.layers[index];
  for (int output : layer.outputs)
    defineResult(index, output);
  int64_t slices =
      splitEvenly(layer.kernel.ofm.depth, plans[index].slice).size();
  for (int64_t slice = 0; slice < slices; ++slice, ++step) {
    for (const Network::Input &input : layer.inputs)
      keepAlive(buffers[input.tensor]);
    for (int output : layer.outputs)
      keepAlive(buffers[output]);
    if (plans[index].buffering != Buffering::None)
      stageWeights(index, slice);
  }
}

void Player::allowOverlap(int first, llvm::ArrayRef<LayerPlan> segment) {
  int donor = findDonor(network, first, segment);
  if (donor < 0 || buffers[donor] < 0)
    return;
  int output = network.layers[first + segment.size() - 1].getOutput();
  Request &request = footprint.requests[buffers[output]];
  request.donor = buffers[donor];
  for (const LayerPlan &plan : segment)
    request.overlap += segment.back().upward ? -plan.overlap : plan.overlap;
}

Footprint Player::run() && {
  for (auto [index, tensor] : llvm::enumerate(network.tensors))
    if (tensor.producer < 0 && !tensor.isConstant && !tensor.isSeparate &&
        sram == Region::Arena)
      buffers[index] = addBuffer(
          getStorageBytes(tensor.shape, tensor.bits, Layout::NHWC), 0, index);

  for (size_t first = 0, end = 0; first < plans.size(); first = end) {
    while (plans[end++].rollingRows)
      ;
    auto stages = getStages(network, first, plans.slice(first, end - first));
    for (const Stripe &stripe : orderStripes(stages).stripes)
      play(first + stripe.stage);
    allowOverlap(first, plans.slice(first, end - first));
  }

  for (auto [tensor, buffer] : llvm::zip_equal(network.tensors, buffers))
    if (tensor.isOutput)
      keepAlive(buffer);
  return std::move(footprint);
}

Footprint npu::getFootprint(const Network &network,
                            llvm::ArrayRef<LayerPlan> plans, Region sram,
                            WeightCache &cache) {
  return Player(network, plans, sram, cache).run();
}
