//===- Cascades.h - The ways to run layers in stripes -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_NPU_PLANNING_CASCADES_H
#define CARINA_LIB_DIALECT_NPU_PLANNING_CASCADES_H

#include "Segments.h"

namespace carina::npu {

/// The layers at which a cascade from `first` may end to some purpose. `first`
/// itself stands for stripes that overwrite their input.
llvm::SmallVector<int> findCascadeEnds(const Setting &setting, int first);

Segments enumerateCascades(const Setting &setting, int first, int last,
                           Sweeps &sweeps);

/// Where a tensor is while the layers [first, last] run as one segment.
Home getHome(const Setting &setting, int tensor, int first, int last);

} // namespace carina::npu

#endif // CARINA_LIB_DIALECT_NPU_PLANNING_CASCADES_H
