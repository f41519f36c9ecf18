//===- StandardSystems.h - Arm's reference systems --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_CONFIG_STANDARDSYSTEMS_H
#define CARINA_LIB_ETHOSU_CONFIG_STANDARDSYSTEMS_H

#include "carina/EthosU/System.h"

namespace carina::ethosu {

/// Arm's system configurations and memory modes, as a configuration file.
ConfigFile getStandardConfig();

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_CONFIG_STANDARDSYSTEMS_H
