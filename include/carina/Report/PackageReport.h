//===- PackageReport.h - What an OpenCL package holds -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_PACKAGEREPORT_H
#define CARINA_REPORT_PACKAGEREPORT_H

#include "carina/Formats/Package.h"

#include "llvm/Support/raw_ostream.h"

namespace carina {

/// The memory, launches and kernels of each plan.
void printPackageSummary(const Package &package, llvm::raw_ostream &os);
void printPackageJson(const Package &package, llvm::raw_ostream &os);

/// The programs as OpenCL C, and then the plans in comments.
void disassemble(const Package &package, llvm::raw_ostream &os);

} // namespace carina

#endif // CARINA_REPORT_PACKAGEREPORT_H
