//===- Page.h - Reports as one HTML file ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_REPORT_PAGE_H
#define CARINA_REPORT_PAGE_H

#include "carina/Formats/Package.h"
#include "carina/Report/Analysis.h"

namespace carina {

/// One file, or several side by side. The page needs no other resource.
std::string writePage(llvm::ArrayRef<Analysis> analyses);

/// `profile` is what `carina bench --profile --json` printed, or null.
std::string writePage(const Package &package, llvm::StringRef title,
                      llvm::json::Value profile);

} // namespace carina

#endif // CARINA_REPORT_PAGE_H
