//===- VelaSummary.h - The table that SDKs read -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DRIVER_VELA_VELASUMMARY_H
#define CARINA_LIB_DRIVER_VELA_VELASUMMARY_H

#include "carina/Report/Report.h"

namespace carina {

/// A header and one row, with Vela's names and units for the columns.
std::string formatVelaSummary(const Report &report, llvm::StringRef network);

} // namespace carina

#endif // CARINA_LIB_DRIVER_VELA_VELASUMMARY_H
