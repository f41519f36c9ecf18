//===- Names.h - Showing names from a model ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_NAMES_H
#define CARINA_SUPPORT_NAMES_H

#include "carina/Support/Printable.h"

#include "llvm/ADT/StringRef.h"

#include <string>

namespace carina {

/// The part of a tensor's name that tells most. Converters join many into one.
std::string shortenName(llvm::StringRef name);

/// `text`, with whatever is not UTF-8 replaced. A name can hold any bytes.
std::string toUtf8(llvm::StringRef text);

} // namespace carina

#endif // CARINA_SUPPORT_NAMES_H
