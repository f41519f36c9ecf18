//===- WeightSizes.h - The length of compressed weights ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_COMMON_WEIGHTSIZES_H
#define CARINA_LIB_ETHOSU_COMMON_WEIGHTSIZES_H

#include "carina/EthosU/WeightStreams.h"

namespace carina::ethosu {

/// Estimates from a sample what `weights` take as MLW, with the zeros that pad
/// them to `coded` values.
int64_t estimateMlwBytes(const WeightTensor &weights, int64_t coded);

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_COMMON_WEIGHTSIZES_H
