//===- Plan.cpp - What the planner takes and gives ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/Plan.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::npu;

bool npu::isSramFaster(const ethosu::System &system) {
  return system.getMemory(ethosu::Region::Constants).clockScale <
         system.getMemory(system.getSramRegion()).clockScale;
}

int npu::findDonor(const Network &network, int first,
                   llvm::ArrayRef<LayerPlan> segment) {
  for (auto [index, plan] : llvm::enumerate(segment))
    if (plan.overwrites)
      return network.layers[first + index].inputs[*plan.overwrites].tensor;
  return -1;
}

llvm::SmallVector<Stage> npu::getStages(const Network &network, int first,
                                        llvm::ArrayRef<LayerPlan> plans) {
  llvm::SmallVector<Stage> stages;
  auto findWriter = [&](int tensor) -> std::optional<int> {
    if (network.tensors[tensor].lastWriter >= first)
      for (int stage = 0; stage < std::ssize(stages); ++stage)
        if (network.layers[first + stage].getOutput() == tensor)
          return stage;
    return std::nullopt;
  };
  for (auto [index, plan] : llvm::enumerate(plans)) {
    const Network::Layer &layer = network.layers[first + index];
    int64_t height = layer.kernel.ofm.height;
    Stage stage{height, plan.stripe ? plan.stripe : height, {}, plan.upward};
    for (const Network::Input &input : layer.inputs)
      if (std::optional<int> writer = findWriter(input.tensor))
        stage.inputs.push_back(
            {*writer, input.rows, input.place.first, input.place.pitch});
    if (!layer.runsOnCpu)
      stage.output = {findWriter(layer.getOutput()),
                      layer.outputPlace.first,
                      layer.outputPlace.pitch,
                      network.tensors[layer.getOutput()].shape.getNumElements(),
                      plan.rollingRows == 0,
                      plan.isRecomputed};
    stages.push_back(std::move(stage));
  }
  return stages;
}

void npu::setRollingRows(const Network &network, int first,
                         llvm::MutableArrayRef<LayerPlan> segment,
                         const StripeOrder &order) {
  for (auto [index, plan] : llvm::enumerate(segment)) {
    if (!plan.rollingRows)
      continue;
    const Network::Tensor &tensor =
        network.tensors[network.layers[first + index].getOutput()];
    int64_t rows =
        llvm::divideCeilSigned(order.liveElements[tensor.producer - first],
                               tensor.shape.width * tensor.shape.depth);
    plan.rollingRows =
        int64_t(llvm::alignTo(std::max<int64_t>(rows, 1), tensor.rowMultiple));
  }
}
