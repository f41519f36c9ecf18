//===- Explore.h - The trade-off between SRAM and cycles --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DRIVER_EXPLORE_H
#define CARINA_DRIVER_EXPLORE_H

#include "carina/Pipelines/EthosU.h"
#include "carina/Report/Analysis.h"

namespace carina {

/// Compiles `module`, which is consumed, under a dozen limits and under
/// `extraLimit`. The limit of `options` plays no part, so that the curve shows
/// what more would buy. Returns the results that no other one beats, from
/// smallest to fastest.
mlir::FailureOr<std::vector<TradeOff>> exploreTradeOffs(mlir::ModuleOp module,
                                                        EthosUOptions options,
                                                        int64_t extraLimit);

void printTradeOffs(llvm::ArrayRef<TradeOff> curve, llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_DRIVER_EXPLORE_H
