//===- Package.h - Packages, for code that uses LLVM ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_PACKAGE_H
#define CARINA_FORMATS_PACKAGE_H

#include "carina/Formats/PackageContents.h"
#include "carina/Support/Lift.h"
#include "carina/Support/TensorInfo.h"

namespace carina {

inline llvm::Expected<std::vector<uint8_t>>
writePackage(const Package &package) {
  return lift(encodePackage(package));
}

inline llvm::Expected<Package> readPackage(llvm::ArrayRef<uint8_t> file) {
  return lift(decodePackage(file));
}

} // namespace carina

#endif // CARINA_FORMATS_PACKAGE_H
