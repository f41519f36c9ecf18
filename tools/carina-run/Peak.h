//===- Peak.h - A device's fastest arithmetic -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUN_PEAK_H
#define CARINA_TOOLS_CARINA_RUN_PEAK_H

#include "Model.h"

namespace carina::tool {

/// The most float multiplications that the device does in a millisecond.
Result<double> measurePeak(CarinaSessionOptions options,
                           CarinaDeviceClass deviceClass);

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUN_PEAK_H
