//===- Constants.cpp - The sizes of the constants of slices ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Constants.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

StreamSizer::StreamSizer(const CostModel &model, WeightCache &cache)
    : model(model), cache(cache) {
  std::map<std::pair<const int8_t *, int64_t>, int> weights;
  std::map<std::vector<std::tuple<int64_t, uint32_t, uint8_t>>, int> scales;
  for (auto [index, layer] : llvm::enumerate(model.network.layers)) {
    std::array<int, 2> &own = twins.emplace_back();
    if (!layer.weights)
      continue;
    std::vector<std::tuple<int64_t, uint32_t, uint8_t>> records;
    records.reserve(layer.scales.size());
    for (const ChannelScale &scale : layer.scales)
      records.emplace_back(scale.bias, scale.multiplier, scale.shift);
    own = {
        weights
            .try_emplace({layer.weights->values.data(), layer.weights->outputs},
                         index)
            .first->second,
        scales.try_emplace(std::move(records), index).first->second};
  }
}

std::vector<StreamSizer::Slices>
StreamSizer::estimate(llvm::ArrayRef<LayerPlan> plans) {
  std::vector<Slices> layers(plans.size());
  for (auto [index, layer, plan] :
       llvm::enumerate(model.network.layers, plans)) {
    if (!layer.weights)
      continue;
    for (Span channels : splitEvenly(layer.kernel.ofm.depth, plan.slice)) {
      // 23 bits of layer, 26 of channels in bricks, and 14 of the order.
      auto identify = [&](int64_t twin, int64_t order) {
        return twin << 40 | channels.begin / kBrickDepth << 27 |
               channels.end / kBrickDepth << 14 | order;
      };
      int64_t order = plan.block.depth * kNumTraversals +
                      llvm::to_underlying(plan.traversal);
      layers[index].push_back(
          {Constant{model.getWeightBytes(int(index), channels.size(),
                                         plan.traversal),
                    identify(twins[index][0], order)},
           Constant{model.getScaleBytes(channels.size()),
                    identify(twins[index][1], 0)}});
    }
  }
  return layers;
}

std::vector<StreamSizer::Slices>
StreamSizer::encode(llvm::ArrayRef<LayerPlan> plans) {
  const Accelerator &accelerator = model.accelerator;
  std::vector<EncodingRequest> requests;
  std::vector<int> weighted;
  for (auto [index, layer, plan] :
       llvm::enumerate(model.network.layers, plans)) {
    if (!layer.weights)
      continue;
    weighted.push_back(int(index));
    requests.push_back(
        {*layer.weights,
         getWeightOrder(layer.kernel, plan.block.depth, plan.traversal),
         plan.slice});
  }

  llvm::DenseMap<llvm::ArrayRef<uint8_t>, int64_t> identities;
  auto identify = [&](llvm::ArrayRef<uint8_t> bytes) {
    return Constant{
        std::ssize(bytes),
        identities.try_emplace(bytes, identities.size()).first->second};
  };
  std::vector<Streams> scaleStreams;
  std::vector<Slices> layers(plans.size());
  int64_t perSlice = accelerator.weightFormat.weightStreams;
  for (auto [index, weights] :
       llvm::zip_equal(weighted, cache.encode(requests))) {
    const Network::Layer &layer = model.network.layers[index];
    for (auto [slice, channels] : llvm::enumerate(
             splitEvenly(layer.kernel.ofm.depth, plans[index].slice))) {
      Streams &scales = scaleStreams.emplace_back();
      for (int64_t stream = 0; stream < accelerator.weightFormat.scaleStreams;
           ++stream)
        scales.append(accelerator.encodeScales(
            layer.kernel, plans[index].block.depth, layer.scales,
            {channels.begin, channels.end, stream}));
      int64_t begin = weights->bounds[slice * perSlice];
      int64_t end = weights->bounds[(slice + 1) * perSlice];
      layers[index].push_back(
          {identify(llvm::ArrayRef(weights->bytes).slice(begin, end - begin)),
           identify(scales.bytes)});
    }
  }
  return layers;
}
