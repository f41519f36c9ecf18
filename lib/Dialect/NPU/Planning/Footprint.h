//===- Footprint.h - The SRAM that a plan really takes ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_PLANNING_FOOTPRINT_H
#define CARINA_LIB_DIALECT_NPU_PLANNING_FOOTPRINT_H

#include "carina/Dialect/NPU/Planning/Plan.h"
#include "carina/Support/Allocator.h"

namespace carina::npu {

/// The buffers that the passes after the planner will create in one region.
struct Footprint {
  std::vector<Request> requests;
  /// For each request, the first tensor that it holds; -1 for weights.
  std::vector<int> tensors;
};

/// Encodes the staged weights, and plays the plan one hardware operation at a
/// time as `npu-bufferize` and `npu-double-buffer` will.
Footprint getFootprint(const Network &network, llvm::ArrayRef<LayerPlan> plans,
                       ethosu::Region sram, WeightCache &cache);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_FOOTPRINT_H
