//===- Segments.cpp - The ways to run some layers -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Segments.h"

#include "Cascades.h"
#include "WholeLayers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <numeric>

using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

void npu::addIfUseful(Segments &segments, const Segment &segment) {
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

Setting::Setting(CostModel &model, const PlannerOptions &options, Homes homes)
    : model(model), options(options), network(model.network),
      homes(std::move(homes)), liveBefore(network.layers.size() + 2) {
  for (auto [index, tensor] : llvm::enumerate(network.tensors)) {
    if (tensor.isConstant)
      continue;
    Usage usage = getUsage(int(index));
    Usage &begin = liveBefore[tensor.producer + 1];
    Usage &end = liveBefore[tensor.lastUse + 1];
    begin = begin + usage;
    end = end - usage;
  }
  std::partial_sum(liveBefore.begin(), liveBefore.end(), liveBefore.begin());
}

Usage Setting::getUsage(int tensor) const {
  int64_t bytes = network.tensors[tensor].isSeparate ? 0 : getBytes(tensor);
  bool isInSram = homes[tensor].region == model.system.getSramRegion();
  return {isInSram ? bytes : 0, bytes};
}

Usage Setting::getNewUsage(int layer) const {
  Usage usage;
  for (int output : network.layers[layer].outputs)
    if (network.tensors[output].producer == layer)
      usage = usage + getUsage(output);
  return usage;
}

std::optional<int> Setting::findInPlaceInput(int index) const {
  const Network::Layer &layer = network.layers[index];
  for (int position : getOverwritableInputs(network, index))
    if (homes[layer.inputs[position].tensor] == homes[layer.getOutput()])
      return position;
  return std::nullopt;
}

/// All that the segments of some layers depend on in a setting.
static std::string describeHomes(const Setting &setting, int first, int last) {
  std::string codes;
  auto add = [&](int tensor) {
    codes += char(getHome(setting, tensor, first, last).getCode());
  };
  for (int layer : llvm::seq_inclusive(first, last)) {
    for (const Network::Input &input : setting.network.layers[layer].inputs)
      add(input.tensor);
    llvm::for_each(setting.network.layers[layer].outputs, add);
  }
  return codes;
}

const SegmentTable &SegmentCatalogue::getTable(Homes homes) {
  for (const SegmentTable &table : llvm::reverse(tables))
    if (table.setting.homes == homes)
      return table;

  SegmentTable &table =
      tables.emplace_back(Setting(model, options, std::move(homes)));
  const Setting &setting = table.setting;
  for (int first : llvm::seq<int>(model.network.layers.size())) {
    llvm::SmallVector<const Segments *> &lists = table.from.emplace_back();
    auto [whole, isNew] =
        known.try_emplace({first, -1, describeHomes(setting, first, first)});
    if (isNew)
      whole->second = enumerateWholeLayer(setting, first);
    lists.push_back(&whole->second);

    for (int last : findCascadeEnds(setting, first)) {
      auto [cascades, areNew] =
          known.try_emplace({first, last, describeHomes(setting, first, last)});
      if (areNew)
        cascades->second = enumerateCascades(setting, first, last, sweeps);
      lists.push_back(&cascades->second);
    }
  }
  return table;
}
