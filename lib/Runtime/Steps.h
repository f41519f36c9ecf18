//===- Steps.h - Functions that the host runs -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_RUNTIME_STEPS_H
#define CARINA_LIB_RUNTIME_STEPS_H

#include "carina-c/Runtime.h"
#include "carina/Formats/PackageFile.h"

#include <functional>

namespace carina::runtime {

/// Runs a function that has plans. An output may be where an input is.
using Launcher =
    std::function<MaybeFailure(size_t function, std::span<const CarinaInput>,
                               std::span<const CarinaOutput>)>;

/// Runs any function of a package, on tensors of the right sizes.
MaybeFailure runFunction(const clpkg::File &file, size_t function,
                         std::span<const CarinaInput> inputs,
                         std::span<const CarinaOutput> outputs,
                         const Launcher &launch);

/// The functions with plans that `function` may run, in order.
std::vector<size_t> findLaunched(const clpkg::File &file, size_t function);

} // namespace carina::runtime

#endif // CARINA_LIB_RUNTIME_STEPS_H
