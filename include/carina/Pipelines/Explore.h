//===- Explore.h - The trade-off between SRAM and cycles --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_PIPELINES_EXPLORE_H
#define CARINA_PIPELINES_EXPLORE_H

#include "carina/Pipelines/EthosU.h"

namespace carina {

struct TradeOff {
  /// The SRAM limit under which `Performance` gives this result.
  int64_t limit = 0;
  int64_t sramBytes = 0;
  double cycles = 0;
};

/// Compiles copies of `module` under a dozen limits, up to that of `options`.
/// Returns the results that no other one beats, from smallest to fastest.
mlir::FailureOr<std::vector<TradeOff>>
exploreTradeOffs(mlir::ModuleOp module, const ethosu::Accelerator &accelerator,
                 const ethosu::System &system, npu::PlannerOptions options);

void printTradeOffs(llvm::ArrayRef<TradeOff> curve, llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_PIPELINES_EXPLORE_H
