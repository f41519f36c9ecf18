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
  for (auto [index, plan] : llvm::enumerate(plans)) {
    const Network::Layer &layer = network.layers[first + index];
    Stage &stage = stages.emplace_back();
    stage.height = layer.kernel.ofm.height;
    stage.stripe = plan.stripe ? plan.stripe : stage.height;
    stage.upward = plan.upward;
    for (const Network::Input &input : layer.inputs)
      if (int producer = network.tensors[input.tensor].producer;
          producer >= first)
        stage.inputs.push_back({producer - first, input.rows, input.firstRow});
  }
  return stages;
}
