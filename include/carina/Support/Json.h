//===- Json.h - Parsing JSON that may be damaged ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_JSON_H
#define CARINA_SUPPORT_JSON_H

#include "carina/Support/InputLimits.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Text.h"

#include "llvm/Support/JSON.h"

namespace carina {

/// LLVM's parser alone would overflow the stack on deep nesting.
inline llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef file) {
  std::string text = decodeText(file);
  if (llvm::Error error = checkNesting(text))
    return error;
  ScopedCLocale locale;
  return llvm::json::parse(text);
}

} // namespace carina

#endif // CARINA_SUPPORT_JSON_H
