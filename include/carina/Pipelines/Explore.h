//===- Explore.h - The trade-off between SRAM and cycles --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_EXPLORE_H
#define CARINA_PIPELINES_EXPLORE_H

#include "carina/Pipelines/EthosU.h"
#include "carina/Report/Analysis.h"

namespace carina {

/// Compiles copies of `module` under a dozen limits, up to that of `options`,
/// and under `extraLimit`. Returns the results that no other one beats, from
/// smallest to fastest.
mlir::FailureOr<std::vector<TradeOff>>
exploreTradeOffs(mlir::ModuleOp module, const ethosu::Accelerator &accelerator,
                 const ethosu::System &system, npu::PlannerOptions options,
                 std::optional<int64_t> extraLimit = std::nullopt);

void printTradeOffs(llvm::ArrayRef<TradeOff> curve, llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_PIPELINES_EXPLORE_H
