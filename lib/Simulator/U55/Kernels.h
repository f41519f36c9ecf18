//===- Kernels.h - What kernel operations compute ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_SIMULATOR_U55_KERNELS_H
#define CARINA_LIB_SIMULATOR_U55_KERNELS_H

#include "Weights.h"

namespace carina::sim::u55 {

/// Runs a legal operation. Fails if a stream is invalid, or if the hardware's
/// result is not defined for these values.
llvm::Error execute(const Variant &variant, const Operation &op, Memory &memory,
                    WeightCache &cache);

} // namespace carina::sim::u55

#endif // CARINA_LIB_SIMULATOR_U55_KERNELS_H
